"""Mail that the mail server has filed by the verdict that hamkeep gave at delivery. Pure functions.

Such a verdict moves nothing here. It counts only for a message that is, or was seen to be, where it says.
"""

from hamkeep.sorting.snapshot import Facts
from hamkeep.sorting.steps import Acknowledge, Step
from hamkeep.store.records import Copy, Delivery, Discovery, Message, Placement, Placer
from hamkeep.terms import Role, Verdict

_INSTANT = 0.001  # seconds


def is_destination(delivery: Delivery, folder: str | None, role: Role) -> bool:
    if delivery.verdict == Verdict.HAM:
        return (folder, role) == (delivery.folder, Role.KEPT)
    return role == Role(delivery.verdict)


def acknowledgement(message: Message, facts: Facts) -> Step | None:
    """Return the step that makes its filing a move of hamkeep's own. Any move since then is the user's."""
    delivery, was = message.delivery, message.placement
    if not delivery or message.displaced or not any(is_recent(copy, facts) for copy in message.copies):
        return None
    there = [copy for copy in message.copies if is_destination(delivery, copy.folder, copy.role)]
    if was and was.folder and is_destination(delivery, was.folder, was.role):  # it has left already
        copy, folder, role = message.copies[0], was.folder, was.role
    elif there:
        copy, folder, role = there[0], there[0].folder, there[0].role
    else:
        return None
    # Only the user can have put a copy in the inbox. Any other may be due to a Sieve rule of theirs.
    stayed = copy in there and not copy.flags.deleted and all(c.role != Role.INBOX for c in message.copies)
    found = [each.found_at for each in message.copies]
    since = max(found) + _INSTANT if stayed else min(found) - _INSTANT
    action = Acknowledge(delivery.verdict, folder, stayed=stayed and len(found) == 1)
    placement = Placement(role, since, Placer.HAMKEEP, folder=folder)
    return Step(message, placement, action, copy, since + facts.settling_period if action.stayed else 0)


def is_recent(copy: Copy, facts: Facts) -> bool:
    """Old mail comes into view after a renumbering or a change of server, and is no news."""
    if copy.origin == Discovery.FIRST_RUN:
        return copy.received_at > facts.now - facts.settling_period
    return facts.horizon.is_new(copy)
