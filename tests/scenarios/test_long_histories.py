"""Histories of several steps, in which one mishap must not turn into a wrong move or lesson later."""

import os
from contextlib import suppress

import pytest
from imapclient import ANSWERED, FLAGGED, SEEN

from hamkeep.errors import HamkeepError
from hamkeep.sorting.observe import changes
from hamkeep.terms import Role
from tests.support import providers
from tests.support.agent import key_of
from tests.support.clock import DAY
from tests.support.mail import ham, spam
from tests.support.proxy import answer, drop

pytestmark = pytest.mark.usefixtures("long_ago", "scripted")
without_move = pytest.mark.parametrize("server", ["dovecot-no-move"], indirect=True)

RESCUE = [("ham", "user")]


def attempt(agent):
    with suppress(HamkeepError):
        agent.run()


def run_for_days(agent, days):
    for _ in range(days):
        attempt(agent)
        agent.clock.advance(DAY)
    attempt(agent)


def taught(agent, raw):
    return [(label, source) for key, label, source in agent.lesson_log() if key == key_of(raw)]


def run_while_fetches_fail(agent, folder=""):
    def is_download(command):
        return "BODY" in command.arguments and folder in command.folder

    quirk = agent.proxy.on("FETCH", answer("NO [UNAVAILABLE] try later"), times=1000, when=is_download)
    attempt(agent)
    agent.proxy.quirks.remove(quirk)


@pytest.mark.parametrize("way", ["move", "copy"])
def test_a_rescue_of_mail_that_was_seen_but_not_yet_planned(trained, user, way):
    good = user.deliver(spam(), "Junk")
    trained.run(judging=False)
    user.drag(good, "INBOX", way)
    trained.run()
    assert (user.where(good), taught(trained, good)) == (["INBOX"], RESCUE)


def test_a_rescue_of_mail_that_was_junked_during_a_move(trained, user):
    user.deliver(spam())
    good = spam()
    trained.proxy.on("MOVE", lambda _: user.deliver(good, "Junk") and None)
    trained.run()
    user.drag(good, "INBOX")
    trained.run()
    assert (user.where(good), taught(trained, good)[-1:]) == (["INBOX"], RESCUE)


def test_a_rescue_by_copy_that_was_over_before_the_first_sight(trained, user):
    good = user.deliver(spam(), "Junk")
    user.copy(good, "INBOX")
    user.flag(good, b"\\Deleted", folder="Junk")
    trained.run()
    assert (user.where(good), taught(trained, good)) == (["INBOX"], RESCUE)


@without_move
def test_an_original_that_was_answered_after_a_cut_is_the_one_that_stays(trained, user):
    message = user.deliver(spam())
    trained.proxy.on("COPY", drop, after=True)
    attempt(trained)
    user.flag(message, SEEN, FLAGGED, ANSWERED, folder="INBOX")
    run_for_days(trained, 2)
    assert [(copy.folder, FLAGGED in copy.flags) for copy in user.copies(message)] == [("INBOX", True)]
    assert taught(trained, message) == []


def test_moves_that_are_stuck_over_quota_hold_up_no_other(agent_for, servers):
    agent = agent_for(servers("dovecot-no-move", quota_kb=200)).first_run()
    large = [agent.user.deliver(spam(body="jackpot\r\n" * 3500)) for _ in range(6)]
    attempt(agent)
    small = agent.user.deliver(spam())
    attempt(agent)
    assert [agent.user.where(raw) for raw in (small, large[0])] == [["Junk"], ["INBOX"]]


@without_move
def test_a_copy_that_cannot_be_fetched_at_first_is_still_hamkeeps_own(trained, user):
    message = user.deliver(spam())
    run_while_fetches_fail(trained, "Junk")
    run_for_days(trained, 2)
    assert (user.where(message), taught(trained, message)) == (["Junk"], [])


def test_a_move_that_acts_but_says_no_is_still_hamkeeps_own(trained, user):
    message = user.deliver(spam())
    trained.proxy.on("MOVE", answer("NO [SERVERBUG] Internal error"), after=True)
    run_for_days(trained, 1)
    assert (user.where(message), taught(trained, message)) == (["Junk"], [])


def test_a_move_that_shows_late_is_still_hamkeeps_own(trained, user):
    message, statuses = user.deliver(spam()), []

    def lagging(command, forward):
        replies = forward(command)
        if command.name == "STATUS" and "Junk" in command.arguments:
            statuses.append(replies[0])
            return [statuses[0], *replies[1:]]
        return replies

    trained.proxy.quirks.append(lagging)
    trained.run()
    trained.proxy.quirks.remove(lagging)
    trained.run()
    assert (user.where(message), taught(trained, message)) == (["Junk"], [])


