"""Taking back what hamkeep moved and learned, and what the user told it."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from itertools import chain

from hamkeep.app.access import no_such_entry, reading, writing
from hamkeep.app.mark import waiting_return
from hamkeep.app.outcomes import outcomes
from hamkeep.app.returns import later_entries, resume_request, send_back
from hamkeep.config import Account
from hamkeep.errors import HamkeepError
from hamkeep.sorting.plan import is_where_left
from hamkeep.store.records import Entry, Event, Message, Placer
from hamkeep.store.state import AccountState
from hamkeep.terms import Source


@dataclass
class Reversal:
    returning: list[Entry] = field(default_factory=list)  # moved by hamkeep, and still there
    staying: list[Entry] = field(default_factory=list)  # moved by hamkeep, then moved or deleted by the user
    unlearning: list[Entry] = field(default_factory=list)
    unlisting: list[Entry] = field(default_factory=list)  # changes to allow and block
    lessons: set[int] = field(default_factory=set)  # with those of bulk loads, which have no entries
    # By a message's latest entry, those that led up to it and are taken back with it, oldest first.
    earlier: dict[Entry, list[Entry]] = field(default_factory=dict)
    since: float = math.inf  # the start of its period, if it has one
    waiting: list[Entry] = field(default_factory=list)  # once carried out: still to return, at a later pass

    def __bool__(self) -> bool:
        return bool(self.returning or self.unlearning or self.unlisting or self.lessons)


def is_about_a_list(account: Account, entry_id: int) -> bool:
    """If so, undoing it needs no server."""
    with reading(account) as state:
        entry = state.activity.get(entry_id)
    return entry is not None and entry.event == Event.LISTED


def propose_since(account: Account, since: float) -> Reversal:
    """What undoing a period would do, as of the last pass. The first run's lessons stay."""
    with reading(account) as state:
        entries = list(state.activity.between(since))
        return replace(_propose(state, entries, set(state.lessons.given_since(since))), since=since)


def propose_entry(account: Account, entry_id: int) -> Reversal:
    with reading(account) as state:
        if (entry := state.activity.get(entry_id)) is None:
            raise no_such_entry(entry_id)
        return _propose_entry(state, entry)


def undoable(account: Account, entry_ids: Iterable[int]) -> list[int]:
    """Return those of the entries that `undo_last` would take back now."""
    with reading(account) as state:
        return [number for number in entry_ids if _propose_if_last(state, number)]


def undo_last(account: Account, entry_id: int) -> None:
    """Undo an entry, provided that nothing later stands for the same message or listed sender."""
    with writing(account) as state, state.database.transaction():
        if not (proposal := _propose_if_last(state, entry_id)):
            raise HamkeepError(
                "there is nothing to undo: it is undone already, or you have moved or answered it again since"
            )
        _undo(state, proposal)


def undo(account: Account, proposal: Reversal) -> None:
    """The lessons and lists change at once. The next pass returns the mail: see `app.passes`."""
    with writing(account) as state, state.database.transaction():
        _undo(state, proposal)


def carried_out(account: Account, proposal: Reversal) -> Reversal:
    """Return the proposal as it stands after a pass, with its returning messages regrouped by outcome."""
    done = replace(proposal, returning=[], staying=list(proposal.staying), waiting=[])
    results = outcomes(account, [entry.id or 0 for entry in proposal.returning])
    for entry, outcome in zip(proposal.returning, results, strict=True):
        if outcome.waiting:
            done.waiting.append(entry)
        elif outcome.returned:
            done.returning.append(entry)
        else:  # the user has moved it meanwhile
            done.staying.append(entry)
    return done


def _undo(state: AccountState, proposal: Reversal) -> None:
    state.lessons.undo(proposal.lessons)
    for entry in chain(*proposal.earlier.values()):
        state.activity.amend(entry.id or 0, undone=True)
    for proposed in dict.fromkeys((*proposal.unlearning, *proposal.unlisting, *proposal.returning)):
        assert proposed.id
        entry = state.activity.get(proposed.id) or proposed  # a mark may have been carried out since
        message = state.messages.with_key(entry.key) if entry.key else None
        state.activity.amend(proposed.id, undone=True)
        state.lessons.undo(entry.lessons)
        state.lists.undo(proposed.id)
        if message and (proposed in proposal.returning or (entry.target and not proposed.target)):
            send_back(state, message, entry, proposal.earlier.get(proposed, []))
        elif message and not entry.target:
            resume_request(state, message, entry, proposal.since)


