"""An administrator's one password opens everybody's mailbox."""

import pytest

from hamkeep.imap.errors import LoginRefused
from tests.support.mail import spam
from tests.support.servers import MASTER_PASSWORD, MASTER_USER

pytestmark = pytest.mark.usefixtures("scripted")


@pytest.fixture
def server(servers):
    return servers(master=True)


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
