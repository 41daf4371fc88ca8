"""The outcome of a request, as of the last pass. The commands and the page all read it here."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hamkeep.app.access import no_such_entry, reading
from hamkeep.config import Account
from hamkeep.service.presence import services
from hamkeep.sorting.plan import LABEL_OF_ROLE, resting_copy
from hamkeep.store.database import StoreFailed, has_database
from hamkeep.store.records import Copy, Entry, Event, Message
from hamkeep.store.state import AccountState
from hamkeep.terms import Verdict

_LOOK_SECONDS = 0.05


@dataclass(frozen=True)
class Outcome:
    account: str
    entry: Entry
    folder: str | None = None  # where its message is now, if on the server
    waiting: bool = False  # the server has yet to carry out a request about its message
    missed: bool = False  # a mark whose message has ended up elsewhere
    learned: bool = False  # a mark whose label is now its message's active lesson
    returned: bool = False  # an undone entry whose message is back where it was


class Holdup(NamedTuple):
    account: str
    messages: int = 0  # which the server has yet to move as the user has asked
    why: str | None = None  # the account's error, or whatever else keeps it from its server
    readable: bool = True  # its database
    blocked_until: float | None = None  # after a refused login or a request to pause, nothing tries sooner


def outcomes(account: Account, entry_ids: Sequence[int]) -> list[Outcome]:
    """Return what has become of each of these entries and its message."""
    with reading(account) as state:
        return [_steady_outcome(account, state, number) for number in entry_ids]


def holdup(account: Account) -> Holdup:
    if not has_database(account.directory):
        return Holdup(account.name)
    try:
        with reading(account) as state:
            if damage := state.database.known_damage():
                return Holdup(account.name, why=damage, readable=False)
            messages, health = state.messages.count_requested(), state.health.read()
    except StoreFailed as failure:
        return Holdup(account.name, why=str(failure), readable=False)
    why = health.error or (_unserved(account) if messages else None)
    blocked_until = health.blocked_until if (health.blocked_until or 0) > time.time() else None
    return Holdup(account.name, messages, why, blocked_until=blocked_until)


def await_server(account: Account, asked_at: float, deadline: float) -> None:
    """Until it has followed, or has failed since `asked_at`, or `time.monotonic()` has come to `deadline`."""
    with reading(account) as state:
        while time.monotonic() < deadline:
            health = state.health.read()
            if (health.error_at or 0) > asked_at or not (health.error or state.messages.count_requested()):
                return
            time.sleep(_LOOK_SECONDS)


def _unserved(account: Account) -> str | None:
    served = any(one.alive and account.name in one.accounts for one in services(account.directory.parent))
    return None if served else "no running service has this account; start one with `hamkeep run`"


def _steady_outcome(account: Account, state: AccountState, entry_id: int) -> Outcome:
    """A pass can commit between two queries, and half of each state would look like a failure."""
    before, now = None, _outcome(account, state, entry_id)
    while now != before:
        before, now = now, _outcome(account, state, entry_id)
    return now


def _outcome(account: Account, state: AccountState, entry_id: int) -> Outcome:
    if (entry := state.activity.get(entry_id)) is None:
        raise no_such_entry(entry_id)
    message = state.messages.with_key(entry.key) if entry.key else None
    learned = entry.event == Event.MARKED and _is_learned(state, entry, message)
    if not message:
        return Outcome(account.name, entry, learned=learned)
    copy, waiting = resting_copy(message), _is_waiting(message)
    missed, returned = entry.event == Event.MARKED and entry.undone, False
    if copy and not waiting:
        missed |= entry.event == Event.MARKED and not _is_as_marked(copy, entry)
        # If the folder that it came from has gone, wherever it was put instead counts.
        returned = entry.undone and (copy.folder == entry.folder or entry.folder not in state.folders.all())
    return Outcome(account.name, entry, copy.folder if copy else None, waiting, missed, learned, returned)


def _is_as_marked(copy: Copy, mark: Entry) -> bool:
    return (
        copy.folder == mark.filed_in if mark.filed_in else str(LABEL_OF_ROLE.get(copy.role)) == mark.verdict
    )


def _is_learned(state: AccountState, mark: Entry, message: Message | None) -> bool:
    if not mark.key or (message and message.request and message.request.id == mark.id):
        return False  # no pass has read the mark yet
    if mark.filed_in:
        filing = state.filings.active_for([mark.key]).get(mark.key)
        return filing is not None and filing.folder.upper() == mark.filed_in.upper()
    lesson = state.lessons.active_for([mark.key]).get(mark.key)
    return lesson is not None and Verdict(lesson.label) == mark.verdict


def _is_waiting(message: Message) -> bool:
    request, copy = message.request, resting_copy(message)
    if message.pending_move:
        return message.pending_move.requested or request is not None
    if request is None:
        return False
    # A mark that is undone before anything was moved leaves the server nothing to do.
    withdrawn = request.undone and not request.target and (copy is None or copy.folder == request.folder)
    return not withdrawn
