"""The steps that need a message's text: its verdict, or its lesson."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from hamkeep.filter.arrival import receive_all
from hamkeep.filter.decision import Decision
from hamkeep.filter.filing import reason_for
from hamkeep.imap.errors import Refused
from hamkeep.mail.document import ParsedMessage
from hamkeep.mail.raw_message import RawMessage
from hamkeep.sorting.answers import await_answer
from hamkeep.sorting.apply.moves import Mover
from hamkeep.sorting.plan import conclude
from hamkeep.sorting.reading import Failure, flags_of, read
from hamkeep.sorting.report import Report
from hamkeep.sorting.snapshot import Download, Snapshot
from hamkeep.sorting.steps import (
    Acknowledge,
    ApplyVerdict,
    Learn,
    Leave,
    ListAsMayBeGood,
    Mark,
    Retract,
    ReviewJunked,
    Sort,
    Step,
)
from hamkeep.sorting.tools import Tools
from hamkeep.store.records import Entry, Event, NewFilingLesson
from hamkeep.store.state import AccountState
from hamkeep.terms import Role, Source, Verdict
from hamkeep.training.features import derive, new_lesson
from hamkeep.training.filing_model import INBOX

_AT_DELIVERY = "judged so at delivery"  # the reason for a verdict that hamkeep would no longer give


class _Concluded(NamedTuple):
    step: Step
    message: ParsedMessage
    decision: Decision | None = None  # an explicit lesson needs none


def carry_out(tools: Tools, snapshot: Snapshot, steps: Sequence[Step], mover: Mover, report: Report) -> None:
    """Read the messages, commit all their outcomes and pending moves at once, and then send the moves."""
    readable = _read(tools, snapshot, steps, report)
    concluded = _conclude(tools, readable)
    staying, moves = [], []
    with tools.state.database.transaction():
        for one, (_, raw) in zip(concluded, readable, strict=True):
            step = one.step
            if isinstance(step.action, Mark) and not tools.state.messages.drop_request(step.message):
                continue
            tools.state.messages.place(step.message, step.placement, step.review_at, step.user_move)
            if isinstance(step.action, Acknowledge):
                if not tools.dry_run:  # it tells only what would change
                    staying.append(_acknowledge(tools, one, raw, snapshot.layout.target(Role.INBOX), mover))
                continue
            role, target = None, None
            if isinstance(step.action, ApplyVerdict | Mark) and (role := step.action.move_to):
                target = step.action.folder or snapshot.layout.target(role)
            entry = _record(tools, one, target, snapshot.facts.now)
            if role == Role.UNSURE:
                await_answer(tools.state, step.message.id, raw)
            if entry and role and not tools.dry_run:
                moves.append(mover.begin(step, entry, role))
            elif entry:
                staying.append(entry)
    for entry in staying:
        tools.journal.announce(entry)
    mover.send(moves)
    report.entries += staying
    judged = (one.step.copy for one in concluded if isinstance(one.step.action, ApplyVerdict))
    report.delays += [tools.clock() - copy.received_at for copy in judged if copy and not copy.origin]


def _acknowledge(tools: Tools, concluded: _Concluded, raw: RawMessage, inbox: str, mover: Mover) -> Entry:
    """Log it as a move from the inbox. The reasons are worked out anew, since none are kept at delivery."""
    step, message, decision = concluded
    assert isinstance(step.action, Acknowledge)
    assert step.copy
    assert decision
    verdict, folder = step.action.verdict, step.action.folder
    filed_in = folder if verdict == Verdict.HAM else None
    if not decision.sorts or (decision.verdict, decision.folder) != (verdict, filed_in):
        decision = Decision(verdict, _AT_DELIVERY, None, None, None, verdict)
    sorting = replace(
        step, action=ApplyVerdict(verdict, None, filed_in), copy=replace(step.copy, folder=inbox)
    )
    entry = _record(tools, _Concluded(sorting, message, decision), folder, tools.clock())
    assert entry
    if verdict == Verdict.UNSURE:
        await_answer(tools.state, step.message.id, raw)
    mover.adopt(step, entry, stayed=step.action.stayed)
    return entry


def _read(
    tools: Tools, snapshot: Snapshot, steps: Sequence[Step], report: Report
) -> list[tuple[Step, RawMessage]]:
    """A message that has gone meanwhile stays due, and is planned again when the next pass has seen where."""
    to_move = any(isinstance(step.action, Sort) for step in steps)
    contents = read(tools, snapshot, (step.copy for step in steps if step.copy), to_move=to_move)
    readable = []
    for step in steps:
        assert step.copy
        match contents.get(step.copy):
            case Download(raw, names):
                readable.append((replace(step, copy=replace(step.copy, flags=flags_of(names))), raw))
            case Failure(retry_at=None):
                tools.state.messages.give_up(step.message, step.placement, step.user_move)
            case Failure(retry_at):
                tools.state.messages.review(step.message.id, retry_at)
            case Refused() as refusal:
                report.problems.append(refusal)
    return readable


def _conclude(tools: Tools, readable: list[tuple[Step, RawMessage]]) -> list[_Concluded]:
    steps = [step for step, _ in readable]
    messages = receive_all(tools.account, tools.state.contacts, [raw for _, raw in readable])
    if not any(map(_needs_judging, steps)):
        return list(map(_Concluded, steps, messages))
    recorded = any(isinstance(step.action, Sort | Acknowledge | ReviewJunked) for step in steps)
    filing = any(isinstance(step.action, Sort | Acknowledge) for step in steps)
    decisions = tools.filter(filing=filing).decide_all(messages, explain=recorded)
    return list(map(_Concluded, map(conclude, steps, decisions), messages, decisions))


def _preview(message: ParsedMessage) -> str:
    return " ".join(message.text[:2000].split())


def _needs_judging(step: Step) -> bool:
    return isinstance(step.action, Sort | Acknowledge | ReviewJunked) or (
        isinstance(step.action, Learn) and step.action.source.inferred
    )


def _record(tools: Tools, concluded: _Concluded, target: str | None, at: float) -> Entry | None:
    step, message, decision = concluded
    assert step.copy
    lessons, journal, key, extract = tools.state.lessons, tools.journal, step.message.key, message.extract
    entry = Entry(tools.clock(), Event.SORTED, step.copy.folder, key, extract.sender, extract.subject)
    if decision and (score := decision.score):
        entry = replace(entry, score=score.probability, warned=bool(score.warnings))
    match step.action:
        case ApplyVerdict(verdict, _, folder) if decision:
            entry = replace(entry, verdict=verdict, reason=decision.reason, target=target, filed_in=folder)
            if folder:
                why = reason_for(decision.filing) if decision.filing else _AT_DELIVERY
                entry = replace(entry, filing_reason=why)
            preview = None if verdict == Verdict.HAM else _preview(message)
            return journal.record(entry, decision.explanation(), preview)
        case ListAsMayBeGood() if decision:
            entry = replace(
                entry, event=Event.MAY_BE_GOOD, reason=decision.rule.name if decision.rule else None
            )
            return journal.record(entry, decision.explanation(), _preview(message))
        case Leave():
            return journal.record(replace(entry, event=Event.LEFT))
        case Retract():
            if number := lessons.retract(key, at):
                return journal.record(replace(entry, event=Event.RETRACTED, lesson=number))
        case Learn(label, source):
            for number in lessons.append([new_lesson(key, label, source, at, message)]):
                entry = replace(entry, event=Event.LEARNED, verdict=Verdict(label), reason=source)
                return journal.record(replace(entry, lesson=number))
        case Mark() as mark:
            return _record_mark(tools.state, step, mark, message, target, at)
    return None


def _record_mark(
    state: AccountState, step: Step, mark: Mark, message: ParsedMessage, target: str | None, at: float
) -> Entry:
    request, key = step.message.request, step.message.key
    assert request
    assert request.id
    assert step.copy
    outcome: dict[str, Any] = {"folder": step.copy.folder, "target": target}
    if mark.label:
        numbers = state.lessons.append([new_lesson(key, mark.label, Source.USER, at, message)])
        outcome["lesson"] = numbers[0] if numbers else None
    if mark.folder:
        folder = INBOX if (mark.move_to or step.copy.role) == Role.INBOX else mark.folder
        lesson = NewFilingLesson(key, folder, Source.USER, at, message.extract.pack(), derive(message))
        outcome["filing_lesson"] = state.filings.append([lesson]).get(key)
        state.untaught.note_taught([(step.message.id, mark.folder)])
    state.activity.amend(request.id, **outcome)
    return replace(request, **outcome)
