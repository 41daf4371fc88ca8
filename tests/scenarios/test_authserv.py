"""`init` and `check` find the name under which the server writes Authentication-Results."""

import pytest
from imapclient import SEEN

from hamkeep.config import load_config
from hamkeep.mail.raw_message import RawMessage
from hamkeep.setup.authserv import unread_names
from tests.support import delivered
from tests.support.in_process import hamkeep
from tests.support.mail import ham, spam

NAME, CUSTOMER = "mx.example.org", "pat@offers.example"
CHECKED, UNCHECKED = delivered.postfix("pass") + ham(), delivered.postfix("pass", order=()) + ham()
FROM_A_USER = ham(received="from laptop by mx.example.org with ESMTPSA")


@pytest.fixture
def inbox(user):
    for _ in range(4):
        user.deliver(delivered.postfix("pass") + ham(), flags=[SEEN])


@pytest.mark.parametrize("server", ["dovecot", "cyrus"], indirect=True)
def test_check_offers_it_and_then_an_answered_customer_stays(inbox, trained, user):
    def folder_of_their_next():
        message = user.deliver(delivered.postfix("pass") + spam(sender=CUSTOMER))
        trained.run()
        return user.where(message)

    user.deliver(ham(sender="me@example.org", to=CUSTOMER), "Sent")
    trained.run()
    assert folder_of_their_next() != ["INBOX"]
    trained.proxy.commands.clear()
    assert f'Under [accounts.home], write `authserv_id = ["{NAME}"]`' in trained.cli("check").stdout
    assert not trained.proxy.writes()
    trained.configure(authserv_id=[NAME])
    assert "authserv_id" not in trained.cli("check").stdout
    assert folder_of_their_next() == ["INBOX"]


@pytest.mark.parametrize(
    ("flags", "names"), [((), (NAME,)), (("--authserv-id", ""), ()), (("--authserv-id", "mine"), ("mine",))]
)
@pytest.mark.parametrize("listed", [False, True])
def test_init_takes_it(inbox, server, user, flags, names, listed):
    who = ("--list", "-") if listed else (user.name, "--password-stdin")
    stdin = f"{user.name} {user.password}" if listed else user.password
    hamkeep(
        "init", *who, "--host", server.host, "--port", server.port, "--security", "none", *flags, stdin=stdin
    )
    assert load_config().select_one(None).authserv_id == names


@pytest.mark.parametrize(
    ("mail", "names"),
    [
        ([CHECKED] * 3 + [FROM_A_USER] * 9, (NAME,)),
        ([CHECKED, CHECKED, CHECKED.replace(b"mx.", b"mx2.")], (NAME, "mx2.example.org")),
        ([CHECKED] * 2, ()),
        ([CHECKED] * 6 + [UNCHECKED] * 2, ()),
        ([delivered.postfix("pass", name="lists.example") + ham()] * 9, ()),
        ([delivered.postfix("pass", above=3) + ham()] * 9, ()),
    ],
    ids=["own users", "two servers", "too few", "not on all mail", "a list's", "read already"],
)
def test_only_the_providers_name_on_nearly_all_mail_is_offered(mail, names):
    assert unread_names(list(map(RawMessage, mail)), "imap.example.org", ()) == names
