"""The digest, on real servers."""

import itertools
import re
from contextlib import suppress
from email import message_from_bytes, policy

import pytest
from imapclient import SEEN, IMAPClient

from hamkeep.app.digest.news import MOST_ROWS, Kind
from hamkeep.app.digest.sending import send_if_due
from hamkeep.imap.errors import ConnectionLost, Refused
from tests.scenarios.stories.requests import entry_for
from tests.support.agent import key_of, wait_for
from tests.support.clock import DAY, HOUR
from tests.support.cuts import CUTS, kill_at_write
from tests.support.mail import doubtful, ham, spam
from tests.support.providers import ALL_MAIL, GMAIL, GMAIL_SPAM, GmailUser, announcing, rewriting
from tests.support.proxy import answer, drop
from tests.support.story import saved
from tests.support.user import WAYS

RECEIVED = b"Received: from mx.offers.example by mail.example.org; Mon, 5 Jan 2026 10:00:00 +0000\r\n"


def digests(user, folder="INBOX"):
    return [stored for stored in user.listing(folder) if b"Subject: Spam digest" in stored.raw]


def text_of(stored):
    return message_from_bytes(stored.raw, policy=policy.default).get_body(["plain"]).get_content()


def subjects(stored):
    return re.findall(r"(?m)^\* (.*?)\r?$", text_of(stored))


def told(user):
    return [subjects(stored) for stored in digests(user)]


def first_digest(agent):
    agent.user.deliver(spam(subject="first"))
    agent.configure(digest="1d")
    agent.run()
    (digest,) = digests(agent.user)
    return digest.raw


@pytest.fixture
def home_agent(scripted, long_ago, trained):
    """With sure verdicts, and a clock that can pass days."""
    return trained


@pytest.mark.parametrize("server", ["dovecot", "cyrus"], indirect=True)
def test_it_lists_what_the_user_has_not_dealt_with_likeliest_mistakes_first(scripted, trained, user):
    trained.cli("block", "bob@friends.example")
    trained.cli("allow", "ann@offers.example")
    user.deliver(ham(subject="blocked", sender="bob@friends.example"))
    user.deliver(spam(subject="allowed", sender="ann@offers.example"), "Junk")
    user.deliver(spam(subject="=?utf-8?q?sp=C3=A4m?="))
    user.deliver(doubtful(subject="unsure"))
    user.deliver(ham(subject="junked"), "Junk")
    user.deliver(ham(subject="good"))
    dragged, deleted, marked, undone = (user.deliver(doubtful()) for _ in range(4))
    rescued = user.deliver(ham(), "Junk")
    trained.run()
    trained.cli("mark", entry_for(trained, marked), "spam")
    trained.cli("undo", entry_for(trained, undone), "--yes")
    user.drag(dragged, "Junk")
    user.drag(rescued, "INBOX")
    user.delete(deleted)

    assert "1 may be good, 1 unsure, 2 spam, 1 brought back" in trained.cli("digest").stdout

    (digest,) = digests(user)
    assert subjects(digest) == ["junked", "unsure", "späm", "blocked", "allowed"]
    assert SEEN not in digest.flags
    for words in ("1 message waits in Unsure", "Dragging is enough", "is on your block list"):
        assert words in text_of(digest)
    (append,) = (command for command in trained.proxy.all_commands if command.name == "APPEND")
    assert append.arguments.partition("\r\n")[2].encode() == digest.raw
    assert "nothing new" in trained.cli("digest").stdout
    assert len(digests(user)) == 1


def test_it_is_capped(home_agent, user):
    for _ in range(MOST_ROWS[Kind.SPAM] + 2):
        user.deliver(spam())
    first_digest(home_agent)
    (digest,) = digests(user)
    assert len(subjects(digest)) == MOST_ROWS[Kind.SPAM]
    assert "And 3 more in Junk" in text_of(digest)


def test_one_a_period_and_only_with_news(home_agent, user, clock):
    first_digest(home_agent)
    user.deliver(spam(subject="second"))
    clock.advance(23 * HOUR)
    home_agent.run()
    assert told(user) == [["first"]]
    clock.advance(HOUR - 30)  # cron, a little earlier than yesterday
    home_agent.run()
    clock.advance(DAY + 30)
    home_agent.run()
    assert told(user) == [["first"], ["second"]]
    user.deliver(spam(subject="before the holiday"))
    home_agent.run()
    clock.advance(20 * DAY)
    home_agent.run()
    assert told(user)[2:] == [["before the holiday"]]


