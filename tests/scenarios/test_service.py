"""`hamkeep run` as a process of its own, with the real classifiers."""

import os
import random
import signal
import subprocess
import time

import pytest

from tests.support.agent import key_of, wait_for, write_config
from tests.support.mail import ham, spam
from tests.support.providers import OUTLOOK_THROTTLE
from tests.support.proxy import answer, drop, stall
from tests.support.servers import PASSWORD, flavours
from tests.support.story import NOTHING, expecting, learns, moves
from tests.support.user import User

NEVER = "1h"  # a poll interval that leaves everything to IDLE


def gets_sorted(user, message=None, folder="Junk"):
    message = message or user.deliver(spam())
    wait_for(lambda: user.copies(message, folder) and not user.copies(message, "INBOX"))
    return message


def is_idling(agent):
    return agent.proxy.sent("IDLE")


@pytest.mark.parametrize("server", flavours(), indirect=True)
def test_idle_wakes_it_and_sigterm_stops_it_and_nothing_secret_is_logged(agent, user):
    user.seed()
    agent.configure(poll_interval=NEVER)
    with agent.service() as service:
        wait_for(lambda: is_idling(agent))
        message = gets_sorted(
            user,
            user.deliver(
                spam(
                    subject="jackpot \x1b[2J",
                    body="winner casino pills prize bonus lottery viagra xyzzy " * 9,
                )
            ),
        )
        user.drag(message, "INBOX")
        wait_for(lambda: key_of(message) in agent.lessons())
        assert service.stop() == 0
        log = service.log()
    assert user.where(message) == ["INBOX"]
    assert [line.count("jackpot") > 0 for line in log.splitlines()].count(True) == 2  # sorted, then learned
    assert not any(secret in log for secret in (PASSWORD, "xyzzy", "\x1b", "Traceback"))
    files = [path for path in agent.account.directory.rglob("*") if path.is_file()]
    assert not any(PASSWORD.encode() in path.read_bytes() for path in files)


def test_mail_that_arrives_during_a_fetch_does_not_wait_for_the_next(trained, user):
    trained.configure(poll_interval=NEVER)
    late = spam()
    with trained.service():
        wait_for(lambda: is_idling(trained))
        trained.proxy.on("FETCH", lambda _: user.deliver(late) and time.sleep(1), after=True)
        with User(user.server, name=user.name) as post:
            gets_sorted(post)
            gets_sorted(post, late)


def test_a_notice_before_idle_begins_does_not_drop_the_watcher(trained, user):
    trained.configure(poll_interval=NEVER)
    trained.proxy.commands.clear()
    trained.proxy.on("IDLE", lambda idle: trained.proxy.say_first(idle, b"* 12 EXISTS\r\n"), times=99)
    with trained.service():
        wait_for(lambda: is_idling(trained))
        gets_sorted(user)
    assert len(trained.proxy.sent("LOGIN")) == 1


def test_throttling_in_answer_to_idle_pauses_the_whole_account(trained):
    trained.configure(poll_interval=NEVER)
    trained.proxy.on("IDLE", answer(OUTLOOK_THROTTLE))
    with trained.service():
        wait_for(lambda: is_idling(trained))
        assert wait_for(lambda: trained.health()["blocked_until"], 10) > time.time() + 280


def test_where_idle_is_refused_it_polls(trained, user):
    trained.configure(poll_interval="200ms")
    trained.proxy.commands.clear()
    trained.proxy.on("IDLE", answer("NO Not today"), times=999)
    with trained.service():
        wait_for(lambda: is_idling(trained))
        gets_sorted(user)
    assert len(trained.proxy.sent("LOGIN")) == 1


def test_a_server_that_hangs_up_on_idle_gets_no_storm_of_logins(trained):
    trained.configure(poll_interval=NEVER)
    trained.proxy.commands.clear()

    def hang_up(idle):
        trained.proxy.say_first(idle, b"+ idling\r\n")
        drop(idle)

    trained.proxy.on("IDLE", hang_up, times=999)
    with trained.service():
        wait_for(lambda: len(trained.proxy.sent("LOGIN")) == 4)
        time.sleep(1.5)
    assert len(trained.proxy.sent("LOGIN")) == 4


