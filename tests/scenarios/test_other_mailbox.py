"""An account whose `username` or `host` is changed."""

import pytest

from hamkeep.store.ownership import OWNER_FILE
from tests.support.agent import write_config
from tests.support.in_process import hamkeep
from tests.support.mail import ham, spam
from tests.support.page import SCREENS, Visitor, idle_service
from tests.support.user import User

SECRET = "my diagnosis"


@pytest.fixture
def other(trained, user, server, clock):
    """The person whom the account now names."""
    user.deliver(ham(subject=SECRET))
    trained.run()
    with User(server, clock) as other:
        trained.configure(username=other.name)
        trained.proxy.commands.clear()
        yield other


def test_nothing_of_the_earlier_mailbox_is_shown_or_used(trained, user, other, tmp_path):
    old = other.deliver(spam())
    (file := tmp_path / "a.eml").write_bytes(old)
    commands = [
        ("run", "--once"),
        ("status",),
        ("log",),
        ("lessons",),
        ("explain", SECRET),
        ("explain", file),
        ("classify", file),
        ("train", "--spam", file),
        ("export", tmp_path / "lessons.gz"),
        ("evaluate", "--account", "home"),
        ("digest",),
        ("block",),
        ("mark", 1, "spam"),
    ]
    for command in commands:
        result = trained.cli(*command, expect=1)
        shown = result.stdout + result.stderr
        assert "hamkeep moved --account home" in shown, command
        assert "hamkeep forget --account home" in shown
        assert user.name not in shown
    assert (trained.proxy.commands, other.where(old)) == ([], ["INBOX"])
    assert "another mailbox" in trained.cli("check", expect=1).stdout

    write_config(trained.config_file, {"home": trained.settings}, web={})
    visitor = Visitor(idle_service(trained.config_file)).sign_in("home")
    for path in (*SCREENS, "/activity?search=diagnosis"):
        page = visitor.get(path).text
        assert "another mailbox" in page
        assert SECRET not in page


def test_moved_keeps_the_lessons(trained, user, other):
    assert user.name in trained.cli("moved", expect=2).stdout
    trained.cli("log", expect=1)
    trained.cli("moved", "--yes")
    trained.run()
    new = other.deliver(spam())
    trained.run()
    assert other.where(new) == ["Junk"]
    assert SECRET in trained.cli("log").stdout
    assert "nothing to do" in trained.cli("moved").stdout


def test_forget_starts_afresh(trained, other):
    trained.cli("forget", "--yes")
    trained.run()
    assert (trained.lessons(), trained.history()) == ({}, [])


def test_putting_the_username_back_is_enough(trained, user, other):
    trained.configure(username=user.name.upper())
    assert SECRET in trained.cli("log").stdout


def test_a_username_that_never_logged_in_can_be_corrected(agent, user):
    agent.configure(username="mistyped", password="wrong")
    agent.cli("run", "--once", expect=1)
    agent.configure(username=user.name, password=user.password)
    assert agent.run().ended


def test_state_from_before_owners_were_recorded_goes_to_the_next_login(trained):
    (trained.account_folder / OWNER_FILE).unlink()
    trained.run()
    trained.configure(username="another")
    assert "another mailbox" in trained.cli("log", expect=1).stderr


@pytest.mark.parametrize(("username", "status"), [("ann@example.org", 0), ("ann", 1)])
def test_on_another_host_only_a_whole_address_is_the_same_person(tmp_path, username, status):
    config = tmp_path / "config.toml"
    write_config(config, {"home": {"host": "old.example.org", "username": username}})
    hamkeep("block", "a.example", "-c", config)
    write_config(config, {"home": {"host": "new.example.org", "username": username}})
    assert ("a.example" in hamkeep("block", "-c", config, expect=status).stdout) == (status == 0)
