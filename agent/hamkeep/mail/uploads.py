"""Mail that a client uploaded, and the server dated as if it had just arrived."""

from contextlib import suppress
from email.utils import parsedate_to_datetime

from hamkeep.mail.fields import raw_values


def first_received(raw: bytes, server_date: float) -> float:
    """mbsync leaves a mark and drops the date. A sender can forge the mark, but not the topmost Received."""
    if not raw_values(raw, ("x-tuid",)):
        return server_date
    relays = raw_values(raw, ("received",))
    if not relays:
        return 0.0  # it was never delivered at all
    with suppress(ValueError, OverflowError):
        stamp = relays[0].rpartition(b";")[2][:200].decode("latin-1")
        return min(server_date, parsedate_to_datetime(stamp).timestamp())
    return server_date
