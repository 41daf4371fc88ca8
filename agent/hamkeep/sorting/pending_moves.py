"""What has become of a move that hamkeep began, and what is left to do. These are pure functions."""

from hamkeep.config.settings import DAY
from hamkeep.imap.listing import is_the_inbox
from hamkeep.sorting.snapshot import Facts
from hamkeep.sorting.steps import Close, Remove, Send, SetSeen, Step
from hamkeep.store.records import Copy, Discovery, Message, MoveStatus, PendingMove, Placement, Placer
from hamkeep.terms import Role

# How long a server that has said OK may take to show the message in its new folder.
_MOST_LAG = 600


def follow_up(message: Message, facts: Facts) -> Step | None:
    """None if it is too early to tell."""
    pending, was = message.pending_move, message.placement
    assert pending
    source, arrived = original(message), arrival(message)
    if arrived and pending.by_copy and source and not source.flags.deleted:
        # If the user has read or flagged the original since, it is the copy that goes.
        touched_since = source.flags.seen > arrived.flags.seen or source.flags.handled > arrived.flags.handled
        return Step(message, was, Remove(), arrived if touched_since else source)
    if arrived and pending.by_copy and source and facts.can_expunge:
        return Step(message, was, Remove(), source)
    if arrived and pending.seen not in (None, arrived.flags.seen):
        return Step(message, was, SetSeen(bool(pending.seen)), arrived)
    if arrived:
        return _moved(message, pending)

    live = [copy for copy in message.copies if not copy.flags.deleted and copy.role != Role.ALL_MAIL]
    # A copy that was in the target before the command is a twin, which hamkeep has just moved.
    twins = [copy for copy in live if copy.folder == pending.target and copy.uid < pending.target_uidnext]
    user_is_moving_it = any(copy.found_at > pending.at for copy in live if copy not in (source, *twins))
    lagging = pending.stage == MoveStatus.UNCONFIRMED and facts.now < pending.at + _MOST_LAG
    hidden = facts.unidentified.get(pending.target, -1) >= pending.target_uidnext
    if pending.stage != MoveStatus.REFUSED and (hidden or lagging) and not user_is_moving_it:
        return None

    went, abandoned = pending.stage == MoveStatus.DONE, Step(message, was, Close(moved=False))
    # Retrying by folder, not by UID, would overrule a user who has moved it back.
    if source is None or source.flags.deleted or pending.uid is None:
        return _moved(message, pending) if went else abandoned
    if pending.by_copy and pending.stage in (MoveStatus.DONE, MoveStatus.UNCONFIRMED):  # never a second copy
        return _moved(message, pending) if went and user_is_moving_it else abandoned
    if user_is_moving_it or message.request or not _may_move(pending, source) or _has_no_home(pending, facts):
        return abandoned
    return Step(message, was, Send(), source)


def placement_after(pending: PendingMove, was: Placement | None) -> Placement:
    """What the user has asked for teaches nothing further, unless it only moved among good mail."""
    by = Placer.USER if pending.requested else Placer.HAMKEEP
    settling = was and not was.settled and {was.role, pending.target_role} <= {Role.INBOX, Role.KEPT}
    settled = pending.requested and not settling
    return Placement(pending.target_role, pending.at, by, settled, folder=pending.target)


def has_reached(placement: Placement, pending: PendingMove) -> bool:
    """A move between two kept folders leaves the role as it was."""
    stayed = pending.target_role == Role.KEPT and placement.folder == pending.source
    return placement.role == pending.target_role and not stayed


def arrival(message: Message) -> Copy | None:
    """The copy that hamkeep made in the target."""
    pending = message.pending_move
    assert pending
    in_target = (copy for copy in message.copies if _is_in_target(copy, pending) and not copy.flags.deleted)
    acted = pending.stage != MoveStatus.REFUSED
    return next((copy for copy in in_target if acted and copy.uid >= pending.target_uidnext), None)


def original(message: Message) -> Copy | None:
    """The copy that was to be moved. After a renumbering, one that the folder already held will do."""
    pending = message.pending_move
    assert pending
    in_source = (copy for copy in message.copies if _is_in_source(copy, pending))
    return next(
        (copy for copy in in_source if copy.uid == pending.uid or (not pending.uid and copy.origin)), None
    )


def _is_in_target(copy: Copy, pending: PendingMove) -> bool:
    if copy.folder == pending.target:
        return True
    # A folder whose numbering is lost may have been renamed. If both were, only roles tell them apart.
    renamed = not pending.target_uidnext and _is_in_new_folder(copy, pending)
    return renamed and (pending.uid is not None or copy.role == pending.target_role)


def _is_in_source(copy: Copy, pending: PendingMove) -> bool:
    if copy.folder == pending.source:
        return True
    renamed = pending.uid is None and not is_the_inbox(pending.source) and _is_in_new_folder(copy, pending)
    return renamed and copy.role != pending.target_role


def _is_in_new_folder(copy: Copy, pending: PendingMove) -> bool:
    """Whether it is in a folder whose name has appeared since the move began."""
    is_new = copy.origin == Discovery.CREATED and copy.found_at >= pending.at
    return is_new and copy.folder not in (pending.source, pending.target)


def _moved(message: Message, pending: PendingMove) -> Step:
    """Whatever happened after that was the user's doing. If it was delivered twice, its twin follows."""
    placement = placement_after(pending, message.placement)
    for copy in message.copies:
        beside = copy.folder == pending.source and copy.uid != pending.uid and copy.found_at <= pending.at
        if pending.uid and beside and not copy.flags.deleted and _may_move(pending, copy):
            return Step(message, placement, Send(), copy)
    return Step(message, placement, Close(moved=True))


def _may_move(pending: PendingMove, copy: Copy) -> bool:
    # Allowed mail is returned from the spam folder even if it was read there.
    return pending.requested or pending.target_role == Role.INBOX or not copy.flags.touched


def _has_no_home(pending: PendingMove, facts: Facts) -> bool:
    """Whether it was to go to a kept folder that has gone, is no longer filed into, or takes no mail."""
    if pending.target_role != Role.KEPT:
        return False
    target = facts.folders.get(pending.target)
    refuses = pending.stage == MoveStatus.REFUSED and facts.now > pending.at + DAY
    return not target or (not pending.requested and (refuses or not target.filed_into))
