"""Carrying out the plan. Each step's lesson, history entry and new placement are committed together."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any, NamedTuple

from hamkeep.api import Label
from hamkeep.batching import batches
from hamkeep.imap.mailbox import Fetched
from hamkeep.learning import policy
from hamkeep.learning.judgement import Explanation, Judgement
from hamkeep.mail.extract import Extract
from hamkeep.sorting.moves import Mover
from hamkeep.sorting.plan import Learn, Restore, Retract, Rules, Screen, Sort, Step, plan
from hamkeep.sorting.trust import overruling
from hamkeep.sorting.work import Work, flags_of
from hamkeep.store.records import Entry, Event, Message, NewLesson, Placer
from hamkeep.terms import Role, Source, Verdict

Planned = tuple[Message, Step]
_BATCH = 30  # messages held in memory, and so the longest that their flags can be out of date


class _Decision(NamedTuple):
    message: Message
    step: Step
    entry: Entry
    explanation: dict[str, Any]


def apply_plan(work: Work, mover: Mover, rules: Rules, *, sort: bool = True) -> None:
    """The user's own lessons come first, so that the verdicts of the same pass profit from them."""
    planned = _plan_all(work, rules)
    corrections = [pair for pair in planned if _is_correction(pair[1])]
    sortings = [pair for pair in planned if isinstance(pair[1].action, Sort)]
    weak = [pair for pair in planned if not _is_correction(pair[1]) and not isinstance(pair[1].action, Sort)]

    for message, step, _, extract in _read(work, corrections, "Learning"):
        _learn(work, message, step, extract, None, rules.now)
    if not sort or not (sortings or weak):
        return
    work.learner.catch_up(work.progress)
    ready = work.learner.ready
    if ready:
        for batch in batches(_read(work, sortings, "Sorting"), _BATCH):
            _sort(work, mover, batch)
    else:
        _leave_unjudged(work, sortings)
    for message, step, _, extract in _read(work, weak, "Learning"):
        _learn(work, message, step, extract, work.learner.judge(extract) if ready else None, rules.now)


def _plan_all(work: Work, rules: Rules) -> list[Planned]:
    """Commit the steps that need no action, and return the others."""
    messages = work.state.messages
    due = messages.due(rules.now) + (messages.found([Role.INBOX]) if rules.backlog else [])
    planned: list[Planned] = []
    for ids in batches(sorted(set(due))):
        steps = [
            (message, _step_for(work, message, rules)) for message in work.load(ids) if not message.intent
        ]
        with work.state.database.transaction():
            for message, step in steps:
                if step.action:
                    planned.append((message, step))
                else:
                    messages.place(message, step.placement, step.review_at)
    return planned


def _step_for(work: Work, message: Message, rules: Rules) -> Step:
    step = plan(message, rules)
    if not isinstance(step.action, Restore):
        return step
    standing = work.state.lessons.standing_for([message.key]).get(message.key)
    return replace(step, action=step.action.lesson if standing and standing.label == Label.SPAM else None)


def _is_correction(step: Step) -> bool:
    return isinstance(step.action, Retract) or (
        isinstance(step.action, Learn) and not step.action.source.weak
    )


def _read(work: Work, planned: list[Planned], doing: str) -> Iterator[tuple[Message, Step, Fetched, Extract]]:
    """A message that has gone meanwhile stays due, and is planned again when the next pass has seen where."""
    chunks = list(batches(planned, _BATCH))
    for chunk in work.progress(chunks, doing) if len(chunks) > 1 else chunks:
        contents = work.read(step.copy for _, step in chunk if step.copy)
        for message, step in chunk:
            if step.copy not in contents:
                continue
            content = contents[step.copy]
            if isinstance(content, Fetched):
                yield message, step, content, work.receive(content.raw)
            elif content is None:
                work.state.messages.place(message, step.placement, None)
            else:
                work.state.messages.review(message.id, content)


def _leave_unjudged(work: Work, sortings: list[Planned]) -> None:
    with work.state.database.transaction():
        for message, step in sortings:
            assert step.placement
            work.state.messages.place(message, replace(step.placement, by=Placer.UNKNOWN), step.review_at)


