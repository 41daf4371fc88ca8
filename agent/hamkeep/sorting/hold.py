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
from hamkeep.imap.errors import Refused
from hamkeep.mail.addresses import shown_address
from hamkeep.sorting.apply.moves import IN_FLIGHT, Mover
from hamkeep.sorting.plan import resting_copy
from hamkeep.sorting.reading import Failure, read
from hamkeep.sorting.report import Report
from hamkeep.sorting.snapshot import Download, Snapshot
from hamkeep.sorting.steps import Acknowledge, Learn, Sort, Step
from hamkeep.sorting.survey_of_senders import survey_senders
from hamkeep.sorting.tools import BULK, Effort, Tools
from hamkeep.store.contacts import Contact
from hamkeep.store.records import RETENTION, Entry, Message, Placer
from hamkeep.terms import RELEASED, Label, Progress, Role, Source, Verdict

_RETRY_SECONDS = 900


class Hold:
    def __init__(self, tools: Tools) -> None:
        self._tools = tools
        self._known = tools.state.known_senders
        self._pruned_at = 0.0
        self._seen_off = False
        self._retry_at = 0.0  # after held mail could not be fetched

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
        if not tools.account.hold_strangers or report.postponed or tools.clock() < self._retry_at:
            return False
        done = self._known.progress()
        if numbers := self._known.good_lessons_after(done.lesson):  # of this very pass
            self._note_lessons(tools.filter(scoring=False).strangers, numbers)
            done = self._known.progress()
        if (as_of := f"{done.rescue} {self._other_ways_in(snapshot)}") == done.released_as_of:
            return False
        held = tools.state.held_mail.waiting()
        candidates = held if done.check_all_held else self._perhaps_let_in(held)
        if candidates:
            tools.learner.catch_up()
            if tools.learner.awaits_model:
                return False
        if len(candidates) > BULK:
            tools.announce(Effort.BULK)
        mover = Mover(tools, snapshot, report)
        fetched = [self._release(snapshot, some, mover) for some in batches(candidates, IN_FLIGHT)]
        if all(fetched):
            self._known.update(released_as_of=as_of, check_all_held=False)
        else:
            self._retry_at = tools.clock() + _RETRY_SECONDS
        return report.unfinished

    def _catch_up(self, snapshot: Snapshot, steps: Sequence[Step], progress: Progress) -> None:
        tools, known = self._tools, self._known
        done = known.progress()
        numbers, replies = known.good_lessons_after(done.lesson), self._replies(snapshot, steps)
        if numbers or replies or not done.surveyed:
            strangers = tools.filter(scoring=False).strangers
            self._note_lessons(strangers, numbers)  # first, since more of them count before the survey
            if not done.surveyed:
                survey_senders(tools, snapshot, steps, strangers, progress)
            self._note_replies(strangers, replies)
        if abs(snapshot.facts.now - self._pruned_at) > DAY:
            known.prune(snapshot.facts.now - RETENTION / 2)
            self._pruned_at = snapshot.facts.now

    def _note_lessons(self, strangers: Strangers, numbers: Sequence[int]) -> None:
        state, done = self._tools.state, self._known.progress()
        rescue, check_all = done.rescue, done.check_all_held
        if len(numbers) > BULK:
            self._tools.announce(Effort.BULK)
        for some in batches(numbers):
            taught = list(strangers.taught_by(state.lessons.newest(len(some), some, among=True)))
            with state.database.transaction():
                for lesson, names, beyond_address in taught:
                    self._known.add(lesson.key, names, needs_lesson=True, surely=lesson.source == Source.USER)
                    if not lesson.source.inferred:
                        rescue, check_all = max(rescue, lesson.number), check_all or beyond_address
                self._known.update(lesson=some[-1], rescue=rescue, check_all_held=check_all)

    def _replies(self, snapshot: Snapshot, steps: Sequence[Step]) -> dict[bytes, Download]:
        """Return the new mail that cites the user's own."""
        contacts = self._tools.state.contacts
        return {
            step.message.key: download
            for step in steps
            if isinstance(step.action, Sort | Acknowledge) and step.copy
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

    def _perhaps_let_in(self, held: Sequence[Entry]) -> list[Entry]:
        """A quick look, so that not all held mail is fetched. The filter has the last word."""
        listed = self._tools.account.filter.listed_senders() | self._tools.state.lists.active()
        allowed = {sender for sender, verdict in listed.items() if verdict == Verdict.HAM}
        addresses = {shown_address(entry.sender) for entry in held} - {""}
        let_in = {address for address in addresses if self._may_be_let_in(address, allowed)}
        return [entry for entry in held if shown_address(entry.sender) in let_in]

    def _may_be_let_in(self, address: str, allowed: set[str]) -> bool:
        state = self._tools.state
        return (
            not allowed.isdisjoint(covering_entries(address))
            or state.contacts.knows(Contact.RECIPIENT, [address])
            or any(
                lesson.label == Label.HAM and not lesson.source.inferred
                for lesson, _ in state.lessons.active_from(address)
            )
        )

    def _release(self, snapshot: Snapshot, held: Sequence[Entry], mover: Mover) -> bool:
        """Returns False if some could not be fetched, and are worth another try."""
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
        return not any(
            isinstance(one, Refused) or (isinstance(one, Failure) and one.retry_at)
            for one in contents.values()
        )


def _is_left_alone(message: Message) -> bool:
    """What the user has moved, or has asked to be moved, is theirs."""
    by_hamkeep = message.placement is not None and message.placement.by == Placer.HAMKEEP
    return by_hamkeep and not (message.request or message.pending_move)
