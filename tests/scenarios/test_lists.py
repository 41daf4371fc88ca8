"""`allow` and `block`, through the real commands."""

import gzip
import json

import pytest
from imapclient import FLAGGED

from hamkeep.app.digest.unlinking import unlinked
from tests.scenarios.stories.requests import entry_for
from tests.support.agent import key_of, wait_for, write_config
from tests.support.in_process import hamkeep
from tests.support.mail import ham, spam
from tests.support.proxy import drop
from tests.support.terminal import converse


def listed(agent, name):
    return [one["sender"] for one in agent.json(name)["senders"]]


@pytest.mark.parametrize(
    ("who", "sender"),
    [
        ("Ann <Ann@Example.ORG>", "ann@example.org"),
        ('"Lee, Ann (bob@other.example)" <ann@example.org>,', "ann@example.org"),
        ("From: Änn <ann@example.org>", "ann@example.org"),
        ("ann@example.org (Ann)", "ann@example.org"),
        ("mailto:ann@example.org", "ann@example.org"),
        (" 'ann@example.org'.\n", "ann@example.org"),
        (unlinked("ann.lee@example.org"), "ann.lee@example.org"),
        ("@EXAMPLE.org", "example.org"),
        ("*.example.org", "example.org"),
        ("ann@bücher.example", "ann@xn--bcher-kva.example"),
    ],
)
def test_who_is_taken_as_it_is_pasted(agent, who, sender):
    agent.cli("block", who)
    assert listed(agent, "block") == [sender]
    agent.cli("block", who, "--remove")
    assert listed(agent, "block") == []


@pytest.mark.parametrize(
    "who", ["", "Ann Lee", "a@x.example, Bob <b@y.example>", "a\u200bnn@x.example", "a\udcff@x.example"]
)
def test_what_is_not_one_sender_is_refused(agent, who):
    agent.cli("allow", who, expect=2)
    assert not agent.database_file.exists()


@pytest.mark.usefixtures("scripted")
def test_they_hold_from_before_the_first_run(agent, user):
    agent.cli("block", "friends.example")
    agent.cli("allow", "ann@offers.example")
    assert not agent.proxy.all_commands
    agent.run()
    blocked = user.deliver(ham())
    agent.run()
    assert user.where(blocked) == ["Junk"]


def test_the_service_follows_lists_marks_and_undos_without_a_restart(trained, user):
    def folder_of_next(raw):
        message = user.deliver(raw)
        wait_for(lambda: any(entry["key"] == key_of(message) for entry in trained.history()))
        sorted_as = trained.history()[-1]
        folder = sorted_as["target"] or "INBOX"
        wait_for(lambda: user.where(message) == [folder])
        return folder

    with trained.service():
        missed = ham()
        assert folder_of_next(missed) == "INBOX"
        trained.cli("allow", "ann@offers.example")
        (change,) = trained.json("block", "bob@friends.example")["changes"]
        assert folder_of_next(spam(sender="ann@offers.example")) == "INBOX"
        assert folder_of_next(ham(sender="bob@friends.example")) == "Junk"
        trained.cli("undo", change["entry"], "--yes")
        assert folder_of_next(ham(sender="bob@friends.example")) == "INBOX"
        trained.cli("mark", entry_for(trained, missed), "spam")
        assert folder_of_next(spam()) == "Junk"
    assert user.where(missed) == ["Junk"]
    assert [label for key, label, _ in trained.lesson_log() if key == key_of(missed)] == ["spam"]


def test_undo_restores_the_earlier_word_without_the_server(agent):
    agent.proxy.on("GREETING", drop, times=99)
    agent.cli("allow", "ann@example.org")
    agent.cli("block", "ann@example.org")
    agent.cli("block", "ann@example.org", "--remove")
    assert "1 change to allow and block reversed" in agent.cli("undo", 3, "--yes").stdout
    assert (listed(agent, "allow"), listed(agent, "block")) == ([], ["ann@example.org"])
    agent.cli("undo", 2, "--yes")
    assert (listed(agent, "allow"), listed(agent, "block")) == (["ann@example.org"], [])
    assert not agent.proxy.all_commands
    assert len(agent.json("undo", "--since", "1h", "--yes")["accounts"]["home"]["list_changes_reversed"]) == 1
    assert listed(agent, "allow") == []


