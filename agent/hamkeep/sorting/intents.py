"""What has become of a move that hamkeep began. `assess` is a pure function."""

from enum import Enum, auto
from typing import NamedTuple

from hamkeep.sorting.plan import is_untouched
from hamkeep.store.records import Copy, Intent, Stage
from hamkeep.terms import Role

# How long a server that has said OK may take to show the message in its new folder.
_MOST_LAG = 600


class Outcome(Enum):
    MOVED = auto()  # whatever happened after that was the user's doing
    COPIED = auto()  # the copy is confirmed, and the original is still to be removed
    WITHDRAW = auto()  # the user has read or flagged the original since, so it is the copy that goes
    RETRY = auto()
    WAIT = auto()
    ABANDON = auto()  # hamkeep moved nothing, and it is too late to


class Target(NamedTuple):
    """The target folder as it is now."""

    uidnext: int
    hides_arrivals: bool  # it holds a newcomer that could not be fetched yet


def assess(
    intent: Intent, copies: tuple[Copy, ...], target: Target, now: float, *, can_expunge: bool
) -> Outcome:
    source = original(intent, copies)
    if copy := arrival(intent, copies):
        if not (intent.by_copy and source):
            return Outcome.MOVED
        if source.flags.deleted:
            return Outcome.COPIED if can_expunge else Outcome.MOVED
        touched_since = any(there > here for there, here in zip(source.flags, copy.flags, strict=True))
        return Outcome.WITHDRAW if touched_since else Outcome.COPIED

    live = [copy for copy in copies if not copy.flags.deleted and copy.role != Role.ALL_MAIL]
    # A copy that was in the target before the command is a twin, which hamkeep has just moved.
    twins = [copy for copy in live if copy.folder == intent.target and copy.uid < intent.target_uidnext]
    user_is_moving_it = any(copy.found_at > intent.at for copy in live if copy not in (source, *twins))
    lagging = intent.stage == Stage.UNCONFIRMED and now < intent.at + _MOST_LAG
    if intent.stage != Stage.REFUSED and (target.hides_arrivals or lagging) and not user_is_moving_it:
        return Outcome.WAIT

    # Nothing of ours is in the target now. Something was, if the target has handed out a UID since.
    # A target that was renumbered or made anew (0) cannot say.
    went = intent.stage == Stage.DONE or (
        intent.stage == Stage.SENT and 0 < intent.target_uidnext < target.uidnext
    )
    if source is None or source.flags.deleted or intent.uid is None:
        # Retrying by folder, not by UID, would overrule a user who has moved it back.
        return Outcome.MOVED if went else Outcome.ABANDON
    if intent.by_copy and intent.stage in (Stage.DONE, Stage.UNCONFIRMED):
        return Outcome.MOVED if went and user_is_moving_it else Outcome.ABANDON  # never a second copy
    if user_is_moving_it:
        return Outcome.ABANDON
    return Outcome.RETRY if intent.undoing or is_untouched(source) else Outcome.ABANDON


def arrival(intent: Intent, copies: tuple[Copy, ...]) -> Copy | None:
    """The copy that hamkeep made in the target."""
    in_target = (copy for copy in copies if copy.folder == intent.target and not copy.flags.deleted)
    acted = intent.stage != Stage.REFUSED
    return next((copy for copy in in_target if acted and copy.uid >= intent.target_uidnext), None)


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