def test_a_delivery_costs_one_fetch_and_opens_no_folder(trained, user):
    trained.configure(poll_interval=NEVER)
    trained.proxy.commands.clear()
    with trained.service():
        wait_for(lambda: is_idling(trained))
        trained.proxy.commands.clear()
        gets_sorted(user)
        wait_for(lambda: is_idling(trained))
    assert [command.name for command in trained.proxy.sent("FETCH", "MOVE", "SELECT", "EXAMINE")] == [
        "FETCH",
        "MOVE",
    ]
    assert [command.arguments for command in trained.proxy.sent("SEARCH")] == ["UID *"]


def test_a_poll_finds_mail_that_the_open_inbox_never_announced(trained, user):
    def silent(command, forward):
        if command.name == "IDLE":
            return command.answer("NO Not today")
        opening = command.name in ("SELECT", "EXAMINE")
        return [response for response in forward(command) if opening or not response.endswith(b" EXISTS\r\n")]

    trained.configure(poll_interval="200ms")
    trained.proxy.quirks.append(silent)
    with trained.service():
        wait_for(lambda: is_idling(trained))
        gets_sorted(user)


def test_without_idle_it_polls(agent_for, servers):
    agent = agent_for(servers(hidden=("IDLE",)), poll_interval="200ms").first_run()
    with agent.service():
        gets_sorted(agent.user)
        gets_sorted(agent.user)


def test_it_catches_up_after_the_server_hangs_up_or_goes_silent(trained, user):
    trained.configure(poll_interval=NEVER, timeout="2s")
    with trained.service() as service:
        wait_for(lambda: is_idling(trained))
        # As when a laptop sleeps: the connections die, and mail comes, while it can notice neither.
        with service.paused():
            trained.proxy.drop_all()
            message = user.deliver(spam())
        gets_sorted(user, message)

        trained.proxy.on("MOVE", stall)
        gets_sorted(user)
        wait_for(lambda: trained.health()["error"] is None)
        assert "silent" in service.log()


def test_sigterm_does_not_wait_for_a_silent_server(trained, user):
    message = user.deliver(spam())
    trained.configure(timeout="1h")
    trained.proxy.on("MOVE", stall, after=True)
    with expecting(trained, moves(message, "Junk")):
        with trained.service() as service:
            wait_for(lambda: trained.proxy.sent("MOVE"))
            assert service.stop() == 0
        trained.run()


def test_a_second_instance_refuses_and_train_is_picked_up_by_the_first(agent, user, tmp_path):
    for label, make in {"ham": ham, "spam": spam}.items():
        (tmp_path / label).mkdir()
        for number in range(12):
            (tmp_path / label / f"{number}.eml").write_bytes(make())
    with agent.service():
        wait_for(lambda: is_idling(agent))
        for arguments in (["run"], ["run", "--once"]):
            assert "already running" in agent.cli(*arguments, expect=1).stderr
        assert agent.status()["state"] == "learning"
        agent.cli("train", "--ham", tmp_path / "ham", "--spam", tmp_path / "spam")
        gets_sorted(user)


def test_accounts_never_mix_and_each_fails_on_its_own(agent_for, server):
    """Their UIDs are equal, and what is spam to one is good mail to the other."""
    home, contrary, hanging, locked_out, damaged = agents = [agent_for(server) for _ in range(5)]
    home.user.seed()
    for _ in range(12):
        contrary.user.deliver(spam(), flags=["\\Seen"], age=3600)
        contrary.user.deliver(ham(), "Junk", age=3600)
    hanging.proxy.on("GREETING", stall, times=99)
    locked_out.configure(password="mistaken")
    state = home.database_file.parent.parent
    (state / "damaged").mkdir(parents=True)
    (state / "damaged" / home.database_file.name).write_bytes(b"damaged" * 999)
    names = ["home", "contrary", "hanging", "locked_out", "damaged"]
    write_config(home.config_file, {name: agent.settings for name, agent in zip(names, agents, strict=True)})

    with home.service() as service:
        wait_for(lambda: is_idling(home) and is_idling(contrary))
        junk, good = spam(), ham()
        # A dozen lessons are too few to be sure of what reads like good mail anywhere else.
        for user, left, moved, to in [(home.user, good, junk, "Junk"), (contrary.user, junk, good, "Unsure")]:
            user.deliver(left)
            gets_sorted(user, user.deliver(moved), to)
            assert user.where(left) == ["INBOX"]
        accounts = home.json("status", expect=1)["accounts"]
        assert service.stop() == 0
    del accounts["hanging"]
    states = {name: account["state"] for name, account in accounts.items()}
    assert states == {"home": "sorting", "contrary": "sorting", "locked_out": "error", "damaged": "error"}
    assert len(locked_out.proxy.sent("LOGIN")) == 1
    assert damaged.proxy.writes() == []


