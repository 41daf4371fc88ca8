"""An administrator's one password opens everybody's mailbox."""

import pytest

from hamkeep.errors import HamkeepError
from hamkeep.imap import master_login
from hamkeep.imap.errors import LoginRefused
from tests.support.agent import write_config
from tests.support.mail import spam
from tests.support.providers import ignoring_the_identity
from tests.support.proxy import drop
from tests.support.servers import MASTER_PASSWORD, MASTER_USER
from tests.support.story import expecting, moves
from tests.support.user import User

IGNORED = "ignores whose mailbox"

pytestmark = pytest.mark.usefixtures("scripted")


@pytest.fixture
def server(servers):
    return servers(master=True)


@pytest.fixture(autouse=True)
def new_process():
    """Call it to forget what this process has found out about servers."""
    master_login._FINDINGS.clear()
    return master_login._FINDINGS.clear


@pytest.fixture
def master(server, clock):
    """One that has a mailbox of its own."""
    with User(server, clock) as master:
        master.seed()
        yield master


@pytest.mark.parametrize("in_username", [False, True])
def test_a_master_user_sorts_the_persons_own_mailbox(agent, user, in_username):
    login = {"username": f"{user.name}*{MASTER_USER}"} if in_username else {"master_user": MASTER_USER}
    agent.configure(password=MASTER_PASSWORD, **login)
    agent.first_run()
    message = user.deliver(spam())
    agent.run()
    assert user.where(message) == ["Junk"]
    agent.cli("check", "--account", user.name.upper())


def test_a_refusal_names_the_master_user_but_not_its_password(agent):
    agent.configure(master_user=MASTER_USER, password="outdated-4471")
    with pytest.raises(LoginRefused, match=f"master user {MASTER_USER}") as caught:
        agent.run()
    assert "outdated" not in str(caught.value)


def test_a_server_that_ignores_the_identity_is_refused_before_any_mail_is_read(agent, master):
    agent.proxy.quirks.append(ignoring_the_identity)
    agent.configure(master_user=master.name)
    with pytest.raises(HamkeepError, match=IGNORED):
        agent.run()
    assert IGNORED in agent.health()["error"]
    assert IGNORED in " ".join(agent.cli("check", expect=1).stdout.split())
    assert agent.proxy.sent("LIST", "EXAMINE", "SELECT", "FETCH") == []


def test_init_adds_nobody_on_such_a_server(agent, master):
    agent.proxy.quirks.append(ignoring_the_identity)
    shared = {key: agent.settings[key] for key in ("host", "port", "security", "password")}
    write_config(agent.config_file, {}, defaults=shared | {"master_user": master.name})
    result = agent.cli("init", "--list", "-", input="ann@example.org\nbob@example.org\n", expect=1)
    assert " ".join((result.stdout + result.stderr).split()).count(IGNORED) == 2
    assert "example.org" not in agent.config_file.read_text()


def test_a_dropped_connection_does_not_pass_for_proof(agent, master):
    agent.proxy.quirks.append(ignoring_the_identity)
    agent.proxy.on("AUTHENTICATE", drop, when=lambda _: len(agent.proxy.sent("AUTHENTICATE")) == 2)
    agent.configure(master_user=master.name)
    with pytest.raises(HamkeepError, match=IGNORED):
        agent.run()


def test_a_server_is_tested_once_and_again_when_the_inbox_is_another(agent, user, master, new_process):
    agent.configure(master_user=MASTER_USER, password=MASTER_PASSWORD)
    agent.first_run()
    new_process()
    agent.run()
    assert len(agent.proxy.sent("AUTHENTICATE")) == 1

    agent.proxy.quirks.append(ignoring_the_identity)
    agent.configure(master_user=master.name, password=master.password)
    master.renumber()
    with expecting(agent), pytest.raises(HamkeepError, match=IGNORED):
        agent.run()


def test_a_master_whose_own_inbox_looks_the_same_is_not_refused(agent_for, servers):
    """Inboxes that are made in the same second share a UIDVALIDITY. Cyrus's administrator can log in."""
    agent = agent_for(servers("cyrus"), master_user="admin")
    agent.user.seed()
    own = b"* STATUS INBOX (UIDVALIDITY %d)\r\n" % agent.user.imap.select_folder("INBOX")[b"UIDVALIDITY"]
    agent.proxy.on(
        "STATUS",
        lambda command: [own, *command.answer("OK done")],
        when=lambda _: len(agent.proxy.sent("AUTHENTICATE")) == 2,
    )
    agent.run()
    with expecting(agent, moves(agent.user.deliver(spam()), "Junk")):
        agent.run()