def test_each_time_it_is_turned_on_it_looks_back_one_period(home_agent, user, clock):
    for _ in range(2):
        home_agent.configure(digest=None)
        user.deliver(spam(subject="old"))
        home_agent.run()
        clock.advance(2 * DAY)
        user.deliver(spam(subject="recent"))
        home_agent.run()
        home_agent.configure(digest="1d")
        home_agent.run()
    assert told(user) == [["recent"]] * 2


def test_while_none_is_due_it_asks_nothing_of_the_server_or_for_links(home_agent, user):
    user.deliver(spam())
    home_agent.configure(digest="1d")
    asked = []

    def links_for(account):
        asked.append(account.name)
        return lambda entry: f"https://mail.example.org/{entry}"

    with home_agent.sorter() as sorter:
        for _ in range(2):
            sorter.run_pass()
            home_agent.proxy.commands.clear()
            send_if_due(sorter, links_for)
        assert (home_agent.proxy.commands, asked) == ([], ["home"])
    links = re.findall(r"https://mail.example.org/(\w+)", text_of(*digests(user)))
    assert links == ["None", str(home_agent.history()[-1]["id"])]


def test_from_cron_and_from_the_service_but_not_in_a_dry_run(trained, user):
    user.deliver(spam(subject="first jackpot"))
    trained.run()
    trained.configure(digest="1s", poll_interval="1s")
    trained.cli("run", "--once", "--dry-run")
    assert told(user) == []
    trained.cli("run", "--once")
    assert told(user) == [["first jackpot"]]
    with trained.service():
        user.deliver(spam(subject="second jackpot"))
        wait_for(lambda: len(digests(user)) > 1)
    trained.run()
    assert told(user) == [["first jackpot"], ["second jackpot"]]
    assert len(trained.history()) == 2


def assert_ignored(agent, lessons):
    agent.run(backlog=True)
    agent.clock.advance(40 * DAY)
    agent.run()
    assert not [entry for entry in agent.history() if "digest" in entry["subject"]]
    assert len([lesson for lesson in agent.lesson_log() if lesson[2] != "verdict"]) == lessons


@pytest.mark.parametrize("way", WAYS)
def test_it_is_never_sorted_or_learned_wherever_it_is_dragged(home_agent, user, way):
    digest = first_digest(home_agent)
    for folder in ("Junk", "INBOX", "Unsure", "Sent", "Archive"):
        user.drag(digest, folder, way)
        home_agent.run()
        assert (user.where(digest), home_agent.status()["unsure_waiting"]) == ([folder], 0)
    user.read(digest)
    assert_ignored(home_agent, lessons=24)


@pytest.mark.parametrize("folder", ["INBOX", "Junk"])
@pytest.mark.parametrize("read", [False, True])
def test_a_first_run_passes_over_old_digests(home_agent, user, folder, read):
    user.drag(digest := first_digest(home_agent), folder)
    if read:
        user.read(digest)
    home_agent.cli("forget", "--yes")
    assert_ignored(home_agent, lessons=25)
    assert user.where(digest) == [folder]


def test_a_server_that_rebuilds_bodies(home_agent, user):
    digest = first_digest(home_agent)
    home_agent.run()
    home_agent.proxy.quirks.append(rewriting(rb"Dragging", b"DRAGGING", "FETCH"))
    user.drag(digest, "Junk")
    assert_ignored(home_agent, lessons=24)


def test_a_server_that_stamps_what_is_appended(home_agent, user):
    def stamp(command, forward):
        if command.name != "APPEND":
            return forward(command)
        raw = RECEIVED.decode() + command.arguments.partition("\r\n")[2]
        return forward(command.changed(arguments=f"INBOX {{{len(raw)}+}}\r\n{raw}"))

    home_agent.proxy.quirks.append(stamp)
    digest = first_digest(home_agent)
    home_agent.run()
    user.drag(digest, "Junk")
    assert_ignored(home_agent, lessons=24)


def test_on_gmail(scripted, long_ago, servers, agent_for, clock):
    with GmailUser(servers(**GMAIL), clock) as user:
        agent = agent_for(user.server, user)
        agent.proxy.quirks += [announcing("X-GM-EXT-1"), user.quirk]
        digest = first_digest(agent.first_run(junk=GMAIL_SPAM))
        for label in ("INBOX", GMAIL_SPAM, ALL_MAIL):
            user.relabel(digest, label)
            user.read(digest)
            agent.run()
        assert_ignored(agent, lessons=24)


