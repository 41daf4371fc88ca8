"""Where messages went that left a folder unidentified. IMAP tells only how many there were."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from hamkeep.sorting.deliveries import is_destination, is_recent
from hamkeep.sorting.pending_moves import arrival, original
from hamkeep.sorting.plan import WANTED
from hamkeep.sorting.snapshot import Facts
from hamkeep.store.records import Copy, Discovery, Folder, Message, MoveStatus, Placement, Placer
from hamkeep.store.state import AccountState
from hamkeep.terms import Role

# A message that comes to the inbox from one of these was brought there, however new it is.
_HIDING = (Role.SPAM, Role.UNSURE, Role.UNCLEAR, Role.IGNORED)
# From these too, but they lose mail in so many ways that the dates must agree.
_HOLDING = (*_HIDING, Role.KEPT, Role.ALL_MAIL, Role.TRASH)
_FILED_FROM = (*WANTED, Role.SPAM, Role.UNSURE)
_DELIVERY_SECONDS = 2  # between a delivery's two dates


def account_for_departures(
    state: AccountState, messages: list[Message], facts: Facts, before: Mapping[str, Folder]
) -> tuple[list[Message], bool]:
    """Commit what they show. Also returns whether one may still turn up: folders are seen one by one."""
    left = [folder for folder in facts.folders.values() if folder.unseen_departures]
    if not left:
        return messages, False
    passed_through, left = _delivered_through(left, messages, facts)
    messages = [replace(one, placement=passed_through.get(one.id, one.placement)) for one in messages]
    newcomers = [
        copy for message in messages if not message.placement for copy in message.copies if not copy.origin
    ]
    from_inbox, from_hiding = _count(left, [Role.INBOX]), _count(left, _HIDING)
    binned = max(0, sum(copy.role == Role.TRASH for copy in newcomers) - from_inbox)
    went = [message for folder in left for message in _moved_through(folder, messages, binned)]
    strays = from_hiding - binned - len(went) - sum(map(_is_back_in_the_inbox, messages))
    in_inbox = [copy for copy in newcomers if copy.role == Role.INBOX]
    returned = _returned(in_inbox, _count(left, _HOLDING), strays, facts)
    dragged = _dragged([copy for copy in newcomers if copy.role == Role.SPAM], _count(left, WANTED), facts)
    filed = _filed(messages, newcomers, left, facts)

    brought = {copy: replace(copy, brought=True) for copy in returned + dragged + filed}
    done = {
        message.id: replace(message.pending_move, stage=MoveStatus.DONE)
        for message in went
        if message.pending_move
    }
    just_now = any(folder.unseen_departures > before[folder.name].unseen_departures for folder in left)
    unsettled = strays > 0 and not returned and just_now
    with state.database.transaction():
        state.messages.update_copies(facts.folders, brought.values())
        for message_id, placement in passed_through.items():
            state.messages.note_departure(message_id, placement)
        for message_id, pending in done.items():
            state.messages.save_pending_move(message_id, pending)
        state.folders.clear_unseen_departures(one for one in left if not (unsettled and one.role in _HIDING))
    return [
        replace(
            message,
            copies=tuple(brought.get(copy, copy) for copy in message.copies),
            pending_move=done.get(message.id, message.pending_move),
        )
        for message in messages
    ], unsettled


def _count(folders: Sequence[Folder], roles: Iterable[Role]) -> int:
    return sum(folder.unseen_departures for folder in folders if folder.role in roles)


def _moved_through(folder: Folder, messages: Sequence[Message], binned: int) -> list[Message]:
    """Those that hamkeep may or may not have moved there, if its UIDs have a gap for every one."""
    vanished = [
        message
        for message in messages
        if (pending := message.pending_move)
        and pending.target == folder.name
        and pending.stage in (MoveStatus.SENT, MoveStatus.UNCONFIRMED)
        and not arrival(message)
        and not ((source := original(message)) and not source.flags.deleted)
    ]
    return vanished if len(vanished) <= folder.unseen_departures - binned else []


def _delivered_through(
    left: list[Folder], messages: Sequence[Message], facts: Facts
) -> tuple[dict[int, Placement], list[Folder]]:
    """Return where mail was filed at delivery that has left since, and the folders less those departures.

    No script may have filed it at all, so the folder's UIDs must have a gap for every one.
    """
    newcomers = [
        one for one in messages if not one.placement and any(is_recent(c, facts) for c in one.copies)
    ]
    placements: dict[int, Placement] = {}
    remaining = []
    for folder in left:
        gone = {one.id for one in newcomers if _has_missed(one, folder) and one.id not in placements}
        others = (one for one in messages if not one.placement and not one.delivery)
        binned = sum(copy.role == Role.TRASH for one in others for copy in one.copies)
        if len(gone) <= folder.unseen_departures - binned:
            placements |= dict.fromkeys(
                gone, Placement(folder.role, 0.0, Placer.PROVIDER, folder=folder.name)
            )
            folder = folder._replace(unseen_departures=folder.unseen_departures - len(gone))
        remaining.append(folder)
    return placements, remaining


def _has_missed(message: Message, folder: Folder) -> bool:
    """Whether its verdict at delivery was for this folder, and it is in none such."""
    if not (delivery := message.delivery) or not is_destination(delivery, folder.name, folder.role):
        return False
    return not any(is_destination(delivery, copy.folder, copy.role) for copy in message.copies)


def _is_back_in_the_inbox(message: Message) -> bool:
    """Known from the inbox, it has been nowhere that hamkeep looks: snoozed."""
    was = message.placement
    if not was or was.role != Role.INBOX or was.missing_since is None:
        return False
    return [copy.role for copy in message.copies if copy.role != Role.ALL_MAIL] == [Role.INBOX]


def _dragged(junked: list[Copy], departures: int, facts: Facts) -> list[Copy]:
    """Those that came to Spam from among good mail. Old ones will teach, so each needs a departure."""
    if not departures:
        return []
    new = [copy for copy in junked if facts.horizon.is_new(copy)]
    return junked if len(junked) - len(new) <= departures else new


def _filed(
    messages: Sequence[Message], newcomers: list[Copy], left: list[Folder], facts: Facts
) -> list[Copy]:
    """Return the mail that the user moved to kept folders, if there is a departure for each.

    New mail may have been filed by a rule, so for that only the inbox's departures count.
    """
    kept = [
        copy
        for message in messages
        if not message.placement and all(each.role != Role.INBOX for each in message.copies)
        for copy in message.copies
        if copy.role == Role.KEPT
        and copy.origin in (None, Discovery.CREATED)  # people make a folder and fill it at once
        and not (message.delivery and is_destination(message.delivery, copy.folder, copy.role))
    ]
    new = [copy for copy in kept if facts.horizon.is_new(copy)]
    old = [copy for copy in kept if not facts.horizon.is_new(copy)]
    discarded = sum(c.role == Role.TRASH or (c.role == Role.SPAM and _came_late(c)) for c in newcomers)
    spare = _count(left, [Role.INBOX]) - discarded - len(old)
    if len(new) > spare:
        new = list(filter(_came_late, new))
    return (old if len(old) <= _count(left, _FILED_FROM) else []) + (new if len(new) <= spare else [])


def _returned(arrivals: list[Copy], departures: int, strays: int, facts: Facts) -> list[Copy]:
    """Return those that may have come from another folder: never more than have left one."""
    if len(arrivals) <= strays:
        return arrivals
    out_of_turn = _out_of_turn(arrivals, facts)
    if len(out_of_turn) <= departures:
        return out_of_turn
    return sorted(out_of_turn, key=lambda copy: (-_lag(copy), copy.received_at))[: max(strays, 0)]


def _out_of_turn(arrivals: list[Copy], facts: Facts) -> list[Copy]:
    """Those whose dates show that they were somewhere else first."""
    out_of_turn, latest = [], min(facts.horizon.newest, facts.horizon.looked_at)
    usual_lag = min(map(_lag, arrivals), default=0.0)
    for copy in sorted(arrivals, key=lambda copy: copy.uid):
        if copy.received_at < latest or _lag(copy) > usual_lag + _DELIVERY_SECONDS:
            out_of_turn.append(copy)
        latest = max(latest, copy.received_at)
    return out_of_turn


def _came_late(copy: Copy) -> bool:
    return _lag(copy) > _DELIVERY_SECONDS


def _lag(copy: Copy) -> float:
    """From reaching the server until it came into this folder."""
    return 0.0 if copy.saved_at is None else copy.saved_at - copy.received_at
