"""The table of moves, row by row. Each story begins after a first run."""

from imapclient import ANSWERED, DELETED, FLAGGED, SEEN

from tests.support.clock import DAY, HOUR
from tests.support.mail import doubtful, ham, spam
from tests.support.story import NOTHING, learns, may_learn, moves, retracts
from tests.support.user import WAYS


def new_mail_is_sorted(user, agent):
    junk = user.deliver(spam(), flags=["$Label1"], age=HOUR)
    unsure = user.deliver(doubtful())
    user.deliver(ham())
    yield moves(junk, "Junk") + moves(unsure, "Unsure")


def many_moves_are_in_flight_together(user, agent):
    first, unsure, _, second, third = (user.deliver(make()) for make in (spam, doubtful, ham, spam, spam))
    yield moves(unsure, "Unsure") + sum((moves(junk, "Junk") for junk in (first, second, third)), NOTHING)


def mail_that_the_user_has_touched_is_left(user, agent):
    for flag in (SEEN, FLAGGED, ANSWERED, DELETED):
        user.deliver(spam(), flags=[flag])
    yield NOTHING


def newness_goes_by_arrival_and_not_by_the_date_header(user, agent):
    user.deliver(ham())
    yield NOTHING
    user.deliver(spam(date="Fri, 1 Jan 2100 00:00:00 +0000"), age=DAY + HOUR)
    backdated = user.deliver(spam(date="Fri, 1 Jan 1999 00:00:00 +0000"), age=DAY - HOUR)
    yield moves(backdated, "Junk")


def mail_that_came_while_the_agent_was_off_is_new(user, agent):
    junk = user.deliver(spam())
    user.clock.advance(5 * DAY)
    yield moves(junk, "Junk")


def restored_and_unarchived_mail_is_left(user, agent):
    restored, unarchived = user.deliver(spam(), "Trash"), user.deliver(spam(), "Archive")
    yield NOTHING
    user.drag(restored, "INBOX")
    user.drag(unarchived, "INBOX", "append-then-delete")
    yield NOTHING


def every_inbox_is_sorted(user, agent):
    user.create("Shopping")
    agent.configure(folders={"inbox": ["Shopping"]})
    yield NOTHING
    junk, other = user.deliver(spam(), "Shopping"), user.deliver(spam())
    yield moves(junk, "Junk", "Shopping") + moves(other, "Junk")


def a_drag_to_spam_teaches_spam(user, agent):
    from_inbox = [user.deliver(ham()) for _ in WAYS]
    from_kept, from_unsure = user.deliver(ham(), "Archive"), user.deliver(doubtful())
    yield moves(from_unsure, "Unsure")
    for message, way in zip(from_inbox, WAYS, strict=True):
        user.drag(message, "Junk", way, source="INBOX")
    user.drag(from_kept, "Junk", source="Archive")
    user.drag(from_unsure, "Junk", source="Unsure")
    yield sum((learns(message, "spam") for message in [*from_inbox, from_kept, from_unsure]), NOTHING)


def a_rescue_from_spam_teaches_ham_and_is_final(user, agent):
    messages = [user.deliver(spam()) for _ in WAYS]
    yield sum((moves(message, "Junk") for message in messages), NOTHING)
    for message, way in zip(messages, WAYS, strict=True):
        user.drag(message, "INBOX", way, source="Junk")
    yield sum((learns(message, "ham") for message in messages), NOTHING)


def a_rescue_from_unsure_teaches_ham(user, agent):
    to_inbox, to_kept = user.deliver(doubtful()), user.deliver(doubtful())
    yield moves(to_inbox, "Unsure") + moves(to_kept, "Unsure")
    user.drag(to_inbox, "INBOX")
    user.drag(to_kept, "Archive", "copy")
    yield learns(to_inbox, "ham") + learns(to_kept, "ham")


def a_slow_drag_teaches_once(user, agent):
    """The agent looks between the client's commands."""
    messages = by_copy, appended_first, deleted_first = agent.old_spam[:3]
    drags = [
        user.drag_in_steps(raw, "INBOX", way, "Junk") for raw, way in zip(messages, WAYS[1:], strict=True)
    ]

    def go_on():
        for drag in drags:
            next(drag, None)

    go_on()
    yield NOTHING
    go_on()
    yield learns(by_copy, "ham") + learns(appended_first, "ham") + learns(deleted_first, "ham")
    go_on()
    yield NOTHING


def the_agents_own_verdict_is_at_most_a_weak_lesson(user, agent):
    junk, unsure = user.deliver(spam()), user.deliver(doubtful())
    yield moves(junk, "Junk") + moves(unsure, "Unsure")
    user.clock.advance(7 * DAY - HOUR)
    yield NOTHING
    user.clock.advance(2 * HOUR)
    yield may_learn(junk, "spam")


