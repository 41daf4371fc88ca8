"""A pass's part in `hold_strangers`: noting who is known, and releasing a sender's mail once they are.

The filter decides what is held: see `filter.strangers`.
"""

import zlib
from collections.abc import Sequence
from dataclasses import replace

from hamkeep.batching import batches
from hamkeep.config.settings import DAY
from hamkeep.domains import covering_entries
from hamkeep.filter.arrival import receive_all
from hamkeep.filter.strangers import Strangers
from hamkeep.mail.addresses import shown_address
from hamkeep.sorting.apply.moves import IN_FLIGHT, Mover
from hamkeep.sorting.plan import resting_copy
from hamkeep.sorting.reading import read
from hamkeep.sorting.report import Report
from hamkeep.sorting.snapshot import Download, Snapshot
from hamkeep.sorting.steps import Learn, Sort, Step
from hamkeep.sorting.survey_of_senders import survey_senders
from hamkeep.sorting.tools import BULK, Effort, Tools
from hamkeep.store.contacts import Contact
from hamkeep.store.records import RETENTION, Entry, Message, Placer
from hamkeep.terms import RELEASED, Label, Progress, Role, Source, Verdict


class Hold:
    def __init__(self, tools: Tools) -> None:
        self._tools = tools
        self._known = tools.state.known_senders
        self._pruned_at = 0.0
        self._seen_off = False

    def prepare(
        self, snapshot: Snapshot, steps: list[Step], progress: Progress, *, judging: bool
    ) -> list[Step]:
        """Bring the known senders up to date. Return the steps, less any lesson from deleting held mail."""
        if self._tools.account.hold_strangers and judging:
            self._catch_up(snapshot, steps, progress)
        elif not self._tools.account.hold_strangers and not self._seen_off:
            if self._known.progress().surveyed:  # so that it looks again if it is turned on again
                self._known.update(surveyed=False)
            self._seen_off = True
        return [replace(step, action=None) if self._deletes_held_mail(step) else step for step in steps]

    def release(self, snapshot: Snapshot, report: Report) -> bool:
        """Move held mail whose sender has been let in since. Returns whether the pass needs another round."""
        tools = self._tools
        if not tools.account.hold_strangers or report.postponed:
            return False
        done = self._known.progress()
        if numbers := self._known.good_lessons_after(done.lesson):  # of this very pass
            self._note_lessons(tools.filter(scoring=False).strangers, numbers)
            done = self._known.progress()
        if (as_of := f"{done.rescue} {self._other_ways_in(snapshot)}") == done.released_as_of:
            return False
        mover, listed = Mover(tools, snapshot, report), tools.account.filter.listed_senders()
        allowed = {
            sender for sender, to in (listed | tools.state.lists.active()).items() if to == Verdict.HAM
        }
        by_address: dict[str, list[Entry]] = {}
        for entry in tools.state.held_mail.waiting():
            by_address.setdefault(shown_address(entry.sender), []).append(entry)
        candidates = [
            entry
            for address, entries in by_address.items()
            if address and self._may_be_let_in(address, allowed)
            for entry in entries
        ]
        if candidates:
            tools.learner.catch_up()
            if tools.learner.awaits_model:
                return False
        if len(candidates) > BULK:
            tools.announce(Effort.BULK)
        for some in batches(candidates, IN_FLIGHT):
            self._release(snapshot, some, mover)
        self._known.update(released_as_of=as_of)
        return report.unfinished

    def _catch_up(self, snapshot: Snapshot, steps: Sequence[Step], progress: Progress) -> None:
        tools, known = self._tools, self._known
        done = known.progress()
        numbers, replies = known.good_lessons_after(done.lesson), self._replies(snapshot, steps)
        if numbers or replies or not done.surveyed:
            strangers = tools.filter(scoring=False).strangers
            if not done.surveyed:
                survey_senders(tools, snapshot, steps, strangers, progress)
            self._note_lessons(strangers, numbers)
            self._note_replies(strangers, replies)
        if abs(snapshot.facts.now - self._pruned_at) > DAY:
            known.prune(snapshot.facts.now - RETENTION / 2)
            self._pruned_at = snapshot.facts.now

    def _note_lessons(self, strangers: Strangers, numbers: Sequence[int]) -> None:
        state = self._tools.state
        if len(numbers) > BULK:
            self._tools.announce(Effort.BULK)
        for some in batches(numbers):
            taught = list(strangers.names_taught(state.lessons.newest(len(some), some, among=True)))
            with state.database.transaction():
                for lesson, names in taught:
                    self._known.add(lesson.key, names, needs_lesson=True, surely=lesson.source == Source.USER)
                rescues = [lesson.number for lesson, _ in taught if not lesson.source.inferred]
                self._known.update(lesson=some[-1], **({"rescue": rescues[-1]} if rescues else {}))

    def _replies(self, snapshot: Snapshot, steps: Sequence[Step]) -> dict[bytes, Download]:
        """Return the new mail that cites the user's own."""
        contacts = self._tools.state.contacts
        return {
            step.message.key: download
            for step in steps
            if isinstance(step.action, Sort) and step.copy
            if (download := snapshot.contents.get(snapshot.place_of(step.copy)))
            if contacts.knows(Contact.MESSAGE_ID, download.message.message_ids(b"in-reply-to")[:1])
        }

    def _note_replies(self, strangers: Strangers, replies: dict[bytes, Download]) -> None:
        """Whoever answers the user may write again, long before the answer is learned as good."""
        tools = self._tools
        messages = receive_all(tools.account, tools.state.contacts, [one.message for one in replies.values()])
        for key, message in zip(replies, messages, strict=True):
            if strangers.is_reply(message):
                self._known.add(key, strangers.names_earned(message, Source.FOUND), needs_lesson=False)

    def _deletes_held_mail(self, step: Step) -> bool:
        deleted = step.action == Learn(Label.SPAM, Source.DELETED)
        return deleted and self._tools.state.held_mail.was_held(step.message.key)

    def _other_ways_in(self, snapshot: Snapshot) -> str:
        """Return a value that changes with each sent message and each change to `allow`."""
        state = self._tools.state
        sent = [folder.uidnext for folder in snapshot.facts.folders.values() if folder.role == Role.SENT]
        allowed = zlib.crc32(" ".join(self._tools.account.filter.allow).encode())
        return f"{state.held_mail.last_list_change()} {sent} {allowed}"

    def _may_be_let_in(self, address: str, allowed: set[str]) -> bool:
        """A quick look, so that not all held mail is fetched. The filter has the last word."""
        state = self._tools.state
        return (
            not allowed.isdisjoint(covering_entries(address))
            or state.contacts.knows(Contact.RECIPIENT, [address])
            or any(
                lesson.label == Label.HAM and not lesson.source.inferred
                for lesson, _ in state.lessons.active_from(address)
            )
        )

    def _release(self, snapshot: Snapshot, held: Sequence[Entry], mover: Mover) -> None:
        tools = self._tools
        waiting = {
            copy: (entry, message)
            for entry in held
            if entry.key and (message := tools.state.messages.with_key(entry.key))
            if _is_left_alone(message) and (copy := resting_copy(message))
        }
        contents = read(tools, snapshot, waiting)
        fetched = {copy: one.message for copy, one in contents.items() if isinstance(one, Download)}
        parsed = receive_all(tools.account, tools.state.contacts, list(fetched.values()))
        decisions = tools.filter().decide_all(parsed, explain=True)
        target, moves = snapshot.layout.target(Role.INBOX), []
        with tools.state.database.transaction():
            for copy, decision in zip(fetched, decisions, strict=True):
                if decision.sorts and decision.verdict != Verdict.HAM:
                    continue
                hold, message = waiting[copy]
                entry = replace(hold, id=None, at=tools.clock(), folder=copy.folder, target=target)
                entry = replace(entry, score=decision.score and decision.score.probability)
                entry = tools.journal.record(
                    replace(entry, verdict=Verdict.HAM, reason=RELEASED), decision.explanation()
                )
                if tools.dry_run:
                    tools.journal.announce(entry)
                else:
                    moves.append(mover.begin(Step(message, message.placement, copy=copy), entry, Role.INBOX))
        mover.send(moves)


def _is_left_alone(message: Message) -> bool:
    """What the user has moved, or has asked to be moved, is theirs."""
    by_hamkeep = message.placement is not None and message.placement.by == Placer.HAMKEEP
    return by_hamkeep and not (message.request or message.pending_move)
