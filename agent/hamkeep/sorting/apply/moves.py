"""Changing the mailbox. A move's pending move is committed before its command is sent."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from hamkeep.batching import batches
from hamkeep.imap.errors import Refused
from hamkeep.imap.visits import Place
from hamkeep.sorting.pending_moves import placement_after
from hamkeep.sorting.report import Report
from hamkeep.sorting.snapshot import Snapshot, numbering
from hamkeep.sorting.steps import Remove, Send, SetSeen, Step, TakeBack
from hamkeep.sorting.tools import Tools
from hamkeep.store.records import Copy, Entry, Event, Message, MoveStatus, PendingMove
from hamkeep.terms import Role

IN_FLIGHT = 50  # moves, and so messages in memory
# Retries go smallest first, so one batch is enough to find that a folder is full or read-only.
_RETRIES_AT_ONCE = 10


class Move(NamedTuple):
    message: Message
    copy: Copy
    pending: PendingMove
    entry: Entry | None  # to announce once it is made


class Mover:
    def __init__(self, tools: Tools, snapshot: Snapshot, report: Report) -> None:
        self._tools = tools
        self._snapshot = snapshot
        self._folders = snapshot.facts.folders
        self._report = report
        self._tried = report.tried
        self._arrived: Counter[str] = Counter()

    def create_missing_folders(self) -> None:
        for name in self._snapshot.layout.missing:
            if self._first_try("create", name):
                try:
                    self._tools.mailbox.create(name)
                except Refused as refusal:
                    self._report.problems.append(refusal)
                else:
                    self._tools.journal.say(f"created the folder {name}")
                    self._report.unfinished = True

    def begin(self, step: Step, entry: Entry, role: Role) -> Move:
        """Inside the transaction that records the decision."""
        assert entry.target
        assert entry.id
        assert step.copy
        to_be_read = self._is_to_be_read(step.copy, role)
        if to_be_read:
            self._tools.state.activity.amend(entry.id, made_read=True)
        pending = self._pending_move(step, entry, entry.target, role)
        return self._save(
            step, replace(pending, requested=entry.event == Event.MARKED, seen=to_be_read or None), entry
        )

    def adopt(self, step: Step, entry: Entry, *, stayed: bool) -> None:
        """Do what is left of a move that the mail server has made at delivery, in the same transaction."""
        assert entry.target
        assert entry.id
        assert step.copy
        copy = step.copy
        to_be_read = stayed and self._is_to_be_read(copy, copy.role)
        self._report.unfinished |= to_be_read or not stayed  # the next round sees to either
        if to_be_read:
            self._tools.state.activity.amend(entry.id, made_read=True)
            pending = self._pending_move(step, entry, entry.target, copy.role)
            made = replace(pending, source=entry.folder, uid=None, target_uidnext=copy.uid, by_copy=False)
            self._save(step, replace(made, stage=MoveStatus.DONE, seen=True), None)

    def carry_on(self, steps: Sequence[Step]) -> None:
        """Take earlier moves further. Removals first, while the sight of the other copy is fresh."""
        changes: dict[tuple[str, Remove | SetSeen], list[Step]] = defaultdict(list)
        unsent: dict[str, list[tuple[Copy, Step]]] = defaultdict(list)  # by target
        for step in steps:
            match step.action, step.copy:
                case Remove() | SetSeen() as change, Copy(folder, uid) if self._first_try(
                    change, folder, uid
                ):
                    changes[folder, change].append(step)
                case Send(), Copy(folder, uid) as copy if self._first_try(Send, folder, uid):
                    assert step.message.pending_move
                    unsent[step.message.pending_move.target].append((copy, step))
        for (folder, change), inside in changes.items():
            self._change(folder, change, inside)
        self._take_back_all([step for step in steps if isinstance(step.action, TakeBack)])
        for to_one_folder in unsent.values():
            self._retry(to_one_folder)

    def send(self, moves: Sequence[Move]) -> bool:
        """Returns whether the server took any."""
        by_source: dict[str, list[Move]] = defaultdict(list)
        for move in moves:
            self._tried.add((Send, move.copy.folder, move.copy.uid))
            by_source[move.copy.folder].append(move)
        taken = [self._send_from(source, inside) for source, inside in by_source.items()]
        return any(taken)

    def _retry(self, unsent: list[tuple[Copy, Step]]) -> None:
        for pairs in batches(sorted(unsent, key=lambda pair: pair[0].size), _RETRIES_AT_ONCE):
            with self._tools.state.database.transaction():
                moves = [self._again(step) for _, step in pairs]
            if not self.send(moves):
                break

    def _send_from(self, source: str, moves: list[Move]) -> bool:
        tools = self._tools
        targets = {move.copy.uid: move.pending.target for move in moves}
        answers = tools.mailbox.move(numbering(self._folders[source]), targets)
        with tools.state.database.transaction():
            self._note_answers(source, [(move, answers[move.copy.uid]) for move in moves])
        refused = {uid: answer for uid, answer in answers.items() if isinstance(answer, Refused)}
        if refused:
            places = [self._snapshot.place_of(move.copy) for move in moves if move.copy.uid in refused]
            remaining = tools.mailbox.still_there(places)
            self._report.problems += [refused[place.uid] for place in remaining]
            # For the others the user was quicker, which is no failure.
            self._report.unfinished |= len(remaining) < len(refused)
        for move in moves:
            if move.entry and move.copy.uid not in refused:
                tools.journal.announce(move.entry)
                self._report.entries.append(move.entry)
        return len(refused) < len(moves)

    def _note_answers(self, source: str, answers: list[tuple[Move, Place | Refused | None]]) -> None:
        state, facts = self._tools.state, self._snapshot.facts
        completed: dict[str, dict[int, int]] = defaultdict(dict)
        for (message, copy, pending, _), answer in answers:
            if isinstance(answer, Refused):
                if not answer.may_have_acted:
                    state.messages.save_pending_move(message.id, replace(pending, stage=MoveStatus.REFUSED))
            elif answer and self._is_complete(message, pending, answer):
                completed[pending.target][copy.uid] = answer.uid
                placement = placement_after(pending, message.placement)
                state.messages.close_pending_move(message.id, placement, pending.at + facts.settling_period)
            else:
                state.messages.save_pending_move(
                    message.id, replace(pending, stage=MoveStatus.DONE if answer else MoveStatus.UNCONFIRMED)
                )
                self._report.unfinished = True
        for target, uids in completed.items():
            # Other UIDs were handed out in between, and their mail must be seen before it can be rescued.
            self._arrived[target] += len(uids)
            self._report.unfinished |= max(uids.values()) >= self._uidnext(target) + self._arrived[target]
            state.folders.note_moves(self._folders[source], self._folders[target], uids, self._tools.clock())

    def _is_complete(self, message: Message, pending: PendingMove, arrived: Place) -> bool:
        """Whether the server's word is enough. Before an original is removed, its copy must be seen."""
        target = self._folders.get(pending.target)
        plausible = (
            target and arrived.folder == numbering(target) and arrived.uid >= pending.target_uidnext > 0
        )
        return bool(plausible) and not pending.by_copy and pending.seen is None and len(message.copies) == 1

    def _change(self, folder: str, action: Remove | SetSeen, steps: list[Step]) -> None:
        tools, source = self._tools, numbering(self._folders[folder])
        uids = [step.copy.uid for step in steps if step.copy]
        self._report.unfinished = True
        try:
            if isinstance(action, Remove):
                tools.mailbox.remove(source, uids)
                return
            tools.mailbox.set_seen(source, uids, seen=action.seen)
        except Refused as refusal:
            self._report.problems.append(refusal)
            return
        with tools.state.database.transaction():
            for message in (step.message for step in steps):
                assert message.pending_move
                tools.state.messages.save_pending_move(message.id, replace(message.pending_move, seen=None))

    def _take_back_all(self, steps: list[Step]) -> None:
        state = self._tools.state
        for some in batches(steps, IN_FLIGHT):
            with state.database.transaction():
                moves = [self._take_back(step) for step in some if state.messages.drop_request(step.message)]
            self.send(moves)

    def _take_back(self, step: Step) -> Move:
        entry, layout = step.message.request, self._snapshot.layout
        assert entry
        assert step.copy
        usual = layout.spam if step.copy.role == Role.INBOX else layout.target(Role.INBOX)
        home = (
            entry.folder if layout.roles.get(entry.folder) not in (None, Role.VIEW, Role.IGNORED) else usual
        )
        pending = self._pending_move(step, entry, home, layout.roles.get(home, Role.SPAM))
        return self._save(
            step,
            replace(pending, undoing=True, requested=True, seen=False if entry.made_read else None),
            None,
        )

    def _again(self, step: Step) -> Move:
        state, earlier = self._tools.state, step.message.pending_move
        assert earlier
        assert step.copy
        target = earlier.target
        if not earlier.undoing and earlier.target_role != Role.KEPT:
            # The folder for this role may have been renamed or made anew since.
            target = self._snapshot.layout.target(earlier.target_role)
        if not earlier.undoing:
            state.activity.amend(earlier.entry, target=target)
        state.messages.place(step.message, step.placement, 0)
        entry = state.activity.get(earlier.entry)
        pending = replace(
            earlier,
            uid=step.copy.uid,
            target=target,
            target_uidnext=self._uidnext(target),
            by_copy=not self._tools.mailbox.can_move,
            stage=MoveStatus.SENT,
            seen=not earlier.undoing if entry and entry.made_read else None,  # once more, for a twin
        )
        return self._save(step, pending, None if earlier.undoing else entry)

    def _pending_move(self, step: Step, entry: Entry, target: str, role: Role) -> PendingMove:
        assert step.copy
        assert entry.id
        by_copy, now = not self._tools.mailbox.can_move, self._tools.clock()
        return PendingMove(
            step.copy.folder, step.copy.uid, target, role, self._uidnext(target), by_copy, now, entry.id
        )

    def _save(self, step: Step, pending: PendingMove, entry: Entry | None) -> Move:
        assert step.copy
        self._tools.state.messages.save_pending_move(step.message.id, pending)
        return Move(step.message, step.copy, pending, entry)

    def _is_to_be_read(self, copy: Copy, role: Role) -> bool:
        return role == Role.SPAM and self._tools.account.mark_spam_read and not copy.flags.seen

    def _uidnext(self, name: str) -> int:
        folder = self._folders.get(name)
        return (folder and folder.uidnext) or 0

    def _first_try(self, *write: object) -> bool:
        fresh = write not in self._tried
        self._tried.add(write)
        return fresh
