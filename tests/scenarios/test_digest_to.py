"""`digest_to`: one account's digest in another's inbox, on two real servers."""

import itertools
import re

import pytest

from hamkeep.app.digest.sending import send_if_due
from hamkeep.config import load_config
from hamkeep.errors import HamkeepError, UsageError
from hamkeep.imap.errors import Refused
from hamkeep.service.shards import Shard
from hamkeep.sorting.sorter import Sorter
from tests.scenarios.test_digest import RECEIVED, digests, text_of, told
from tests.support.agent import key_of, wait_for, write_config
from tests.support.clock import DAY, HOUR
from tests.support.cuts import CUTS, kill_at_write
from tests.support.mail import doubtful, ham, spam
from tests.support.page import Visitor, idle_service, texts
from tests.support.proxy import answer, drop
from tests.support.story import saved

pytestmark = pytest.mark.usefixtures("scripted")

CARER = next(
    name for name in ("carer", "son", "kim", "lee") if Shard(1, 2).holds(name) != Shard(1, 2).holds("home")
)


class Pair:
    """`mum` is the agent of the account `home`, whose digest goes to the carer's."""

    def __init__(self, mum, carer):
        self.mum, self.carer, self.inbox = mum.first_run(), carer, carer.user
        self.inbox.seed()
        carer.may_add_digests = True
        self.configure()

    def configure(self, carers=None, web=None, **own):
        own = self.mum.settings | {"digest": "1d", "digest_to": CARER} | own
        accounts = {"home": own, CARER: self.carer.settings | (carers or {})}
        write_config(self.mum.config_file, accounts, web=web)

    def run_carer(self):
        """Returns the subjects of all that its passes have sorted or learned."""
        account, clock = load_config(self.mum.config_file).accounts[CARER], self.mum.clock
        with Sorter(account, clock=clock, sleep=clock.advance, filter_type=self.mum.filter_type) as sorter:
            sorter.run_pass()
            send_if_due(sorter, sleep=clock.advance)
            return [entry.subject for entry in sorter.state.activity.between()]

    def news(self, subject):
        self.mum.user.deliver(spam(subject=subject))
        self.mum.run()


@pytest.fixture
def pair(agent_for, servers):
    return Pair(agent_for(servers("dovecot")), agent_for(servers("cyrus")))


def test_it_goes_to_the_other_inbox_alone_and_says_whose_it_is(long_ago, pair, clock):
    pair.configure({"digest": "1d"})
    pair.run_carer()
    pair.news("for mum")
    pair.inbox.deliver(spam(subject="for the carer"))
    clock.advance(DAY)
    pair.run_carer()
    assert (told(pair.inbox), digests(pair.mum.user)) == ([["for mum"], ["for the carer"]], [])
    others, own = digests(pair.inbox)
    assert b"Subject: Spam digest for home: 1 spam" in others.raw
    assert f"mailbox of home ({pair.mum.user.name}), not yours" in text_of(others)
    assert "not yours" not in text_of(own)
    assert "your inbox or" not in text_of(others)


@pytest.mark.parametrize("stamps", [False, True])
def test_the_receiver_never_sorts_or_learns_it_but_does_a_replay(long_ago, pair, clock, stamps):
    def stamp(command, forward):
        if command.name != "APPEND":
            return forward(command)
        raw = RECEIVED.decode() + command.arguments.partition("\r\n")[2]
        return forward(command.changed(arguments=f"INBOX {{{len(raw)}+}}\r\n{raw}"))

    pair.carer.proxy.quirks += [stamp] * stamps
    pair.run_carer()
    pair.news("first")
    (digest,) = digests(pair.inbox)
    pair.run_carer()
    pair.inbox.drag(digest.raw, "Junk")
    clock.advance(10 * DAY)
    assert pair.run_carer() == []
    replay = RECEIVED.replace(b"mx.", b"mx2.") + digest.raw
    for user in (pair.inbox, pair.mum.user):
        user.deliver(replay)
    pair.run_carer()
    pair.mum.run()
    assert (pair.inbox.where(replay), pair.mum.user.where(replay)) == (["Unsure"], ["Unsure"])
    assert key_of(digest.raw) not in pair.mum.lessons()


