"""Times as people type and read them, in the local time zone."""

import time
from datetime import datetime

from hamkeep.errors import UsageError


def parse_moment(text: str, option: str) -> float:
    """`2h` is two hours ago; `2026-03-01` and `2026-03-01 14:30` are what they say."""
    from hamkeep.config import parse_duration

    try:
        return time.time() - parse_duration(text.removesuffix("ago"))
    except ValueError:
        pass
    try:
        return datetime.fromisoformat(text.strip()).timestamp()
    except (ValueError, OverflowError):
        raise UsageError(
            f'{option} {text}: write how long ago, as in "2h", or a date, as in 2026-03-01'
        ) from None


def local(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(at))


def iso(at: float | None) -> str | None:
    return None if at is None else datetime.fromtimestamp(at).astimezone().isoformat(timespec="seconds")


def ago(at: float) -> str:
    seconds = max(0, time.time() - at)
    for length, unit in ((86400, "days"), (3600, "hours"), (60, "minutes")):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit} ago"
    return f"{seconds:.0f} s ago"