def test_the_log_and_explain_show_a_change(agent):
    agent.cli("block", "example.org")
    assert "is already on" in agent.cli("block", "example.org").stdout
    assert "was not on" in agent.cli("allow", "example.org", "--remove").stdout
    (entry,) = agent.json("log")["entries"]
    assert [entry[key] for key in ("event", "list", "verdict", "sender")] == [
        "listed",
        "block",
        None,
        "example.org",
    ]
    assert "added to the block list" in agent.cli("log").stdout
    assert agent.cli("explain", 1).stdout == "example.org was added to the block list.\n"
    assert "not about a message" in agent.cli("mark", 1, "ham", expect=1).stderr


def test_it_says_where_a_change_will_not_do_what_it_seems_to(agent):
    agent.configure(username="me@example.org", filter={"block": ["ann@example.org"]})
    assert "no effect" in agent.cli("allow", "Me <ME@example.org>").stderr
    assert str(agent.config_file) in agent.cli("block", "ann@example.org", "--remove", expect=2).stderr
    assert agent.cli("allow", "ann@example.org").stderr == ""
    assert "is on the block list" in agent.cli("allow", "ann@example.org", "--remove").stderr


def test_without_account_they_apply_to_all(tmp_path):
    accounts = {name: {"host": "localhost", "username": name} for name in ("home", "work")}
    write_config(config := tmp_path / "config.toml", accounts)
    assert "all 2 accounts" in hamkeep("block", "a.example", "-c", config).stderr
    hamkeep("block", "b.example", "-c", config, "--account", "work")
    rows = [line.split()[:2] for line in hamkeep("block", "-c", config).stdout.splitlines()[1:]]
    assert rows == [["home", "a.example"], ["work", "a.example"], ["work", "b.example"]]


def test_an_export_carries_them_and_a_later_word_stands(agent, agent_for, server, tmp_path):
    for name, who in [("allow", "ann@example.org"), ("block", "a.example"), ("block", "b.example")]:
        agent.cli(name, who)
    file = tmp_path / "lessons.gz"
    assert "3 allowed or blocked senders" in agent.cli("export", file).stdout
    (heading,) = map(json.loads, gzip.decompress(file.read_bytes()).splitlines())
    assert (heading["version"], heading["lessons"]) == (1, 0)

    moved = agent_for(server)
    moved.cli("import", file)
    moved.cli("block", "b.example", "--remove")
    moved.cli("import", file)
    assert (listed(moved, "allow"), listed(moved, "block")) == (["ann@example.org"], ["a.example"])

    file.write_bytes(gzip.compress(json.dumps(heading | {"lists": {"block": ["c.example", 7]}}).encode()))
    assert "damaged" in moved.cli("import", file, expect=1).stderr
    assert listed(moved, "block") == ["a.example"]


@pytest.mark.parametrize("server", ["dovecot", "cyrus"], indirect=True)
def test_block_moves_only_their_unread_mail_and_only_when_told(agent, user):
    def theirs(sender="bob@friends.example", **options):
        return user.deliver(ham(sender=sender), **options)

    unread = [theirs(age=9 * 86400)]
    agent.first_run()
    unread.append(theirs("Bob <BOB@friends.example>"))
    read, filed, flagged = theirs(), theirs(), theirs(flags=[FLAGGED])
    others = [theirs("ann@friends.example"), theirs('"bob@friends.example" <bob@friends.example.org>')]
    agent.run()
    user.read(read)
    for folder in ("Archive", "INBOX"):
        user.drag(filed, folder)
        agent.run()
    lessons = agent.lessons()

    agent.proxy.commands.clear()
    assert "add --move" in agent.cli("block", "bob@friends.example").stderr
    assert agent.proxy.commands == []
    (change,) = agent.json("block", "bob@friends.example", "--move")["changes"]

    assert (change["moved"], [user.where(raw) for raw in unread]) == (2, [["Junk"]] * 2)
    assert [user.where(raw) for raw in (read, filed, flagged, *others)] == [["INBOX"]] * 5
    agent.run()
    assert agent.lessons() == lessons
    last = agent.history()[-1]
    assert last["reason"] == "block list: bob@friends.example"
    agent.cli("undo", last["id"], "--yes")
    assert sorted(user.where(raw) for raw in unread) == [["INBOX"], ["Junk"]]


def test_on_a_terminal_block_offers_to_move_it(trained, user):
    message, allowed = (user.deliver(ham(sender=f"{name}@bücher.example")) for name in ("bob", "ann"))
    trained.cli("allow", "ann@bücher.example")
    trained.run()
    assert user.where(message) == ["INBOX"]
    prompt = "Move their 1 unread message from the inbox to spam? [Y/n]: "
    for answer, folder in (("n", "INBOX"), ("y", "Junk")):
        converse(["block", "bücher.example", "--config", trained.config_file], [(prompt, answer)])
        assert (user.where(message), user.where(allowed)) == ([folder], ["INBOX"])