def _sort(work: Work, mover: Mover, batch: list[tuple[Message, Step, Fetched, Extract]]) -> None:
    staying = []
    lessons = work.state.lessons.standing_for([message.key for message, *_ in batch])
    # An imported lesson can be all that remains of a rescue.
    rescued = {
        key for key, lesson in lessons.items() if (lesson.label, lesson.source) == (Label.HAM, Source.USER)
    }
    explanations = work.learner.explain_all([extract for *_, extract in batch])
    for (message, step, fetched, extract), explanation in zip(batch, explanations, strict=True):
        if message.key in rescued or any(flags_of(fetched.flags)):  # the user has got to it first
            work.state.messages.place(message, step.placement, step.review_at)
            continue
        decision = _decide(work, message, step, fetched.raw, extract, explanation)
        if not decision.entry.target or work.dry_run:
            staying.append(decision)
            continue
        assert step.copy
        intent = mover.prepare(step.copy, decision.entry.target, Role(str(decision.entry.verdict)))
        with work.state.database.transaction():
            entry = _record(work, decision)
            assert entry.id
            intent = replace(intent, entry=entry.id)
            work.state.messages.save_intent(message.id, intent)
        if mover.send(message.id, intent):
            work.journal.announce(entry)
    # Only a move needs a commit of its own, and each commit waits for the disk.
    with work.state.database.transaction():
        entries = [_record(work, decision) for decision in staying]
    for entry in entries:
        work.journal.announce(entry)


def _decide(
    work: Work, message: Message, step: Step, raw: bytes, extract: Extract, explanation: Explanation
) -> _Decision:
    rule = overruling(work.account, work.state, raw, explanation.judgement)
    verdict = rule.verdict if rule else explanation.judgement.verdict
    entry = replace(
        _entry(work, Event.SORTED, message, step, extract),
        verdict=verdict,
        score=explanation.judgement.score,
        reason=rule.name if rule else explanation.judgement.rule,
        target=None if verdict == Verdict.HAM else work.layout.target(Role(verdict)),
    )
    return _Decision(message, step, entry, asdict(explanation))


def _record(work: Work, decision: _Decision) -> Entry:
    work.state.messages.place(decision.message, decision.step.placement, decision.step.review_at)
    return work.journal.record(decision.entry, decision.explanation)


def _learn(
    work: Work, message: Message, step: Step, extract: Extract, judgement: Judgement | None, at: float
) -> None:
    state, action, placement = work.state, step.action, step.placement
    assert placement
    entry = replace(
        _entry(work, Event.LEARNED, message, step, extract), score=judgement.score if judgement else None
    )
    lesson = action.lesson if isinstance(action, Screen) else action
    accepted = isinstance(lesson, Learn) and policy.accepts(lesson.source, lesson.label, judgement)
    noted: Entry | None = None
    with state.database.transaction():
        if isinstance(action, Screen) and not accepted:
            placement = replace(placement, may_be_good=True)
            explanation = asdict(work.learner.explain(extract))
            noted = work.journal.record(replace(entry, event=Event.MAY_BE_GOOD), explanation)
        elif isinstance(action, Retract):
            if number := state.lessons.retract(message.key, at):
                noted = work.journal.record(replace(entry, event=Event.RETRACTED, lesson=number))
        elif isinstance(lesson, Learn) and accepted:
            offered = NewLesson(message.key, lesson.label, lesson.source, at, extract.pack())
            for number in state.lessons.append([offered]):
                entry = replace(entry, verdict=Verdict(lesson.label), reason=lesson.source, lesson=number)
                noted = work.journal.record(entry)
        state.messages.place(message, placement, step.review_at)
    if noted:
        work.journal.announce(noted)


def _entry(work: Work, event: Event, message: Message, step: Step, extract: Extract) -> Entry:
    assert step.copy
    return Entry(work.clock(), event, step.copy.folder, message.key, extract.sender, extract.subject)