def mail_first_seen_in_spam_is_a_weak_lesson(user, agent):
    user.create("Junk/Old")
    yield NOTHING
    junk, filed = user.deliver(spam(), "Junk"), user.deliver(spam(), "Junk/Old")
    yield learns(junk, "spam", inferred=True) + learns(filed, "spam", inferred=True)


def other_mail_first_seen_in_spam_waits_for_the_user(user, agent):
    good = user.deliver(ham(), "Junk")
    user.deliver(doubtful(), "Junk")
    yield NOTHING
    user.clock.advance(10 * DAY)
    yield NOTHING
    user.drag(good, "INBOX")
    yield learns(good, "ham")


def read_mail_that_is_kept_becomes_a_weak_lesson(user, agent):
    in_inbox = user.deliver(doubtful(), flags=[SEEN])
    read_later = user.deliver(doubtful(), "Archive")
    user.deliver(doubtful(), "Archive")
    user.deliver(doubtful(), "Trash", flags=[SEEN])
    user.deliver(doubtful(), "Sent", flags=[SEEN])
    user.deliver(doubtful(), "Drafts", flags=[SEEN])
    yield NOTHING
    user.read(read_later)
    user.clock.advance(7 * DAY - HOUR)
    yield NOTHING
    user.clock.advance(2 * HOUR)
    yield learns(in_inbox, "ham", inferred=True) + learns(read_later, "ham", inferred=True)


def deleting_teaches_nothing_and_earlier_lessons_stand(user, agent):
    unsure = user.deliver(doubtful())
    yield moves(unsure, "Unsure")
    user.drag(unsure, "Trash")
    user.drag(agent.old_ham[0], "Trash")
    user.drag(agent.old_spam[0], "Trash", "copy")
    user.delete(agent.old_ham[1], "INBOX")
    user.delete(agent.old_spam[1], "Junk")
    yield NOTHING
    user.clock.advance(8 * DAY)
    yield NOTHING


def a_drag_to_unsure_retracts(user, agent):
    good, junk = agent.old_ham[0], agent.old_spam[0]
    user.drag(good, "Unsure")
    user.drag(junk, "Unsure", "append-then-delete")
    yield retracts(good) + retracts(junk)


def a_new_label_replaces_the_old(user, agent):
    message = agent.old_ham[0]
    user.drag(message, "Junk")
    yield learns(message, "spam")
    assert len(agent.lessons()) == len(agent.old_ham + agent.old_spam)


def a_copy_left_in_both_roles_waits_a_day_and_then_the_newer_decides(user, agent):
    good, junk = agent.old_ham[0], agent.old_spam[0]
    user.copy(good, "Junk")
    user.copy(junk, "Archive")
    yield NOTHING
    user.clock.advance(DAY - HOUR)
    yield NOTHING
    user.clock.advance(2 * HOUR)
    yield learns(good, "spam") + learns(junk, "ham")


def a_copy_that_is_taken_back_teaches_nothing(user, agent):
    good = agent.old_ham[0]
    user.copy(good, "Junk")
    yield NOTHING
    user.delete(good, "Junk")
    user.clock.advance(2 * DAY)
    yield NOTHING


def inbox_plus_kept_is_inbox(user, agent):
    junk = user.deliver(spam())
    user.copy(junk, "Archive")
    user.copy(agent.old_ham[0], "Archive")
    yield moves(junk, "Junk")
    user.clock.advance(2 * DAY)
    yield NOTHING


def a_renamed_folder_teaches_and_moves_nothing(user, agent):
    user.create("Projects", "Junk/Old")
    unsure = user.deliver(doubtful())
    yield moves(unsure, "Unsure")
    user.drag(agent.old_ham[0], "Projects", source="INBOX")
    user.drag(agent.old_spam[0], "Junk/Old", source="Junk")
    yield NOTHING
    user.rename("Projects", "Junk/Projects")
    user.rename("Junk/Old", "Curiosities")
    user.rename("Unsure", "Later")
    yield NOTHING
    assert "Unsure" in user.folders(subscribed=True)


def renumbering_teaches_and_moves_nothing(user, agent):
    rescued, junk = user.deliver(spam()), user.deliver(spam())
    yield moves(rescued, "Junk") + moves(junk, "Junk")
    user.drag(rescued, "INBOX", source="Junk")
    yield learns(rescued, "ham")
    user.renumber()
    new = user.deliver(spam())
    yield moves(new, "Junk")
    user.drag(junk, "Archive", source="Junk")
    yield learns(junk, "ham")
