"""When a message reached the user's provider."""

from email.utils import mktime_tz, parsedate_tz

from hamkeep.mail.raw_message import RawMessage


def delivery_time(message: RawMessage) -> float | None:
    """Return the time in the topmost Received field, which no sender can forge, if it has one."""
    try:
        date = parsedate_tz(message.first(b"received").rpartition(b";")[2][:200].decode("latin-1"))
        return float(mktime_tz(date)) if date else None
    except (ValueError, OverflowError):
        return None


def first_received(message: RawMessage, server_date: float) -> float:
    """Return the server's date, unless mbsync uploaded the message: it leaves a mark, and drops the date."""
    if not message.values(b"x-tuid"):
        return server_date
    if not message.values(b"received"):
        return 0.0  # it was never delivered at all
    delivered = delivery_time(message)
    return server_date if delivered is None else min(server_date, delivered)