def test_a_wrong_password_is_not_tried_again_by_the_next_process(agent):
    agent.configure(password="mistaken")
    for _ in range(2):
        result = agent.cli("run", "--once", expect=1)
        assert "refused the login" in result.stderr
        assert "mistaken" not in result.stderr
    assert len(agent.proxy.sent("LOGIN")) == 1


def test_a_dry_run_gives_real_verdicts_and_leaves_no_trace(trained, user):
    junk = user.deliver(spam(subject="casino bonus"))
    user.drag(trained.old_ham[0], "Junk")
    user.remove("Unsure")
    trained.proxy.commands.clear()
    files = {path: path.read_bytes() for path in trained.account.directory.rglob("*") if path.is_file()}
    with expecting(trained, NOTHING):
        output = trained.cli("run", "--once", "--dry-run").stdout
    assert trained.proxy.writes() == trained.proxy.sent("SELECT") == []
    assert {path: path.read_bytes() for path in files} == files

    with expecting(trained, moves(junk, "Junk") + learns(trained.old_ham[0], "spam")):
        result = trained.cli("run", "--once")
    assert (result.stdout, result.stderr) == ("", "")
    score = next(entry["score"] for entry in trained.history() if entry["event"] == "sorted")
    assert f"spam ({score:.3f}), would move to Junk" in output


def test_a_dry_run_is_not_the_first_run(agent, user):
    user.seed()
    with agent.sorter(dry_run=True) as sorter:
        sorter.run_pass()
    assert agent.proxy.writes() == []
    assert not agent.account.directory.exists()
    message = user.deliver(spam())
    agent.run()
    assert user.where(message) == ["INBOX"]


@pytest.mark.parametrize(("ham_count", "spam_count", "needed"), [(0, 300, "ham"), (45, 0, "spam")])
def test_with_too_little_good_mail_it_moves_nothing_and_says_what_it_needs(
    agent, user, caplog, ham_count, spam_count, needed
):
    caplog.set_level("INFO", "hamkeep")
    agent.first_run(ham=ham_count, spam=spam_count)
    user.deliver(spam())
    user.deliver(ham())
    agent.run()
    assert agent.proxy.writes() == []
    assert f"10 more {needed}" in caplog.text


@pytest.mark.parametrize("kills", [2, pytest.param(12, marks=pytest.mark.slow)])
@pytest.mark.parametrize("server", flavours("dovecot-no-move"), indirect=True)
def test_kill_9_at_random_moments(agent, user, kills):
    agent.first_run(ham=40, spam=40)
    chance = random.Random(kills)
    for number in range(kills):
        binned = user.deliver(spam(), "Archive")
        agent.run()
        user.drag(binned, "Junk", source="Archive")
        junk = [user.deliver(spam()) for _ in range(8)]
        effects = sum((moves(message, "Junk") for message in junk), learns(binned, "spam"))
        agent.proxy.commands.clear()
        with expecting(agent, effects, number):
            with agent.service() as service:
                wait_for(lambda: agent.proxy.sent("FETCH"), poll=0.002)
                time.sleep(chance.expovariate(1 / 0.1))
                assert service.stop(signal.SIGKILL) == -signal.SIGKILL
            time.sleep(0.3)  # the wait for a move still under way, which the test clock skips
            agent.run()


@pytest.mark.parametrize(
    ("how", "flags"), [(signal.SIGTERM, ["--once"]), (signal.SIGHUP, ["--once"]), (signal.SIGHUP, [])]
)
@pytest.mark.usefixtures("hang_ups")
def test_a_dry_run_that_is_stopped_leaves_no_copy_of_the_mail(trained, tmp_path, monkeypatch, how, flags):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    trained.proxy.commands.clear()
    trained.proxy.on("STATUS", stall)
    with trained.service(*flags, "--dry-run") as service:
        wait_for(lambda: trained.proxy.sent("STATUS"))
        assert list(temporary.iterdir())
        service.stop(how)
    assert not list(temporary.iterdir())


@pytest.mark.usefixtures("hang_ups")
def test_closing_its_terminal_stops_it(trained):
    trained.proxy.commands.clear()
    ours, its = os.openpty()
    command = ["setsid", "--ctty", *trained.program, "run", "--config", trained.config_file]
    with subprocess.Popen(command, stdin=its, stdout=its, stderr=its) as process:
        try:
            wait_for(lambda: is_idling(trained))
            os.close(ours)
            assert process.wait(30) == 129
        finally:
            os.close(its)
            process.kill()
