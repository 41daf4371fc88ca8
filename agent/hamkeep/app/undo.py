"""Taking back what hamkeep moved and learned, and what the user told it."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from hamkeep.app.access import no_such_entry, reading, writing
from hamkeep.app.mark import make_request
from hamkeep.app.outcomes import outcomes
from hamkeep.config import Account
from hamkeep.sorting.plan import is_where_left
from hamkeep.store.records import Entry, Event, Message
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
        return _propose(state, entries, set(state.lessons.given_since(since)))


def propose_entry(account: Account, entry_id: int) -> Reversal:
    with reading(account) as state:
        entry = state.activity.get(entry_id)
        if entry is None:
            raise no_such_entry(entry_id)
        entries = [entry]
        if entry.event == Event.SORTED and entry.key:  # a verdict takes its own inferred lesson with it
            entries += [other for other in state.activity.about(entry.key) if other.reason == Source.VERDICT]
        return _propose(state, entries, {each.lesson for each in entries if each.lesson and not each.undone})


def undo(account: Account, proposal: Reversal) -> None:
    """The lessons and lists change at once. The next pass returns the mail: see `app.passes`."""
    with writing(account) as state, state.database.transaction():
        state.lessons.undo(proposal.lessons)
        for latest, earlier in proposal.earlier.items():
            for entry in earlier:
                state.activity.amend(entry.id or 0, undone=True)
            # One move takes it all the way back.
            made_read = any(entry.made_read for entry in (latest, *earlier))
            state.activity.amend(latest.id or 0, folder=earlier[0].folder, made_read=made_read)
        for proposed in (*proposal.unlearning, *proposal.unlisting, *proposal.returning):
            assert proposed.id
            entry = state.activity.get(proposed.id) or proposed  # a mark may have been carried out since
            state.activity.amend(proposed.id, undone=True)
            state.lessons.undo([entry.lesson] if entry.lesson else [])
            state.lists.undo(proposed.id)
            message = state.messages.with_key(entry.key) if entry.key else None
            if message and (proposed in proposal.returning or (entry.target and not proposed.target)):
                make_request(state, message, proposed.id)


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


def _propose(state: AccountState, newest_first: list[Entry], lessons: set[int]) -> Reversal:
    reversal, folders = Reversal(lessons=lessons), state.folders.all()
    placings: dict[bytes, list[Entry]] = defaultdict(list)
    for entry in (entry for entry in reversed(newest_first) if not entry.undone):
        if entry.event == Event.LISTED:
            reversal.unlisting.append(entry)
        elif entry.lesson in lessons or entry.event == Event.MARKED:
            reversal.unlearning.append(entry)
        if entry.key and (entry.target or entry.event == Event.MARKED):
            placings[entry.key].append(entry)
    for key, entries in placings.items():
        if not any(entry.target for entry in entries):
            continue
        latest, message, returned = entries[-1], state.messages.with_key(key), []
        if message and _is_still_ours(message, latest, folders):
            returned = _leading_up_to_last(entries)
        if any(entry.target for entry in returned):
            reversal.returning.append(latest)
            reversal.earlier |= {latest: returned[:-1]} if returned[:-1] else {}
        reversal.staying += [entry for entry in entries if entry.target and entry not in returned]
    return reversal


def _is_still_ours(message: Message, entry: Entry, folders: Collection[str]) -> bool:
    """Whether this entry's move is still under way, or is the last thing that happened to the message."""
    if pending := message.pending_move:
        return not pending.undoing and entry.id in (pending.entry, message.request and message.request.id)
    return is_where_left(message, replace(entry, target=entry.target or entry.folder), folders)


def _leading_up_to_last(entries: list[Entry]) -> list[Entry]:
    """Back to the last one that found the message where the user had dragged it."""
    first = len(entries) - 1
    while first and entries[first].folder == (entries[first - 1].target or entries[first - 1].folder):
        first -= 1
    return entries[first:]
