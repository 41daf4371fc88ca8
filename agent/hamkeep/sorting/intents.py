"""What has become of a move that hamkeep began, and what is left to do. These are pure functions."""

from hamkeep.sorting.snapshot import Facts
from hamkeep.sorting.steps import Close, Remove, Send, SetSeen, Step
from hamkeep.store.records import Copy, Intent, Message, Placement, Placer, Stage
from hamkeep.terms import Role

# How long a server that has said OK may take to show the message in its new folder.
_MOST_LAG = 600


def follow_up(message: Message, facts: Facts) -> Step | None:
    """None if it is too early to tell."""
    intent, was = message.intent, message.placement
    assert intent
    source, arrived = original(message), arrival(message)
    if arrived and intent.by_copy and source and not source.flags.deleted:
        # If the user has read or flagged the original since, it is the copy that goes.
        touched_since = source.flags.seen > arrived.flags.seen or source.flags.handled > arrived.flags.handled
        return Step(message, was, Remove(), arrived if touched_since else source)
    if arrived and intent.by_copy and source and facts.can_expunge:
        return Step(message, was, Remove(), source)
    if arrived and intent.seen not in (None, arrived.flags.seen):
        return Step(message, was, SetSeen(bool(intent.seen)), arrived)
    if arrived:
        return _moved(message, intent)

    live = [copy for copy in message.copies if not copy.flags.deleted and copy.role != Role.ALL_MAIL]
    # A copy that was in the target before the command is a twin, which hamkeep has just moved.
    twins = [copy for copy in live if copy.folder == intent.target and copy.uid < intent.target_uidnext]
    user_is_moving_it = any(copy.found_at > intent.at for copy in live if copy not in (source, *twins))
    lagging = intent.stage == Stage.UNCONFIRMED and facts.now < intent.at + _MOST_LAG
    hidden = facts.unidentified.get(intent.target, -1) >= intent.target_uidnext
    if intent.stage != Stage.REFUSED and (hidden or lagging) and not user_is_moving_it:
        return None

    went, abandoned = intent.stage == Stage.DONE, Step(message, was, Close(moved=False))
    # Retrying by folder, not by UID, would overrule a user who has moved it back.
    if source is None or source.flags.deleted or intent.uid is None:
        return _moved(message, intent) if went else abandoned
    if intent.by_copy and intent.stage in (Stage.DONE, Stage.UNCONFIRMED):  # never a second copy
        return _moved(message, intent) if went and user_is_moving_it else abandoned
    if user_is_moving_it or message.wish or not _may_move(intent, source):
        return abandoned
    return Step(message, was, Send(), source)


def placement_after(intent: Intent) -> Placement:
    by = Placer.USER if intent.wished else Placer.HAMKEEP
    return Placement(intent.target_role, intent.at, by, settled=intent.wished)


def arrival(message: Message) -> Copy | None:
    """The copy that hamkeep made in the target."""
    intent = message.intent
    assert intent
    in_target = (copy for copy in message.copies if copy.folder == intent.target and not copy.flags.deleted)
    acted = intent.stage != Stage.REFUSED
    return next((copy for copy in in_target if acted and copy.uid >= intent.target_uidnext), None)


def original(message: Message) -> Copy | None:
    """The copy that was to be moved. After a renumbering, one that the folder already held will do."""
    intent = message.intent
    assert intent
    in_source = (copy for copy in message.copies if copy.folder == intent.source)
    return next(
        (copy for copy in in_source if copy.uid == intent.uid or (not intent.uid and copy.origin)), None
    )


def _moved(message: Message, intent: Intent) -> Step:
    """Whatever happened after that was the user's doing. If it was delivered twice, its twin follows."""
    for copy in message.copies:
        beside = copy.folder == intent.source and copy.uid != intent.uid and copy.found_at <= intent.at
        if intent.uid and beside and not copy.flags.deleted and _may_move(intent, copy):
            return Step(message, placement_after(intent), Send(), copy)
    return Step(message, placement_after(intent), Close(moved=True))


def _may_move(intent: Intent, copy: Copy) -> bool:
    # Allowed mail is returned from the spam folder even if it was read there.
    return intent.wished or intent.target_role == Role.INBOX or not copy.flags.touched
