"""A folder is renamed or renumbered just as mail arrives in it, or is on its way."""

import os
from contextlib import suppress
from email.utils import formatdate

import pytest

from hamkeep.errors import HamkeepError
from hamkeep.sorting.observe import changes
from hamkeep.terms import Role
from tests.scenarios.stories.requests import marks
from tests.support.clock import DAY
from tests.support.cuts import kill_at_write, kill_in_mid_pipeline
from tests.support.mail import doubtful, spam
from tests.support.proxy import drop

pytestmark = pytest.mark.usefixtures("long_ago", "scripted")
without_move = pytest.mark.parametrize("server", ["dovecot-no-move", "cyrus-no-move"], indirect=True)


def delivered_at(moment):
    return spam(received=f"from mx.offers.example by mail.example.org; {formatdate(moment)}")


@pytest.fixture
def unread_and_unknown(agent, user, monkeypatch):
    """Old spam in an inbox so large that the first run does not read it all."""
    monkeypatch.setitem(changes.NEWEST, Role.INBOX, 12)
    old = user.deliver(delivered_at(user.clock() - 300 * DAY), age=300 * DAY)
    agent.first_run()
    user.clock.advance(60)
    return old


@pytest.mark.parametrize("most_read", [10_000, 12])
def test_spam_is_sorted_as_a_large_inbox_is_renumbered(
    agent, user, unread_and_unknown, monkeypatch, most_read
):
    monkeypatch.setattr(changes, "_MOST_ARRIVALS", most_read)
    new, log = user.deliver(spam()), agent.lesson_log()
    user.renumber()
    agent.run(judging=False)  # what it finds out must last until a pass that sorts
    agent.run()
    assert (user.where(new), user.where(unread_and_unknown)) == (["Junk"], ["INBOX"])
    assert agent.lesson_log() == log


def test_new_spam_is_told_from_old_though_a_restore_has_reset_all_dates(agent, user, unread_and_unknown):
    new = user.deliver(delivered_at(user.clock()))
    with user.away():
        maildir = user.server.directory / "mail" / user.name / "mail"
        for index in set(maildir.glob("dovecot*")) - set(maildir.glob("dovecot-uidvalidity*")):
            index.unlink()
        for file in [*maildir.glob("cur/*"), *maildir.glob("new/*")]:
            os.utime(file, (user.clock(), user.clock()))
    agent.run()
    assert (user.where(new), user.where(unread_and_unknown)) == (["Junk"], ["INBOX"])


@without_move
@pytest.mark.parametrize("name", ["Spam", "Old stuff"])
@pytest.mark.parametrize(("cut", "step"), [(kill_in_mid_pipeline, 0), (kill_at_write, 3), (kill_at_write, 8)])
def test_spam_is_renamed_while_a_batch_is_in_both_folders(trained, user, name, cut, step):
    batch, log = [user.deliver(spam()) for _ in range(4)], trained.lesson_log()
    assert cut(trained, step)
    copied = [message for message in batch if user.copies(message, "Junk")]
    assert copied
    user.rename("Junk", name)
    trained.run()
    trained.run()
    places = [user.where(message) for message in batch]
    assert places[: len(copied)] == [[name]] * len(copied)
    # Cyrus keeps the folder's special use under its new name, and Dovecot makes Junk anew.
    assert all(place in (["Junk"], [name]) for place in places[len(copied) :])
    assert trained.lesson_log() == log


@without_move
@pytest.mark.parametrize("copied", [True, False])
@pytest.mark.parametrize("renamed", [["Unsure"], ["Unsure", "Junk"]])
def test_the_folder_that_a_message_is_leaving_is_renamed(trained, user, renamed, copied):
    message = user.deliver(doubtful())
    trained.run()
    marks(trained, message, "spam")
    trained.proxy.on("COPY", drop, after=copied)
    with suppress(HamkeepError):
        trained.run()
    for folder in renamed:
        user.rename(folder, {"Unsure": "Later on", "Junk": "Spam"}[folder])
    trained.run()
    trained.run()
    assert user.where(message) == ["Later on" if not copied else "Spam" if "Junk" in renamed else "Junk"]


@without_move
def test_a_copy_that_the_user_makes_in_a_new_folder_is_not_taken_for_hamkeeps(trained, user):
    message = user.deliver(spam())
    trained.proxy.on("COPY", drop)
    with suppress(HamkeepError):
        trained.run()
    user.create("Keep")
    user.copy(message, "Keep")
    trained.run()
    assert user.where(message) == ["INBOX", "Keep"]
