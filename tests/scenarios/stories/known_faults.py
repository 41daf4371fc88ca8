"""Faults that users of other filters have met. Each story begins after a first run."""

from imapclient import DELETED, SEEN

from tests.support.clock import DAY, HOUR
from tests.support.mail import doubtful, ham, spam
from tests.support.story import NOTHING, learns, moves


def mail_that_another_client_flagged_as_deleted_survives(user, agent):
    user.flag(agent.old_ham[0], DELETED, folder="INBOX")
    user.flag(agent.old_spam[0], DELETED, folder="Junk")
    junk = user.deliver(spam())
    yield moves(junk, "Junk")


def emptying_spam_teaches_no_ham(user, agent):
    user.create("Deleted Items")
    user.drag(agent.old_spam[0], "Deleted Items", source="Junk")
    yield NOTHING
    user.erase(*user.listing("Junk"))
    yield NOTHING


def spam_filed_in_a_new_subfolder_is_one_ham(user, agent):
    user.create("Archive/2026")
    user.drag(agent.old_spam[0], "Archive/2026", source="Junk")
    yield learns(agent.old_spam[0], "ham")


def the_same_message_id_in_sent_is_no_move(user, agent):
    junk = user.deliver(spam(message_id="<same@example.org>"))
    user.deliver(ham(message_id="<same@example.org>"))
    user.deliver(ham(message_id="<same@example.org>", received=None), "Sent", flags=[SEEN])
    yield moves(junk, "Junk")


def mail_without_a_message_id_is_told_apart(user, agent):
    alike = {"message_id": None, "received": None, "sender": "a@offers.example", "subject": "hello"}
    first = user.deliver(spam(**alike), "Archive")
    yield NOTHING
    user.delete(first, "Archive")
    second = user.deliver(spam(**alike), "Junk")
    yield learns(second, "spam", inferred=True)


def spam_delivered_twice_is_moved_twice_and_teaches_nothing(user, agent):
    junk = user.deliver(spam())
    user.deliver(junk)
    yield moves(junk, "Junk") + moves(junk, "Junk")
    user.clock.advance(2 * DAY)
    yield NOTHING


def a_deleted_target_folder_is_made_again(user, agent):
    user.remove("Unsure")
    unsure = user.deliver(doubtful())
    yield moves(unsure, "Unsure")


def odd_folder_names_work(user, agent):
    names = ["R&D", "2024", "Tom's (old)", "Проекты"]
    user.create(*names, "Indésirables", "Junk Email")
    for message, name in zip(agent.old_spam, names, strict=False):
        user.drag(message, name, source="Junk")
    user.drag(agent.old_ham[0], "Indésirables", source="INBOX")
    user.drag(agent.old_ham[1], "Junk Email", source="INBOX")
    rescues = sum((learns(message, "ham") for message in agent.old_spam[: len(names)]), NOTHING)
    yield rescues + learns(agent.old_ham[0], "spam") + learns(agent.old_ham[1], "spam")


def a_clock_that_is_set_back_loses_no_lesson(user, agent):
    junk, kept = user.deliver(spam()), user.deliver(ham(), "Archive")
    yield moves(junk, "Junk")
    user.clock.advance(-HOUR)
    user.drag(junk, "INBOX", source="Junk")
    user.drag(kept, "Junk", source="Archive")
    yield learns(junk, "ham") + learns(kept, "spam")
