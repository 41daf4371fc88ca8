"""The steps that need a message's text: its verdict, or its lesson."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import NamedTuple

from hamkeep.imap.errors import Refused
from hamkeep.imap.fetching import Fetched
from hamkeep.mail.document import build_document
from hamkeep.mail.extract import Extract
from hamkeep.sorting.apply.moves import Mover
from hamkeep.sorting.arrival import receive
from hamkeep.sorting.plan import conclude
from hamkeep.sorting.reading import Failure, flags_of, read
from hamkeep.sorting.report import Report
from hamkeep.sorting.snapshot import Snapshot
from hamkeep.sorting.steps import (
    ApplyVerdict,
    Learn,
    ListAsMayBeGood,
    Mark,
    Retract,
    ReviewJunked,
    Sort,
    Step,
)
from hamkeep.sorting.tools import Tools
from hamkeep.sorting.trust import Rule, overruling
from hamkeep.store.records import Entry, Event, NewLesson
from hamkeep.terms import Source, Verdict
from hamkeep.training.judgement import Explanation


class _Decision(NamedTuple):
    step: Step
    extract: Extract
    rule: Rule | None = None
    explanation: Explanation | None = None


def decide(tools: Tools, snapshot: Snapshot, steps: Sequence[Step], mover: Mover, report: Report) -> None:
    """One commit for the whole batch, with the pending moves of its moves, which are then sent together."""
    decisions = _conclude(tools, _read(tools, snapshot, steps, report))
    staying, moves = [], []
    with tools.state.database.transaction():
        for decision in decisions:
            step = decision.step
            if isinstance(step.action, Mark) and not tools.state.messages.drop_request(step.message):
                continue
            tools.state.messages.place(step.message, step.placement, step.review_at)
            role = step.action.move_to if isinstance(step.action, ApplyVerdict | Mark) else None
            entry = _record(tools, decision, role and snapshot.layout.target(role), snapshot.facts.now)
            if entry and role and not tools.dry_run:
                moves.append(mover.begin(step, entry, role))
            elif entry:
                staying.append(entry)
    for entry in staying:
        tools.journal.announce(entry)
    mover.send(moves)
    report.entries += staying
    filed = (one.step.copy for one in decisions if isinstance(one.step.action, ApplyVerdict))
    report.delays += [tools.clock() - copy.received_at for copy in filed if copy and not copy.origin]


def _read(
    tools: Tools, snapshot: Snapshot, steps: Sequence[Step], report: Report
) -> list[tuple[Step, bytes]]:
    """A message that has gone meanwhile stays due, and is planned again when the next pass has seen where."""
    to_move = any(isinstance(step.action, Sort) for step in steps)
    contents = read(tools, snapshot, (step.copy for step in steps if step.copy), to_move=to_move)
    readable = []
    for step in steps:
        assert step.copy
        match contents.get(step.copy):
            case Fetched(raw=raw, flags=names):
                readable.append((replace(step, copy=replace(step.copy, flags=flags_of(names))), raw))
            case Failure(retry_at=None):
                tools.state.messages.give_up(step.message, step.placement)
            case Failure(retry_at):
                tools.state.messages.review(step.message.id, retry_at)
            case Refused() as refusal:
                report.problems.append(refusal)
    return readable


def _conclude(tools: Tools, readable: list[tuple[Step, bytes]]) -> list[_Decision]:
    account, state, learner = tools.account, tools.state, tools.learner
    extracts = [receive(account, state.contacts, raw) for _, raw in readable]
    if not any(_needs_judging(step) for step, _ in readable):
        return [_Decision(step, extract) for (step, _), extract in zip(readable, extracts, strict=True)]
    explanations = learner.explain_all(extracts) if learner.ready else [None] * len(extracts)
    decisions = []
    for (step, raw), extract, explanation in zip(readable, extracts, explanations, strict=True):
        judgement = explanation.judgement if explanation else None
        rule = overruling(account, state, raw, judgement)
        decisions.append(_Decision(conclude(step, rule, judgement), extract, rule, explanation))
    return decisions


def _text(extract: Extract) -> str:
    return " ".join(build_document(extract).text[:2000].split())


def _needs_judging(step: Step) -> bool:
    return isinstance(step.action, Sort | ReviewJunked) or (
        isinstance(step.action, Learn) and step.action.source.inferred
    )


def _record(tools: Tools, decision: _Decision, target: str | None, at: float) -> Entry | None:
    step, extract, rule, explanation = decision
    assert step.copy
    lessons, journal, key = tools.state.lessons, tools.journal, step.message.key
    judgement = explanation.judgement if explanation else None
    entry = Entry(tools.clock(), Event.SORTED, step.copy.folder, key, extract.sender, extract.subject)
    entry = replace(entry, score=judgement.score if judgement else None)
    clues = (
        asdict(explanation)
        if explanation and isinstance(step.action, ApplyVerdict | ListAsMayBeGood)
        else None
    )
    match step.action:
        case ApplyVerdict(verdict):
            reason = rule.name if rule else judgement.rule if judgement else None
            entry = replace(entry, verdict=verdict, reason=reason, target=target)
            text = _text(extract) if verdict == Verdict.UNSURE else None
            return journal.record(entry, clues, text)
        case ListAsMayBeGood():
            entry = replace(entry, event=Event.MAY_BE_GOOD, reason=rule.name if rule else None)
            return journal.record(entry, clues, _text(extract))
        case Retract():
            if number := lessons.retract(key, at):
                return journal.record(replace(entry, event=Event.RETRACTED, lesson=number))
        case Learn(label, source):
            for number in lessons.append([NewLesson(key, label, source, at, extract.pack())]):
                entry = replace(entry, event=Event.LEARNED, verdict=Verdict(label), reason=source)
                return journal.record(replace(entry, lesson=number))
        case Mark(label):
            request = step.message.request
            assert request
            assert request.id
            numbers = lessons.append([NewLesson(key, label, Source.USER, at, extract.pack())])
            number = numbers[0] if numbers else None
            tools.state.activity.amend(request.id, folder=step.copy.folder, target=target, lesson=number)
            return replace(request, folder=step.copy.folder, target=target, lesson=number)
    return None
