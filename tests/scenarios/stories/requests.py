"""What the user asks for without a mail client, and `mark_spam_read`."""

import time

from imapclient import SEEN

from hamkeep.api import Label
from hamkeep.app import mark, undo
from tests.support.agent import key_of
from tests.support.mail import doubtful, ham, spam
from tests.support.story import NOTHING, learns, moves


def entry_for(agent, raw):
    return [entry["id"] for entry in agent.history() if entry["key"] == key_of(raw)][-1]


def marks(agent, raw, label):
    return mark.mark(agent.account, entry_for(agent, raw), Label(label)).id


def undoes(agent, entry):
    undo.undo(agent.account, undo.propose_entry(agent.account, entry))


def undoes_since(agent, since):
    undo.undo(agent.account, undo.propose_since(agent.account, since))


def a_mark_moves_and_teaches_and_is_undone(user, agent):
    message = user.deliver(doubtful())
    yield moves(message, "Unsure")
    entry = marks(agent, message, "spam")
    yield moves(message, "Junk", "Unsure") + learns(message, "spam")
    undoes(agent, entry)
    assert key_of(message) not in agent.lessons()
    yield moves(message, "Unsure", "Junk")


def marks_from_every_folder(user, agent):
    missed, lost, binned, filed = (user.deliver(raw) for raw in (ham(), spam(), ham(), ham()))
    yield moves(lost, "Junk")
    user.read(missed)
    user.drag(binned, "Trash")
    user.drag(filed, "Archive")
    yield NOTHING
    effects = ()
    for raw, label, source, target in [
        (missed, "spam", "INBOX", "Junk"),
        (lost, "ham", "Junk", "INBOX"),
        (binned, "ham", "Trash", "INBOX"),
        (filed, "spam", "Archive", "Junk"),
    ]:
        marks(agent, raw, label)
        effects += moves(raw, target, source) + learns(raw, label)
    yield effects


def a_mark_that_agrees_with_the_folder_only_teaches(user, agent):
    filed, junked = user.deliver(ham()), user.deliver(spam())
    yield moves(junked, "Junk")
    user.drag(filed, "Archive")
    yield NOTHING
    entries = [marks(agent, filed, "ham"), marks(agent, junked, "spam")]
    yield learns(filed, "ham") + learns(junked, "spam")
    for entry in entries:
        undoes(agent, entry)
    yield NOTHING


def of_two_marks_the_later_counts(user, agent):
    message = user.deliver(doubtful())
    yield moves(message, "Unsure")
    marks(agent, message, "spam")
    marks(agent, message, "ham")
    yield moves(message, "INBOX", "Unsure") + learns(message, "ham")
    marks(agent, message, "ham")
    yield NOTHING
    marks(agent, message, "spam")
    yield moves(message, "Junk") + learns(message, "spam")


def a_drag_overrules_a_mark(user, agent):
    before, after = user.deliver(doubtful()), user.deliver(doubtful())
    yield moves(before, "Unsure") + moves(after, "Unsure")
    marks(agent, before, "spam")
    entry = marks(agent, after, "spam")
    user.drag(before, "INBOX")
    yield learns(before, "ham") + moves(after, "Junk", "Unsure") + learns(after, "spam")
    user.drag(after, "Archive")
    yield learns(after, "ham")
    undoes(agent, entry)
    yield NOTHING
    assert agent.lessons()[key_of(after)].label == "ham"


def a_mark_that_is_undone_before_the_pass_does_nothing(user, agent):
    message = user.deliver(doubtful())
    yield moves(message, "Unsure")
    sorting = entry_for(agent, message)
    undoes(agent, marks(agent, message, "spam"))
    yield NOTHING
    marks(agent, message, "spam")
    undoes(agent, sorting)
    yield moves(message, "INBOX", "Unsure")
    assert all(entry["undone"] for entry in agent.history())


def marks_undone_in_any_order_take_it_all_the_way_back(user, agent):
    messages = [user.deliver(doubtful()) for _ in range(2)]
    yield sum((moves(raw, "Unsure") for raw in messages), ())
    first = [marks(agent, raw, "ham") for raw in messages]
    yield sum((moves(raw, "INBOX", "Unsure") + learns(raw, "ham") for raw in messages), ())
    second = [marks(agent, raw, "spam") for raw in messages]
    yield sum((moves(raw, "Junk") + learns(raw, "spam") for raw in messages), ())
    for entry in (first[0], second[0], second[1], first[1]):
        undoes(agent, entry)
    yield sum((moves(raw, "Unsure", "Junk") for raw in messages), ())


def undoing_a_period_takes_back_the_verdict_and_the_marks_after_it(user, agent):
    since, lessons = time.time(), agent.lessons()
    answered, rescued, confirmed = (user.deliver(raw) for raw in (doubtful(), spam(), spam()))
    yield moves(answered, "Unsure") + moves(rescued, "Junk") + moves(confirmed, "Junk")
    marks(agent, answered, "spam")
    marks(agent, rescued, "ham")
    marks(agent, confirmed, "spam")
    yield (
        moves(answered, "Junk", "Unsure")
        + moves(rescued, "INBOX", "Junk")
        + learns(answered, "spam")
        + learns(rescued, "ham")
        + learns(confirmed, "spam")
    )
    undoes_since(agent, since)
    yield moves(answered, "INBOX", "Junk") + moves(confirmed, "INBOX", "Junk")
    assert agent.lessons() == lessons


def spam_is_marked_read_until_that_is_undone(user, agent):
    agent.configure(mark_spam_read=True)
    message = user.deliver(spam())
    yield moves(message, "Junk", seen=True)
    agent.configure(mark_spam_read=False)
    undoes(agent, entry_for(agent, message))
    yield moves(message, "INBOX", "Junk", seen=False)


def only_what_hamkeep_moves_to_spam_is_marked_read(user, agent):
    agent.configure(mark_spam_read=True)
    unsure, dragged, twice = user.deliver(doubtful()), user.deliver(ham()), user.deliver(spam())
    user.deliver(twice)
    user.deliver(ham(), "Junk")
    yield moves(unsure, "Unsure") + moves(twice, "Junk", seen=True) * 2
    user.drag(dragged, "Junk")
    yield learns(dragged, "spam")


def undo_leaves_read_what_the_user_had_read(user, agent):
    agent.configure(mark_spam_read=True)
    read, unread = user.deliver(ham()), user.deliver(ham())
    yield NOTHING
    user.flag(read, SEEN)
    entries = [marks(agent, read, "spam"), marks(agent, unread, "spam")]
    yield (
        moves(read, "Junk") + moves(unread, "Junk", seen=True) + learns(read, "spam") + learns(unread, "spam")
    )
    for entry in entries:
        undoes(agent, entry)
    yield moves(read, "INBOX", "Junk") + moves(unread, "INBOX", "Junk", seen=False)