def test_a_twin_that_is_read_before_it_can_be_moved_teaches_nothing(trained, user):
    message = user.deliver(user.deliver(spam()))
    trained.proxy.on(
        "MOVE", answer("NO busy"), times=9, when=lambda _: len(user.copies(message, "INBOX")) == 1
    )
    attempt(trained)
    user.flag(message, SEEN, folder="INBOX")
    run_for_days(trained, 2)
    assert (user.where(message), taught(trained, message)) == (["INBOX", "Junk"], [])


def test_the_first_run_makes_up_for_failed_fetches(agent, user):
    user.seed()
    run_while_fetches_fail(agent, "Junk")
    agent.run()
    assert agent.status()["learned"] == {"ham": 12, "spam": 12}


def test_mail_stays_new_through_downtime_and_failed_fetches(trained, user, clock):
    bad, good = user.deliver(spam()), user.deliver(ham(), "Junk")
    clock.advance(3 * DAY)
    run_while_fetches_fail(trained)
    trained.run()
    assert (user.where(bad), taught(trained, good)) == (["Junk"], [])


def test_on_gmail_a_failed_fetch_in_the_inbox_is_not_archiving(agent_for, servers, clock):
    server = servers("dovecot", **providers.GMAIL)
    user = providers.GmailUser(server, clock)
    agent = agent_for(server, user)
    agent.proxy.quirks += [providers.announcing("X-GM-EXT-1"), user.quirk]
    agent.first_run(junk=providers.GMAIL_SPAM)
    message = user.deliver(spam())
    run_while_fetches_fail(agent, "INBOX")
    agent.run()
    assert user.where(message) == [providers.GMAIL_SPAM]


def test_correcting_a_folders_role_corrects_what_it_taught(agent, user):
    user.create("Caught")
    user.seed(spam=0)
    for _ in range(12):
        user.deliver(spam(), "Caught", flags=[SEEN], age=9 * DAY)
    agent.run()
    assert agent.status()["learned"] == {"ham": 24, "spam": 0}
    agent.configure(folders={"spam": "Caught"})
    agent.run()
    assert agent.status()["learned"] == {"ham": 12, "spam": 12}


def test_renumbering_makes_no_copy_the_newer_one(trained, user):
    message = user.deliver(ham())
    trained.run()
    user.copy(message, "Junk")
    run_for_days(trained, 2)
    user.renumber()
    trained.run()
    user.delete(message, "Junk")
    trained.run()
    assert taught(trained, message) == [("spam", "user")]


def test_a_restore_from_backup_is_no_rescue(trained, user):
    message = user.deliver(spam())
    with user.away():
        user.server.save()
    trained.run()
    assert user.where(message) == ["Junk"]
    with user.away():
        user.server.restore()
    trained.run()
    assert (user.where(message), taught(trained, message)) == (["INBOX"], [])


def test_a_restore_that_resets_dates_does_not_make_old_mail_new(agent, user, clock, monkeypatch):
    monkeypatch.setitem(changes.NEWEST, Role.INBOX, 12)
    old = user.deliver(spam(), age=300 * DAY)
    agent.first_run()
    run_for_days(agent, 2)
    with user.away():
        maildir = user.server.directory / "mail" / user.name / "mail"
        for index in set(maildir.glob("dovecot*")) - set(maildir.glob("dovecot-uidvalidity*")):
            index.unlink()
        for file in [*maildir.glob("cur/*"), *maildir.glob("new/*")]:
            os.utime(file, (clock(), clock()))
    agent.run()
    new = user.deliver(spam())
    agent.run()
    assert (user.where(old), user.where(new)) == (["INBOX"], ["Junk"])


def test_undo_leaves_what_the_user_has_filed_under_spam(trained, user):
    user.create("Junk/Phishing")
    message = user.deliver(spam())
    trained.run()
    user.drag(message, "Junk/Phishing")
    trained.cli("undo", trained.history()[-1]["id"], "--yes")
    assert user.where(message) == ["Junk/Phishing"]


def test_a_rescue_outlives_a_move_to_another_machine(trained, user, agent_for, tmp_path):
    message = user.deliver(spam())
    trained.run()
    user.drag(message, "INBOX")
    trained.run()
    trained.cli("export", tmp_path / "lessons.gz")
    other = agent_for(user.server, user)
    other.cli("import", tmp_path / "lessons.gz")
    other.run(backlog=True)
    assert user.where(message) == ["INBOX"]
