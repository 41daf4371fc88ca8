"""What looks like the user's act and is not, and the reverse. Each story begins after a first run."""

from imapclient import SEEN

from tests.support.clock import DAY, HOUR
from tests.support.mail import doubtful, ham, spam
from tests.support.story import NOTHING, learns, moves


def a_rescue_before_the_first_sight_is_final(user, agent):
    rescued = user.deliver(spam(), "Junk")
    user.drag(rescued, "INBOX", source="Junk")
    yield NOTHING
    new = user.deliver(spam())
    yield moves(new, "Junk")


def a_rescue_is_told_from_the_deliveries_around_it_by_its_date(user, agent):
    rescued = user.deliver(spam(), "Junk", age=600)
    before = user.deliver(spam())
    user.drag(rescued, "INBOX", source="Junk")
    yield moves(before, "Junk")


def spam_that_is_deleted_before_the_first_sight_holds_nothing_back(user, agent):
    user.drag(user.deliver(spam(), "Junk"), "Trash", source="Junk")
    new = user.deliver(spam())
    yield moves(new, "Junk")
    user.delete(user.deliver(spam(), "Junk"), "Junk")
    yield NOTHING
    later = user.deliver(spam())
    yield moves(later, "Junk")


def mail_that_comes_back_from_a_snooze_stays(user, agent):
    user.create("Snoozed", "Later")
    agent.configure(folders={"ignored": ["Later"]})
    yield NOTHING
    snoozed, put_off = user.deliver(spam()), user.deliver(spam(), "Later")
    user.drag(snoozed, "Snoozed", source="INBOX")
    yield NOTHING
    user.drag(snoozed, "INBOX", source="Snoozed")
    user.drag(put_off, "INBOX", source="Later")
    yield NOTHING
    new = user.deliver(spam())
    yield moves(new, "Junk")


def old_mail_that_a_client_uploads_with_todays_date_stays(user, agent):
    def stamped(year):
        return f"from mx.offers.example by mail.example.org; Mon, 7 Jan {year} 10:00:00 +0000"

    user.deliver(spam(received=stamped(2013), x_tuid="u5Tg0rGk1cAb"))
    user.deliver(spam(received=None, x_tuid="u5Tg0rGk1cAc"))
    forged = user.deliver(spam(received=stamped(2100), x_tuid="u5Tg0rGk1cAd"))
    yield moves(forged, "Junk")


def a_second_delivery_is_no_rescue(user, agent):
    stays, emptied, binned = messages = agent.old_spam[:3]
    for raw in messages:
        user.deliver(raw)
    yield NOTHING
    user.drag(binned, "Trash", source="Junk")
    user.delete(emptied, "Junk")
    user.delete(agent.old_spam[3], "Junk")
    yield NOTHING
    user.clock.advance(2 * DAY)
    yield NOTHING
    user.delete(stays, "Junk")
    yield NOTHING


def a_second_delivery_of_deleted_mail_teaches_nothing(user, agent):
    purged, binned, good = *agent.old_spam[:2], agent.old_ham[0]
    user.delete(purged, "Junk")
    user.drag(binned, "Trash", source="Junk")
    user.drag(good, "Trash", source="INBOX")
    yield NOTHING
    user.clock.advance(2 * HOUR)
    user.deliver(purged)
    user.deliver(binned)
    user.deliver(good, "Junk")
    user.deliver(agent.old_ham[1], "Junk")
    yield NOTHING
    user.clock.advance(2 * DAY)
    yield NOTHING


def spam_that_comes_back_from_trash_is_rescued(user, agent):
    judged, found, good = user.deliver(spam()), agent.old_spam[0], agent.old_ham[0]
    yield moves(judged, "Junk")
    for raw in (judged, found, good):
        user.drag(raw, "Trash")
    yield NOTHING
    for raw in (judged, found, good):
        user.drag(raw, "INBOX", source="Trash")
    yield learns(judged, "ham") + learns(found, "ham")


def old_mail_that_is_imported_into_spam_is_no_drag(user, agent):
    junk = user.deliver(spam(), "Junk", age=300 * DAY)
    user.deliver(ham(), "Junk", age=300 * DAY)
    yield learns(junk, "spam", inferred=True)


def no_weak_lesson_goes_against_a_keyword(user, agent):
    user.deliver(spam(), "Junk", flags=["$NotJunk"])
    user.deliver(spam(), "Junk", flags=["NonJunk"])
    plain, flagged_later = user.deliver(doubtful(), flags=[SEEN]), user.deliver(doubtful(), flags=[SEEN])
    automatic = user.deliver(spam(), flags=["NonJunk"])  # a client's own filter sets it
    yield moves(automatic, "Junk")
    user.flag(flagged_later, "$Junk", folder="INBOX")
    user.clock.advance(8 * DAY)
    yield learns(plain, "ham", inferred=True)


def what_the_provider_junks_is_returned_if_allowed_and_never_learned(user, agent):
    agent.configure(filter={**agent.settings["filter"], "allow": ["ann@offers.example"]})
    user.deliver(ham(to="pat@offers.example"), "Sent", flags=[SEEN])
    vouching = b"Authentication-Results: mail.example.org; dmarc=pass header.from=offers.example\r\n"
    allowed = user.deliver(spam(sender="ann@offers.example"), "Junk")
    user.deliver(vouching + spam(sender="pat@offers.example"), "Junk")
    yield moves(allowed, "INBOX", "Junk")
    assert [entry["sender"] for entry in agent.history() if entry["event"] == "may_be_good"] == [
        "pat@offers.example"
    ]
    user.drag(allowed, "Junk", source="INBOX")
    dragged_unseen = user.deliver(spam(sender="ann@offers.example"))
    user.drag(dragged_unseen, "Junk", source="INBOX")
    yield learns(allowed, "spam")
