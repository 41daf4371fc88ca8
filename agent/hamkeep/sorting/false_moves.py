"""What can look like a move and is none: a second delivery, a renamed folder, new UIDs. Pure functions."""

from hamkeep.sorting.snapshot import Facts
from hamkeep.store.records import Copy, Discovery, Displacement, Message, Placement
from hamkeep.terms import Role

_UPLOAD_SECONDS = 3600  # how long a client may take between uploading a message and deleting the original


def may_be_redelivered(message: Message, was: Placement, copy: Copy, facts: Facts) -> bool:
    """Whether a second delivery explains this copy as well as a move does. Most moves keep the date."""
    others = [other for other in message.copies if other is not copy and not other.flags.deleted]
    same_date = copy.received_at == message.received_at
    first_stayed = any(other.role == was.role for other in others) and not facts.gmail
    first_binned = any(other.role == Role.TRASH and other.found_at >= copy.found_at for other in others)
    if first_stayed or first_binned:
        return not same_date or copy.role == Role.INBOX
    if was.missing_since is None or same_date:
        return False
    return facts.now - was.missing_since > _UPLOAD_SECONDS or (was.role == Role.SPAM and facts.spam_emptied)


def is_listed_again(copy: Copy) -> bool:
    """Whether this copy came into view because its folder was renumbered or restored."""
    return copy.origin in (Discovery.RENUMBERED, Discovery.RELISTED, Discovery.RESTORED)


def is_in_renamed_folder(message: Message, copy: Copy) -> bool:
    """Whether the message's folder has gone, and this copy is in one that is new, at least by name."""
    if message.displaced == Displacement.VANISHED:
        return copy.origin is not None
    # The server may have made a new Junk in place of the renamed one.
    return message.displaced == Displacement.RENUMBERED and copy.origin == Discovery.CREATED
