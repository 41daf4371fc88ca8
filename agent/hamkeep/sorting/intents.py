"""What has become of a move that hamkeep began. `assess` is a pure function."""

from enum import Enum, auto

from hamkeep.sorting.plan import is_untouched
from hamkeep.store.records import Copy, Intent, Stage
from hamkeep.terms import Role


class Outcome(Enum):
    MOVED = auto()  # whatever happened after that was the user's doing
    COPIED = auto()  # the copy is confirmed, and the original is still to be removed
    RETRY = auto()
    ABANDON = auto()  # hamkeep moved nothing, and it is too late to


def assess(intent: Intent, copies: tuple[Copy, ...], *, target_uidnext: int, can_expunge: bool) -> Outcome:
    source = original(intent, copies)
    live = [copy for copy in copies if not copy.flags.deleted]
    acted = intent.stage != Stage.REFUSED

    if acted and any(copy.folder == intent.target and copy.uid >= intent.target_uidnext for copy in live):
        unfinished = intent.by_copy and source and (can_expunge or not source.flags.deleted)
        return Outcome.COPIED if unfinished else Outcome.MOVED

    # Nothing of ours is in the target now. Something was, if the target has handed out a UID since.
    # A target that was renumbered or made anew (0) cannot say.
    went = intent.stage == Stage.DONE or (
        intent.stage == Stage.SENT and 0 < intent.target_uidnext < target_uidnext
    )
    if source is None or source.flags.deleted or intent.uid is None:
        # Retrying by folder, not by UID, would overrule a user who has moved it back.
        return Outcome.MOVED if went else Outcome.ABANDON
    if intent.by_copy and intent.stage in (Stage.DONE, Stage.UNCONFIRMED):
        return Outcome.MOVED if went else Outcome.ABANDON  # never a second copy
    if any(copy.found_at > intent.at and copy.role != Role.ALL_MAIL for copy in live if copy != source):
        return Outcome.ABANDON  # the user is moving it
    return Outcome.RETRY if intent.undoing or is_untouched(source) else Outcome.ABANDON


def original(intent: Intent, copies: tuple[Copy, ...]) -> Copy | None:
    """The copy that was to be moved. After a renumbering, one that the folder already held will do."""
    in_source = (copy for copy in copies if copy.folder == intent.source)
    return next(
        (copy for copy in in_source if copy.uid == intent.uid or (not intent.uid and copy.origin)), None
    )


def twin(intent: Intent, copies: tuple[Copy, ...]) -> Copy | None:
    """Another copy that sat beside the one that was moved: the message was delivered twice."""
    for copy in copies:
        beside = copy.folder == intent.source and copy.uid != intent.uid and copy.found_at <= intent.at
        if intent.uid and beside and not copy.flags.deleted and (intent.undoing or is_untouched(copy)):
            return copy
    return None
