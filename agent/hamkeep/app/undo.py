"""Taking back what hamkeep moved and learned, and what the user told it."""

from dataclasses import dataclass, field, replace

from hamkeep.app.access import no_such_entry, reading, writing
from hamkeep.config import Account
from hamkeep.sorting.plan import is_where_left
from hamkeep.store.records import Entry, Event, Message, Stage
from hamkeep.store.state import State
from hamkeep.terms import Source


@dataclass
class Reversal:
    returning: list[Entry] = field(default_factory=list)  # moved by hamkeep, and still there
    staying: list[Entry] = field(default_factory=list)  # moved by hamkeep, then moved or deleted by the user
    unlearning: list[Entry] = field(default_factory=list)
    unlisting: list[Entry] = field(default_factory=list)  # changes to allow and block
    lessons: set[int] = field(default_factory=set)  # with those of bulk loads, which have no entries

    def __bool__(self) -> bool:
        return bool(self.returning or self.unlearning or self.unlisting or self.lessons)


def propose_since(account: Account, since: float) -> Reversal:
    """What undoing a period would do, as of the last pass. The first run's lessons stay."""
    with reading(account) as state:
        entries = list(state.history.between(since))
        return _propose(state, entries, set(state.lessons.given_since(since)))


def propose_entry(account: Account, entry_id: int) -> Reversal:
    with reading(account) as state:
        entry = state.history.get(entry_id)
        if entry is None:
            raise no_such_entry(entry_id)
        entries = [entry]
        if entry.event == Event.SORTED and entry.key:  # a verdict takes its own weak lesson with it
            entries += [other for other in state.history.about(entry.key) if other.reason == Source.VERDICT]
        return _propose(state, entries, {each.lesson for each in entries if each.lesson and not each.undone})


def undo(account: Account, proposal: Reversal) -> None:
    """The lessons and lists change at once. The next pass returns the mail: see `app.passes`."""
    with writing(account) as state, state.database.transaction():
        state.lessons.undo(proposal.lessons)
        for proposed in (*proposal.unlearning, *proposal.unlisting, *proposal.returning):
            assert proposed.id
            entry = state.history.get(proposed.id) or proposed  # a mark may have been carried out since
            state.history.amend(proposed.id, undone=True)
            state.lessons.undo([entry.lesson] if entry.lesson else [])
            state.lists.undo(proposed.id)
            message = state.messages.with_key(entry.key) if entry.key else None
            if message and entry.target and (proposed in proposal.returning or not proposed.target):
                state.messages.wish(message.id, proposed.id)


def outcome(account: Account, proposal: Reversal) -> Reversal:
    """After a pass: less has returned than was proposed, where the user has moved a message meanwhile."""
    with reading(account) as state:
        now = {entry: state.history.get(entry.id or 0) or entry for entry in proposal.returning}
    kept = [entry for entry in proposal.returning if not now[entry].undone]
    returned = [entry for entry in proposal.returning if now[entry].undone]
    return replace(proposal, returning=returned, staying=proposal.staying + kept)


def _propose(state: State, newest_first: list[Entry], lessons: set[int]) -> Reversal:
    reversal, folders = Reversal(lessons=lessons), state.folders.all()
    returning: set[bytes] = set()
    for entry in (entry for entry in newest_first if not entry.undone):
        if entry.event == Event.LISTED:
            reversal.unlisting.insert(0, entry)
        elif entry.lesson in lessons or entry.event == Event.MARKED:
            reversal.unlearning.insert(0, entry)
        if entry.target and entry.key:
            message = state.messages.with_key(entry.key)
            ours = message and (
                _is_unmoved(message) or (not message.intent and is_where_left(message, entry, folders))
            )
            (reversal.returning if ours and entry.key not in returning else reversal.staying).insert(0, entry)
            returning.add(entry.key)
    return reversal


def _is_unmoved(message: Message) -> bool:
    return message.intent is not None and message.intent.stage == Stage.REFUSED and not message.intent.undoing