def test_its_links_reach_only_the_mailbox_looked_after_and_end_with_the_arrangement(pair):
    pair.configure(web={}, digest="30d")
    pair.run_carer()
    pair.mum.run()
    pair.mum.user.deliver(doubtful(subject="a letter"))
    pair.mum.run()
    assert f"home: put a digest in the inbox of {CARER}" in pair.mum.cli("digest").stdout
    link = re.findall(r"http://\S+", text_of(*digests(pair.inbox)))[-1]
    visitor = Visitor(idle_service(pair.mum.config_file))
    assert texts(visitor.follow(link), "h1") == ["a letter"]
    assert visitor.get(f"/activity?account={CARER}").status_code == 404
    assert CARER not in visitor.get("/overview").text
    pair.configure(web={}, digest_to=None)
    assert Visitor(idle_service(pair.mum.config_file)).follow(link).status_code == 403


def test_with_shards_in_two_processes_and_from_cron(pair):
    pair.configure({"poll_interval": "1s"}, digest="1s", poll_interval="1s")
    pair.mum.user.deliver(spam(subject="first jackpot"))
    pair.mum.cli("run", "--once", "--dry-run")
    assert told(pair.inbox) == []
    pair.mum.cli("run", "--once", "--account", "home")
    with pair.mum.service("--shard", "1/2"), pair.mum.service("--shard", "2/2"):
        pair.mum.user.deliver(spam(subject="second jackpot"))
        wait_for(lambda: len(digests(pair.inbox)) > 1)
        pair.mum.cli("digest", "--account", "home")
        wait_for(lambda: pair.mum.json("status", expect=None)["accounts"][CARER]["last_sync"])
    pair.mum.cli("run", "--once")
    assert told(pair.inbox) == [["first jackpot"], ["second jackpot"]]
    assert not [subject for subject in pair.run_carer() if "digest" in subject]


@pytest.mark.parametrize("down", ["mum", "carer"])
def test_with_either_server_down_it_comes_once_afterwards(long_ago, pair, clock, down):
    pair.configure(digest=None, digest_to=None)
    pair.news("first")
    pair.configure()
    proxy = getattr(pair, down).proxy
    outage = proxy.on("GREETING", drop, times=99)
    for _ in range(2):
        with pytest.raises(HamkeepError):
            pair.mum.run()
        clock.advance(HOUR if down == "mum" else 2 * DAY)
    assert pair.mum.status()["state"] == "error"
    proxy.quirks.remove(outage)
    for _ in range(2):
        pair.mum.run()
        assert (told(pair.inbox), digests(pair.mum.user)) == ([["first"]], [])
    assert pair.mum.status()["state"] == "sorting"


def test_the_others_refused_login_stops_no_sorting_and_is_not_tried_at_every_pass(long_ago, pair, clock):
    pair.carer.proxy.on("LOGIN", answer("NO [AUTHENTICATIONFAILED] No"), times=99)
    pair.carer.proxy.on("AUTHENTICATE", answer("NO [AUTHENTICATIONFAILED] No"), times=99)
    with pytest.raises(Refused, match=f"the digest for the inbox of {CARER} has to wait"):
        pair.news("first")
    pair.carer.proxy.commands.clear()
    junk = pair.mum.user.deliver(spam(subject="second"))
    pair.mum.run()
    assert (pair.mum.user.where(junk), pair.carer.proxy.commands) == (["Junk"], [])
    assert "has to wait" in pair.mum.status()["last_error"]
    pair.carer.proxy.quirks.clear()
    clock.advance(HOUR)
    pair.mum.run()
    assert told(pair.inbox) == [["second", "first"]]


