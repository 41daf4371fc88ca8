"""Carrying out a plan. What a step changes is committed together, so a crash neither loses nor repeats it."""

from collections.abc import Sequence

from hamkeep.batching import batches
from hamkeep.mail.pdf import sharing_pdf_time
from hamkeep.sorting.apply.moves import IN_FLIGHT, Mover
from hamkeep.sorting.apply.verdicts_and_lessons import carry_out
from hamkeep.sorting.filing_lessons import learn_folders
from hamkeep.sorting.pending_moves import has_reached
from hamkeep.sorting.report import Report
from hamkeep.sorting.snapshot import Snapshot
from hamkeep.sorting.steps import (
    Acknowledge,
    Close,
    Dismiss,
    Learn,
    Leave,
    Mark,
    Retract,
    ReviewJunked,
    Sort,
    Step,
)
from hamkeep.sorting.tools import BULK, Effort, Tools
from hamkeep.store.records import Event, PendingMove
from hamkeep.store.state import AccountState
from hamkeep.terms import Progress


def apply(
    tools: Tools,
    snapshot: Snapshot,
    steps: Sequence[Step],
    report: Report,
    progress: Progress,
    *,
    judging: bool,
) -> None:
    """Without `judging`, carry out only explicit lessons, requests and pending moves. The rest stay due."""
    report.problems += snapshot.problems
    report.unfinished = snapshot.unsettled
    mover = Mover(tools, snapshot, report)

    @sharing_pdf_time()
    def in_batches(chosen: list[Step], doing: str) -> None:
        if len(chosen) > BULK:
            tools.announce(Effort.BULK)
        chunks = list(batches(chosen, IN_FLIGHT))
        for chunk in progress(chunks, doing) if len(chunks) > 1 else chunks:
            carry_out(tools, snapshot, chunk, mover, report)

    for some in batches(step for step in steps if isinstance(step.action, Close | Dismiss | None)):
        with tools.state.database.transaction():
            for step in some:
                _note(tools.state, step)
    if not tools.dry_run:
        mover.create_missing_folders()
        mover.carry_on(steps)
    # The user's own lessons come first, so that the verdicts of the same pass profit from them.
    in_batches([step for step in steps if _is_explicit(step)], "Learning")
    in_batches([step for step in steps if isinstance(step.action, Leave)], "Sorting")
    if tools.account.file_into:
        learn_folders(tools, snapshot, report, progress, only_drags=not judging)
    sortings = [step for step in steps if isinstance(step.action, Sort | Acknowledge)]
    inferred = [
        step for step in steps if isinstance(step.action, ReviewJunked | Learn) and not _is_explicit(step)
    ]
    if judging and (sortings or inferred):
        tools.learner.catch_up(progress)
        if tools.learner.awaits_model:
            report.postponed = True
            return
        in_batches(sortings, "Sorting")
        in_batches(inferred, "Learning")


def _is_explicit(step: Step) -> bool:
    action = step.action
    return isinstance(action, Retract | Mark) or (isinstance(action, Learn) and not action.source.inferred)


def _note(state: AccountState, step: Step) -> None:
    message = step.message
    match step.action:
        case Close(moved):
            assert message.pending_move
            state.messages.close_pending_move(message.id, step.placement)
            twin_went = step.placement and has_reached(step.placement, message.pending_move)
            still_undone = message.pending_move.undoing and message.request  # which takes the move over
            if not moved and not twin_went and not still_undone:
                state.activity.amend(message.pending_move.entry, **_unmade(message.pending_move))
        case Dismiss(overtaken):
            assert message.request
            assert message.request.id
            if state.messages.drop_request(message) and overtaken:
                # A mark has come to nothing, and a verdict stands after all.
                state.activity.amend(message.request.id, undone=message.request.event == Event.MARKED)
            state.messages.place(message, step.placement, 0)
        case _:
            state.messages.place(message, step.placement, step.review_at, step.user_move)


def _unmade(pending: PendingMove) -> dict[str, object]:
    """Return what changes in the entry of a move that has come to nothing. A tap still names its folder."""
    if pending.undoing:
        return {"undone": False}
    return dict.fromkeys(["target"] if pending.requested else ["target", "filed_in", "filing_reason"])
