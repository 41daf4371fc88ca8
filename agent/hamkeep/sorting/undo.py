"""Taking back what hamkeep moved and learned."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from hamkeep.errors import UsageError
from hamkeep.sorting.apply import apply_plan
from hamkeep.sorting.moves import Mover
from hamkeep.sorting.sorter import Sorter
from hamkeep.sorting.work import Work
from hamkeep.store.records import Copy, Entry, Event, Message, Placer, Stage
from hamkeep.store.state import State
from hamkeep.terms import Progress, Role, Source, no_progress

Choice = Callable[[State], tuple[list[Entry], set[int]]]  # history entries, and lesson numbers


@dataclass
class Reversal:
    returning: list[Entry] = field(default_factory=list)  # moved by hamkeep, and still there
    staying: list[Entry] = field(default_factory=list)  # moved by hamkeep, then moved or deleted by the user
    unlearning: list[Entry] = field(default_factory=list)
    lessons: set[int] = field(default_factory=set)  # with those of bulk loads, which have no entries

    def __bool__(self) -> bool:
        return bool(self.returning or self.lessons)


def everything_since(since: float) -> Choice:
    return lambda state: (list(state.history.between(since)), set(state.lessons.given_since(since)))


def one_entry(entry_id: int) -> Choice:
    def choose(state: State) -> tuple[list[Entry], set[int]]:
        entry = state.history.get(entry_id)
        if entry is None:
            raise UsageError(f"there is no entry {entry_id}; `hamkeep log` lists them")
        entries = [entry]
        if entry.event == Event.SORTED and entry.key:  # a verdict takes its own weak lesson with it
            entries += [other for other in state.history.about(entry.key) if other.reason == Source.VERDICT]
        return entries, {each.lesson for each in entries if each.lesson and not each.undone}

    return choose


def propose(sorter: Sorter, choice: Choice) -> Reversal:
    """What undoing would do now. It first takes note of the user's latest moves, as any pass would."""
    with sorter.visit() as (work, mover):
        apply_plan(work, mover, sorter.rules(work), sort=False)
        entries, lessons = choice(work.state)
        reversal = Reversal(lessons=lessons)
        for entry in reversed(entries):
            if entry.lesson in lessons:
                reversal.unlearning.append(entry)
            elif entry.event == Event.SORTED and entry.target and not entry.undone:
                (reversal.returning if _still_ours(work, entry) else reversal.staying).append(entry)
        return reversal


def carry_out(sorter: Sorter, proposal: Reversal, progress: Progress = no_progress) -> Reversal:
    """No more than was proposed, and less where the user has moved a message since. Returns what was done."""
    done = replace(proposal, returning=[], staying=list(proposal.staying))
    with sorter.visit() as (work, mover):
        state = work.state
        apply_plan(work, mover, sorter.rules(work), sort=False)
        with state.database.transaction():
            state.lessons.undo(proposal.lessons)
            for entry in proposal.unlearning:
                assert entry.id
                state.history.amend(entry.id, undone=True)
        for entry in progress(proposal.returning, "Returning"):
            found = _still_ours(work, entry)
            (done.returning if found else done.staying).append(entry)
            if found:
                _return(work, mover, entry, *found)
        mover.settle()
        sorter.learner.catch_up(progress)
        if work.problems:
            raise work.problems[0]
    return done


def _still_ours(work: Work, entry: Entry) -> tuple[Message, Copy | None] | None:
    """The message and its copy, if it is where hamkeep put it. No copy: the server has refused the move."""
    for message in work.load(work.state.messages.with_key(entry.key or b"")):
        if message.intent:
            return (
                (message, None)
                if message.intent.stage == Stage.REFUSED and not message.intent.undoing
                else None
            )
        placement = message.placement
        if placement and placement.by == Placer.HAMKEEP and not _being_moved(message):
            for copy in message.copies:
                # Not in a subfolder where the user has filed it, but perhaps in a renamed folder.
                there = copy.folder == entry.target or entry.target not in work.folders or copy.origin
                if there and copy.role == placement.role and not copy.flags.deleted:
                    return message, copy
    return None


def _being_moved(message: Message) -> bool:
    assert message.placement
    since, role = message.placement.since, message.placement.role
    return any(copy.found_at > since and copy.role not in (role, Role.ALL_MAIL) for copy in message.copies)


def _return(work: Work, mover: Mover, entry: Entry, message: Message, copy: Copy | None) -> None:
    assert entry.id
    assert message.placement
    state = work.state
    if copy is None:
        with state.database.transaction():
            state.history.amend(entry.id, undone=True)
            state.messages.close_intent(message.id, replace(message.placement, by=Placer.USER, settled=True))
        return
    inboxes = [name for name, role in work.layout.roles.items() if role == Role.INBOX]
    home = (
        entry.folder if entry.folder in inboxes else next(name for name in inboxes if name.upper() == "INBOX")
    )
    intent = replace(mover.prepare(copy, home, Role.INBOX, undoing=True), entry=entry.id)
    with state.database.transaction():
        state.history.amend(entry.id, undone=True)
        state.messages.save_intent(message.id, intent)
    mover.send(message.id, intent)