@pytest.mark.parametrize("folder", [None, "INBOX", "Trash"])
def test_an_unanswered_one_is_looked_for_in_a_busy_mailbox(long_ago, pair, folder):
    pair.carer.proxy.on("APPEND", drop, after=bool(folder))
    with pytest.raises(Refused):
        pair.news("first")
    if folder == "Trash":
        pair.inbox.drag(digests(pair.inbox)[0].raw, folder)
    pair.inbox.deliver(ham())
    pair.mum.run()
    assert "nothing new" in pair.mum.cli("digest", "--account", "home").stdout
    assert len(digests(pair.inbox) + digests(pair.inbox, "Trash")) == 1


@pytest.mark.parametrize(
    ("flavour", "cuts"),
    [
        ("dovecot", [kill_at_write]),
        pytest.param("dovecot", CUTS, marks=pytest.mark.slow),
        pytest.param("cyrus", CUTS, marks=pytest.mark.slow),
    ],
)
def test_cut_at_every_step_it_arrives_once(long_ago, private_server, agent_for, cuts):
    pair = Pair(mum := agent_for(private_server), agent_for(private_server))
    pair.configure(digest=None, digest_to=None)
    pair.news("first")
    pair.configure(port=pair.carer.proxy.port)  # so that the cuts reach both connections
    own_proxy, mum.proxy = mum.proxy, pair.carer.proxy
    mum.may_add_digests = True
    pair.inbox.imap.logout()  # since saving stops the server
    with saved(mum) as rewind:
        pair.inbox.connect()
        for cut in cuts:
            for step in itertools.count():
                was_cut = cut(mum, step)
                pair.inbox.deliver(ham())
                for _ in range(2):
                    mum.run()
                    assert told(pair.inbox) == [["first"]], (cut, step)
                    mum.clock.advance(DAY)
                mum.clock.advance(-2 * DAY)
                with pair.inbox.away():
                    rewind(server_too=True)
                if not was_cut:
                    assert step >= 2
                    break
    mum.proxy = own_proxy


def test_check_says_who_will_see_whose_mail(pair):
    pair.configure(web={})
    for report in pair.mum.json("check")["accounts"].values():
        said = next(each["detail"] for each in report["checks"] if each["check"] == "digest")
        assert said.startswith(f"whoever reads {CARER} ({pair.inbox.name}) will see the senders and subjects")
        assert f"of home ({pair.mum.user.name})" in said
    assert "public_url" in pair.mum.cli("check", "--account", "home").stdout


def test_the_receiver_cannot_be_removed_first(pair):
    before = pair.mum.config_file.read_text()
    refusal = pair.mum.cli("remove", "--account", CARER, "--yes", expect=2).stderr
    assert (f"{CARER} gets the digest of home" in refusal, pair.mum.config_file.read_text()) == (True, before)
    for name in ("home", CARER):
        pair.mum.cli("remove", "--account", name, "--yes")


@pytest.mark.parametrize(
    ("mum", "defaults", "error"),
    [
        ({"digest_to": "hoem"}, {}, "accounts.mum.digest_to: no account is named hoem; did you mean home?"),
        ({"digest_to": "Me@example.org"}, {}, "did you mean home?"),
        ({}, {"digest_to": "zzz"}, "defaults.digest_to: no account is named zzz; give the NAME"),
        ({"digest_to": "mum"}, {}, "accounts.mum.digest_to: it names this account itself"),
        ({}, {"digest_to": "home"}, "write digest_to = false under [accounts.home]"),
        ({"digest_to": "home", "digest": False}, {}, 'under [accounts.mum], write digest = "1d"'),
    ],
)
def test_mistakes_in_the_configuration(tmp_path, mum, defaults, error):
    accounts = {"home": {"username": "me@example.org"}, "mum": {"username": "mum@example.org"} | mum}
    write_config(
        file := tmp_path / "c.toml", accounts, defaults={"host": "a.example", "digest": "1d"} | defaults
    )
    with pytest.raises(UsageError, match=re.escape(error)):
        load_config(file)
