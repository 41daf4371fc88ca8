"""The user's word on one message, given without a mail client."""

import time
from dataclasses import replace

from hamkeep.api import Label
from hamkeep.app.access import no_such_entry, writing
from hamkeep.config import Account
from hamkeep.errors import HamkeepError
from hamkeep.sorting.plan import resting_copy
from hamkeep.store.records import Entry, Event, NewLesson
from hamkeep.store.state import State
from hamkeep.terms import Source, Verdict


def mark(account: Account, entry_id: int, label: Label) -> Entry:
    """As dragging that entry's message. The next pass moves and learns it: see `app.passes`."""
    with writing(account) as state, state.database.transaction():
        entry = state.history.get(entry_id)
        if entry is None:
            raise no_such_entry(entry_id)
        if entry.key is None:
            raise HamkeepError(f"entry {entry_id} is not about a message that hamkeep has read")
        return mark_message(state, entry.key, entry.sender, entry.subject, label)


def mark_message(state: State, key: bytes, sender: str, subject: str, label: Label) -> Entry:
    """One that has left the server can still be relabelled, if it is a lesson."""
    message, now = state.messages.with_key(key), time.time()
    copy = resting_copy(message) if message else None
    entry = Entry(now, Event.MARKED, copy.folder if copy else "", key, sender, subject, Verdict(label))
    if not copy:
        if (extract := next(state.lessons.extracts([key]))) is None:
            raise HamkeepError(
                "that message is no longer on the server, so there is nothing to move or learn"
            )
        numbers = state.lessons.append([NewLesson(key, label, Source.USER, now, extract)])
        entry = replace(entry, lesson=numbers[0] if numbers else None)
    number = state.history.add(entry)
    if message and copy:
        if message.wish and message.wish.id and message.wish.event == Event.MARKED:
            state.history.amend(message.wish.id, undone=True)  # the latest word wins
        state.messages.wish(message.id, number)
    return replace(entry, id=number)
