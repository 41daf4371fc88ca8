"""One service for several accounts: reloading, shards, and the log."""

import json
import os
import signal

import pytest

from tests.support.agent import wait_for, write_config
from tests.support.in_process import hamkeep
from tests.support.mail import spam
from tests.support.page import free_port
from tests.support.proxy import stall

NEVER = "1h"


def gets_sorted(agent):
    message = agent.user.deliver(spam())
    wait_for(lambda: agent.user.copies(message, "Junk"))


@pytest.fixture
def family(agent_for, server):
    """`family(n)` are n seeded accounts. The first one's file is the one that the service reads."""

    def make(number):
        agents = [agent_for(server, poll_interval=NEVER) for _ in range(number)]
        for agent in agents:
            agent.user.seed()
        return agents

    return make


def configure(first, accounts, **top):
    write_config(first.config_file, {name: agent.settings for name, agent in accounts.items()}, **top)


def idling(*agents):
    wait_for(lambda: all(agent.proxy.sent("IDLE") for agent in agents))


def test_a_reload_adds_changes_and_removes_accounts_and_leaves_the_others_alone(family):
    steady, changed, removed, added = family(4)
    configure(steady, {"steady": steady, "changed": changed, "removed": removed})
    with steady.service() as service:
        idling(steady, changed, removed)
        changed.settings["folders"] = {"spam": "Caught"}
        configure(steady, {"steady": steady, "changed": changed, "added": added})
        assert "1 added, 1 changed, 1 removed" in service.reload()
        idling(added)
        wait_for(lambda: not removed.proxy.sessions and "Caught" in changed.user.folders())
        left, caught = removed.user.deliver(spam()), changed.user.deliver(spam())
        wait_for(lambda: changed.user.where(caught) == ["Caught"])
        gets_sorted(added)
        gets_sorted(steady)
        assert removed.user.where(left) == ["INBOX"]

        configure(steady, {"steady": steady, "removed": removed})
        service.reload()
        wait_for(lambda: removed.user.where(left) == ["Junk"])
        assert service.stop() == 0
    assert len(steady.proxy.sent("LOGIN")) == 1


@pytest.mark.parametrize(
    ("broken", "cause"),
    [("[accounts.home", "not valid TOML"), ('[filter]\nclassifiers = ["fishr"]\n', "fishr")],
)
def test_a_broken_file_leaves_the_old_configuration_running_and_says_why(family, broken, cause):
    (home,) = family(1)
    good = home.config_file.read_text()
    with home.service() as service:
        idling(home)
        home.config_file.write_text(good + broken)
        said = service.reload()
        assert "not reloaded" in said
        assert cause in said
        gets_sorted(home)
        home.config_file.write_text(good)
        assert "0 added, 0 changed, 0 removed" in service.reload()
    assert len(home.proxy.sent("LOGIN")) == 1


def test_a_reload_while_it_starts_does_not_end_it(family, hang_ups):
    (home,) = family(1)
    file = home.config_file
    whole = file.rename(file.with_name("whole.toml"))
    os.mkfifo(file)
    with home.service() as service:
        with file.open("w") as being_read:
            service.process.send_signal(signal.SIGHUP)
            being_read.write(whole.read_text())
            whole.replace(file)
        wait_for(lambda: "reloaded" in service.log(), seconds=20)
        assert service.stop() == 0


def test_remove_takes_an_account_from_a_running_service(family):
    home, leaving = family(2)
    configure(home, {"home": home, "leaving": leaving})
    with home.service():
        idling(home, leaving)
        home.cli("remove", "--account", "leaving", "--yes")
        gets_sorted(home)
        assert not leaving.proxy.sessions
        assert not home.account_folder.with_name("leaving").exists()


def test_remove_outwaits_a_silent_server(family, monkeypatch):
    monkeypatch.setattr("hamkeep.setup.removal._PATIENCE_SECONDS", 2)
    home, leaving = family(2)
    leaving.proxy.on("LIST", stall, times=99)
    leaving.settings["timeout"] = "5s"
    configure(home, {"home": home, "leaving": leaving})
    with home.service():
        wait_for(lambda: leaving.proxy.sent("LIST"))
        hamkeep("--config", home.config_file, "remove", "--account", "leaving", "--yes")


def test_shards_share_out_the_accounts_and_no_account_is_worked_twice(family):
    agents = family(4)
    first = agents[0]
    configure(first, dict(zip(["ann", "bob", "cy", "di"], agents, strict=True)))
    with first.service("--shard", "1/2") as one, first.service("--shard", "2/2") as two:
        idling(*agents)
        assert "already running" in first.cli("run", expect=1).stderr
        for agent in agents:
            gets_sorted(agent)
        wait_for(lambda: (one.log() + two.log()).count("moved to") == 4)
        assert "moved to" in one.log()
        assert "moved to" in two.log()
    assert [len(agent.proxy.sent("LOGIN")) for agent in agents] == [1] * 4


def test_servers_that_hang_in_every_worker_hold_up_no_other_account(family):
    home, *hanging = family(4)
    for agent, name in zip(hanging, ["GREETING", "LIST", "FETCH"], strict=True):
        agent.proxy.on(name, stall, times=99)
        agent.settings["timeout"] = NEVER
    configure(home, {f"hanging{n}": agent for n, agent in enumerate(hanging)} | {"home": home}, workers=1)
    with home.service() as service:
        idling(home)
        gets_sorted(home)
        assert service.stop() == 0


def test_the_log_can_be_json_and_follows_its_level(family):
    (home,) = family(1)
    configure(home, {"home": home}, log_format="json")
    with home.service() as service:
        idling(home)
        gets_sorted(home)
        wait_for(lambda: "moved to" in service.log())
        home.settings["poll_interval"] = "2h"
        configure(home, {"home": home}, log_format="json", log_level="warning")
        service.process.send_signal(signal.SIGHUP)
        wait_for(lambda: len(home.proxy.sent("LOGIN")) == 2)
        gets_sorted(home)
        assert service.stop() == 0
        lines = [json.loads(line) for line in service.log().splitlines()]
    (moved,) = [line for line in lines if "moved to" in line["message"]]
    assert (moved["account"], moved["level"], sorted(moved)) == (
        "home",
        "info",
        ["account", "level", "message", "time"],
    )


def test_every_line_about_an_account_names_it_and_an_unreachable_server_gets_a_remedy(trained):
    (trained.account_folder / "models/checkpoint").write_bytes(b"damaged")
    said = trained.cli("run", "--once").stderr
    assert said.startswith("home: The model in")
    trained.configure(port=free_port())
    trained.cli("run", "--once", expect=1)
    assert "check host, port and security" in trained.status()["last_error"]
