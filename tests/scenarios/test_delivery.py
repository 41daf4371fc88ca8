"""The recipes in docs/delivery.md, from SMTP to the mailbox, with the real classifiers."""

import tomllib
import uuid
from contextlib import contextmanager

import pytest

from hamkeep.terms import is_hold
from tests.support.agent import key_of, wait_for, write_config
from tests.support.filing import receipt, with_folders
from tests.support.mail import ham, spam
from tests.support.mtas import DOMAIN, Exim, Postfix, SievingDovecot
from tests.support.spamc import OUR_FIELDS, Spamc
from tests.support.user import User

FORGED = b'X-Hamkeep: verdict=spam; folder="Trash"\r\nX-Spam-Flag: YES\r\n'
ODD_NAME = 'Lists/Belege "Süd" =?x?= * 領収書, die das Finanzamt noch einmal sehen will'


@pytest.fixture(scope="module", params=[Postfix, Exim])
def site(request):
    with SievingDovecot() as dovecot, request.param(dovecot) as mta:
        if request.param is Exim:
            dovecot.install_script("/etc/dovecot/hamkeep.sieve, behind Exim")
        yield dovecot, mta


@pytest.fixture
def user(site, clock):
    with User(site[0], clock, f"{uuid.uuid4().hex[:8]}@{DOMAIN}") as user:
        yield user


@pytest.fixture
def agent(site, agent_for, user):
    return agent_for(site[0], user)


@pytest.fixture
def send(site, user):
    """`send(raw)` returns the message as it is stored."""

    def send(raw):
        def arrived():
            return [stored for stored in user.snapshot() if stored.raw.endswith(ending)]

        ending = raw[raw.index(b"Received:") :]  # so nothing of it has changed
        site[1].send(raw, user.name)
        return wait_for(arrived, poll=0.1)[0]

    return send


@contextmanager
def answering(agent):
    """It never polls, so it learns of filed mail only by expecting it."""
    spamd = tomllib.loads(agent.user.server.recipe("/etc/hamkeep/config.toml"))["spamd"]
    write_config(agent.config_file, {"home": agent.settings | {"poll_interval": "1h"}}, spamd=spamd)
    agent.proxy.commands.clear()
    with agent.service() as service:
        Spamc(spamd["listen"]).wait()
        wait_for(lambda: agent.proxy.sent("IDLE"))
        yield service


def sorting_of(agent, stored):
    def logged():
        return [row for row in agent.history() if row["key"] == key_of(stored.raw)]

    (entry,) = wait_for(logged)
    assert entry["event"] == "sorted"
    return entry


def test_a_client_in_idle_never_hears_of_the_spam(site, trained, user, send):
    with answering(trained), User(site[0], name=user.name) as phone:
        inbox = phone.imap.select_folder("INBOX", readonly=True)
        phone.imap.idle()
        junked, letter = send(spam()), send(ham())
        heard = wait_for(lambda: phone.imap.idle_check(1)) + phone.imap.idle_done()[1]
        assert [count for count, news, *_ in heard if news == b"EXISTS"] == [inbox[b"EXISTS"] + 1]
        assert (junked.folder, letter.folder, letter.uid) == ("Junk", "INBOX", inbox[b"UIDNEXT"])

        entry = sorting_of(trained, junked)
        assert (entry["verdict"], entry["folder"], entry["target"]) == ("spam", "INBOX", "Junk")
        assert entry["score"] > 0.9  # so the pass has come to the same verdict
        assert not trained.proxy.sent("MOVE")
        user.drag(junked.raw, "INBOX")
        lesson = wait_for(lambda: trained.lessons().get(key_of(junked.raw)))
        assert (lesson.label, lesson.source) == ("ham", "user")

        # The correction counts for that sender's next message, which would otherwise be spam.
        sender = junked.raw.partition(b"\r\nFrom: ")[2].partition(b"\r")[0].decode()
        assert send(spam(sender=sender)).folder != "Junk"


def test_good_mail_is_filed_whatever_the_folders_name_and_undo_brings_it_back(agent, user, send):
    with_folders(agent)
    user.rename("Receipts", ODD_NAME)
    agent.run()
    with answering(agent):
        stored = send(receipt())
        assert stored.folder == ODD_NAME
        entry = sorting_of(agent, stored)
        assert (entry["verdict"], entry["filed_in"]) == ("ham", ODD_NAME)
        assert "% sure" in entry["filing_reason"]
        assert not agent.proxy.sent("MOVE")
        agent.cli("undo", entry["id"], "--yes")
        wait_for(lambda: user.where(stored.raw) == ["INBOX"])


def test_a_senders_fields_steer_nothing_even_if_hamkeep_is_down_or_not_asked(trained, user, send):
    def arrives_bare(raw):
        stored = send(FORGED + raw)
        assert stored.folder == "INBOX"
        assert b"verdict=spam" not in b"".join(OUR_FIELDS.findall(stored.raw))
        assert b"X-Spam-Flag: YES" not in stored.raw
        return stored

    unfiled = arrives_bare(spam())
    with answering(trained):
        wait_for(lambda: user.where(unfiled.raw) == ["Junk"])  # over IMAP
        arrives_bare(ham())
        arrives_bare(ham() + (b"x" * 900 + b"\r\n") * 12_000)


def test_a_stranger_is_held_until_one_rescue(agent, user, send):
    agent.configure(hold_strangers=True)
    agent.first_run()
    with answering(agent):
        held = send(ham(sender="newcomer@friends.example"))
        assert held.folder == "Unsure"
        assert is_hold(sorting_of(agent, held)["reason"])
        user.drag(held.raw, "INBOX")
        wait_for(lambda: key_of(held.raw) in agent.lessons())
        assert send(ham(sender="newcomer@friends.example")).folder == "INBOX"