def test_a_forged_one_is_scored_and_learned_like_any_mail(home_agent, user):
    digest = first_digest(home_agent)
    home_agent.run()
    forged = user.deliver(RECEIVED + digest)
    home_agent.run()
    assert (user.where(forged), user.where(digest)) == (["Unsure"], ["INBOX"])
    user.drag(forged, "Junk")
    home_agent.run()
    assert home_agent.lessons()[key_of(forged)].label == "spam"


def test_a_refused_one_shows_as_an_error_until_a_later_try_succeeds(home_agent, user, clock):
    home_agent.proxy.on("APPEND", answer("NO [OVERQUOTA] Quota exceeded"))
    with pytest.raises(Refused, match=r"adding the digest.*OVERQUOTA"):
        first_digest(home_agent)
    second = user.deliver(spam(subject="second"))
    home_agent.run()
    assert (user.where(second), told(user)) == (["Junk"], [])
    assert "OVERQUOTA" in home_agent.cli("status", expect=1).stdout
    clock.advance(HOUR)
    home_agent.run()
    assert (told(user), home_agent.status()["state"]) == ([["second", "first"]], "sorting")


@pytest.mark.parametrize("flavour", ["dovecot", "cyrus"])
def test_a_mailbox_that_is_really_full(scripted, servers, agent_for, flavour):
    agent = agent_for(servers(flavour, quota_kb=20)).first_run()
    agent.user.deliver(spam())
    agent.run()
    with suppress(IMAPClient.Error):
        while True:
            agent.user.deliver(ham(), flags=[SEEN])
    assert "refused adding the digest" in agent.cli("digest", expect=1).stderr
    agent.user.erase(*agent.user.listing("INBOX"))
    assert "1 spam" in agent.cli("digest").stdout


def test_a_move_that_keeps_being_refused_does_not_stop_it(trained, user):
    trained.configure(digest="1d")
    user.deliver(spam(subject="stuck jackpot"))
    user.deliver(spam(subject="moved jackpot"))
    trained.proxy.on(
        "MOVE", answer("NO Not this one"), times=99, when=lambda move: move.arguments.startswith("13 ")
    )
    assert "Not this one" in trained.cli("run", "--once", expect=1).stderr
    assert told(user) == [["moved jackpot"]]
    assert "Not this one" in trained.status()["last_error"]


def test_a_server_that_hangs_up_on_each_one_is_not_tried_at_every_pass(home_agent):
    home_agent.proxy.on("APPEND", drop, times=99)
    with pytest.raises(ConnectionLost):
        first_digest(home_agent)
    with pytest.raises(ConnectionLost):
        home_agent.run()
    home_agent.run()
    assert home_agent.proxy.sent("APPEND") == []


@pytest.mark.parametrize("arrived", [False, True])
def test_where_its_fate_is_unknown_its_news_goes_into_the_next(home_agent, user, clock, arrived):
    home_agent.proxy.on("APPEND", drop, after=arrived)
    with pytest.raises(ConnectionLost):
        first_digest(home_agent)
    user.erase(*digests(user))
    user.deliver(spam(subject="second"))
    home_agent.run()
    assert told(user) == []
    clock.advance(DAY)
    home_agent.run()
    assert told(user) == [["second", "first"]]


@pytest.mark.parametrize(
    ("flavour", "cuts"),
    [
        ("dovecot", [kill_at_write]),
        pytest.param("dovecot", CUTS, marks=pytest.mark.slow),
        pytest.param("cyrus", CUTS, marks=pytest.mark.slow),
    ],
)
def test_cut_at_every_step_it_arrives_once(scripted, long_ago, private_server, agent_for, clock, cuts):
    agent = agent_for(private_server).first_run()
    agent.user.deliver(spam(subject="first"))
    agent.run()
    agent.configure(digest="30d")
    with saved(agent) as rewind:
        for cut in cuts:
            for step in itertools.count():
                was_cut = cut(agent, step)
                agent.run()
                assert told(agent.user) == [["first"]], (cut, step)
                agent.cli("digest")
                assert (told(agent.user), len(agent.history())) == ([["first"]], 1), (cut, step)
                rewind(server_too=True)
                if not was_cut:
                    assert step >= 2
                    break
