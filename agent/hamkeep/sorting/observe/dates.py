"""Whether the dates in a renumbered folder can be believed.

A restore can give all mail today's date. Where some of it was known by UID alone, that would pass for new. So
such a folder's copies are RELISTED, and never new, until something confirms their dates.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from hamkeep.mail.raw_message import RawMessage
from hamkeep.mail.received import delivery_time
from hamkeep.store.records import Discovery, Folder, Message
from hamkeep.store.state import AccountState

_MOST_DELIVERY_SECONDS = 3600  # from the last Received field until the message is in its folder


def header_confirms(message: RawMessage, server_date: float) -> bool:
    delivered = delivery_time(message)
    return delivered is not None and abs(server_date - delivered) <= _MOST_DELIVERY_SECONDS


def with_confirmed_dates(
    state: AccountState, messages: list[Message], folders: Mapping[str, Folder]
) -> list[Message]:
    """Believe, and commit, the dates in each folder where most of the known mail has kept its own."""
    relisted = [(one, copy) for one in messages for copy in one.copies if copy.origin == Discovery.RELISTED]
    votes: Counter[str] = Counter()
    for message, copy in relisted:
        if message.displaced:
            votes[copy.folder] += 1 if copy.received_at == message.received_at else -1
    confirmed = {
        copy: replace(copy, origin=Discovery.RENUMBERED)
        for message, copy in relisted
        if not message.placement and votes[copy.folder] > 0
    }
    if not confirmed:
        return messages
    state.messages.update_copies(folders, confirmed.values())
    return [replace(one, copies=tuple(confirmed.get(copy, copy) for copy in one.copies)) for one in messages]
