"""Labelling one message without a mail client."""

import time
from dataclasses import replace

from hamkeep.api import Label
from hamkeep.app.access import no_such_entry, reading, writing
from hamkeep.app.outcomes import Outcome, outcomes
from hamkeep.app.passes import attempt, own_passes
from hamkeep.config import Account
from hamkeep.errors import HamkeepError
from hamkeep.imap.errors import Refused
from hamkeep.imap.listing import is_the_inbox
from hamkeep.printable import printable
from hamkeep.sorting.plan import resting_copy
from hamkeep.store.records import Entry, Event, Message, NewLesson
from hamkeep.store.state import AccountState
from hamkeep.terms import Progress, Source, Verdict, no_progress


def mark_and_wait(
    account: Account, entry_id: int, label: Label, progress: Progress = no_progress
) -> tuple[Outcome, HamkeepError | None]:
    """For a command. The mark is saved even if the server fails, and that failure is returned too."""
    with reading(account) as state:
        _about_a_message(state, entry_id)
    with own_passes(account, progress) as make_pass:
        trouble = attempt(make_pass)  # a drag from before the mark must not seem to come after it
        entry = mark(account, entry_id, label)
        if trouble is None or isinstance(trouble, Refused):
            trouble = attempt(make_pass)
    assert entry.id
    return outcomes(account, [entry.id])[0], trouble


def mark(account: Account, entry_id: int, label: Label) -> Entry:
    """As dragging that entry's message. The next pass moves and learns it: see `app.passes`."""
    with writing(account) as state, state.database.transaction():
        entry = _about_a_message(state, entry_id)
        assert entry.key
        return mark_message(state, entry.key, entry.sender, entry.subject, label)


def file_in(account: Account, entry_id: int, folder: str) -> Entry:
    """As dragging that entry's message to a folder that is filed into, or to the inbox."""
    with writing(account) as state, state.database.transaction():
        entry = _about_a_message(state, entry_id)
        assert entry.key
        allowed = (name for name, one in state.folders.all().items() if one.filed_into or is_the_inbox(name))
        if not account.file_into or folder not in allowed:
            raise HamkeepError(f"{printable(folder, 100)} is not among the folders that `file_into` names")
        return mark_message(state, entry.key, entry.sender, entry.subject, Label.HAM, folder)


def mark_message(
    state: AccountState, key: bytes, sender: str, subject: str, label: Label, folder: str | None = None
) -> Entry:
    """One that has left the server can still be relabelled, if it is a lesson."""
    message, now = state.messages.with_key(key), time.time()
    copy = resting_copy(message) if message else None
    entry = Entry(now, Event.MARKED, copy.folder if copy else "", key, sender, subject, Verdict(label))
    entry = replace(entry, filed_in=folder)
    # One that is between two folders rests nowhere, but has not gone.
    present = message and (message.pending_move or any(not each.flags.deleted for each in message.copies))
    if not present:
        if folder or (extract := next(state.lessons.extracts([key]))) is None:
            raise HamkeepError(
                "that message is no longer on the server, so there is nothing to move or learn"
            )
        numbers = state.lessons.append([NewLesson(key, label, Source.USER, now, extract)])
        entry = replace(entry, lesson=numbers[0] if numbers else None)
    elif waiting := waiting_mark(message) or waiting_return(message):
        # An undone move that was never completed leaves nothing to go back to.
        unmade = message and message.pending_move and message.pending_move.entry == waiting.id
        entry = entry if unmade else replace(entry, replaces=waiting.id)
    number = state.activity.add(entry)
    if message and present:
        make_request(state, message, number)
    return replace(entry, id=number)


def make_request(state: AccountState, message: Message, entry_id: int) -> None:
    withdraw_mark(state, message)
    state.messages.request(message.id, entry_id)


def withdraw_mark(state: AccountState, message: Message | None) -> int | None:
    """The user's latest answer wins, so a mark that still waits comes to nothing. Returns its number."""
    if (waiting := waiting_mark(message)) and waiting.id:
        state.activity.amend(waiting.id, undone=True)
        return waiting.id
    return None


def waiting_mark(message: Message | None) -> Entry | None:
    """Return the mark that the next pass will learn, if there is one."""
    request = message.request if message else None
    return request if request and request.event == Event.MARKED and not request.undone else None


def waiting_return(message: Message | None) -> Entry | None:
    """Return the undone move that the next pass will take back, if there is one."""
    request = message.request if message else None
    return request if request and request.undone and request.target else None


def link_list_change(account: Account, marked: Entry, listed: Entry) -> None:
    """The two were one answer, so undoing the mark undoes both."""
    assert marked.id
    with writing(account) as state:
        state.activity.amend(marked.id, list_change=listed.id)


def _about_a_message(state: AccountState, entry_id: int) -> Entry:
    entry = state.activity.get(entry_id)
    if entry is None:
        raise no_such_entry(entry_id)
    if entry.key is None:
        raise HamkeepError(f"entry {entry_id} is not about a message that hamkeep has read")
    return entry