def _propose_if_last(state: AccountState, entry_id: int) -> Reversal | None:
    if (entry := state.activity.get(entry_id)) is None:
        return None
    if entry.event == Event.LISTED and not state.lists.is_last_change(entry_id, entry.sender):
        return None
    if any(_propose_entry(state, later) for later in later_entries(state, entry)):
        return None
    return _propose_entry(state, entry)


def _propose_entry(state: AccountState, entry: Entry) -> Reversal:
    entries, inferred = [entry], set()
    if entry.event == Event.SORTED and entry.key:  # a verdict takes its own inferred lesson with it
        entries += [other for other in state.activity.about(entry.key) if other.reason == Source.VERDICT]
    if entry.event == Event.SORTED and entry.key and entry.filed_in:  # and so does a filing
        own = state.filings.active_for([entry.key]).values()
        inferred = {lesson.number for lesson in own if lesson.source.inferred}
    if entry.list_change and (listed := state.activity.get(entry.list_change)):
        entries.insert(0, listed)
    lessons = {number for each in entries if not each.undone for number in each.lessons}
    return _propose(state, entries, lessons if entry.undone else lessons | inferred)


def _propose(state: AccountState, newest_first: list[Entry], lessons: set[int]) -> Reversal:
    reversal, folders = Reversal(lessons=lessons), state.folders.all()
    placings: dict[bytes, list[Entry]] = defaultdict(list)
    for entry in (entry for entry in reversed(newest_first) if not entry.undone):
        if entry.event == Event.LISTED:
            reversal.unlisting.append(entry)
        elif entry.lessons & lessons or entry.event == Event.MARKED:
            reversal.unlearning.append(entry)
        if entry.key and (entry.target or entry.event == Event.MARKED):
            placings[entry.key].append(entry)
    for key, entries in placings.items():
        if not any(entry.target for entry in entries):
            continue
        latest, message, returned = entries[-1], state.messages.with_key(key), []
        if message and _is_still_ours(state, message, latest, folders):
            returned = _leading_up_to_last(entries)
        if any(entry.target for entry in returned):
            reversal.returning.append(latest)
            reversal.earlier |= {latest: returned[:-1]} if returned[:-1] else {}
        reversal.staying += [entry for entry in entries if entry.target and entry not in returned]
    return reversal


def _is_still_ours(state: AccountState, message: Message, entry: Entry, folders: Collection[str]) -> bool:
    """Whether this entry's move is under way, or is the last that stands once later ones are taken back."""
    left_in = entry.target or entry.folder
    if returning := waiting_return(message):
        return returning.folder == left_in
    if pending := message.pending_move:
        if pending.undoing:
            return pending.target == left_in
        return entry.id in (pending.entry, message.request and message.request.id)
    if entry.event == Event.SORTED and _is_placed_by_user(state, message):
        return False
    if state.user_moves.has_moved_since(message.key, entry.at):
        return False
    return is_where_left(message, replace(entry, target=left_in), folders)


def _is_placed_by_user(state: AccountState, message: Message) -> bool:
    """By a drag or a mark, and not just by the undoing of a mark."""
    if not message.placement or message.placement.by == Placer.HAMKEEP:
        return False
    marks = [entry for entry in state.activity.about(message.key) if entry.event == Event.MARKED]
    return message.placement.came_from is not None or {entry.undone for entry in marks} != {True}


def _leading_up_to_last(entries: list[Entry]) -> list[Entry]:
    """Back to the last one that found the message where the user had dragged it."""
    first = len(entries) - 1
    while first and entries[first].folder == (entries[first - 1].target or entries[first - 1].folder):
        first -= 1
    return entries[first:]
