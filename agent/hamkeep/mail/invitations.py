"""What a client shows of a calendar invitation (RFC 5545)."""

import re
from contextlib import suppress

from hamkeep.mail.limits import CALENDAR_LINES

_SHOWN = re.compile(r"(?:summary|description|x-alt-desc|location|comment|url|attach|conference)[;:]", re.I)
_UNSHOWN_COMPONENTS = ("valarm", "vtimezone")
_TAG = re.compile(r"</[a-z]+>|<br\b", re.IGNORECASE)


def invitation_text(calendar: str) -> str:
    """Return the text and links that a client shows.

    It reads line by line: `Calendar.from_ical` refuses a cut-off file, and runs the sender's time zone rules.
    """
    from icalendar.parser import Contentlines  # 70 ms, and most mail has no invitation

    shown = []
    skipping = False
    for line in Contentlines.from_ical(calendar)[:CALENDAR_LINES]:  # type: ignore[no-untyped-call]
        edge, _, component = line.lower().partition(":")
        if edge in ("begin", "end"):
            skipping = edge == "begin" and component.strip() in _UNSHOWN_COMPONENTS
        elif not skipping and _SHOWN.match(line):
            with suppress(ValueError):
                _, parameters, value = line.parts()
                if "ENCODING" not in parameters:  # an embedded file
                    shown.append(value)
    texts = [value for value in shown if not _TAG.search(value)]
    if html := "<br>".join(filter(_TAG.search, shown)):
        from hamkeep.mail.html.readings import read_html

        page = max(read_html(html), key=lambda reading: len(reading.text))  # calendars apply no styles
        texts += [page.text, *(anchor.target for anchor in page.anchors)]
    return "\n".join(dict.fromkeys(texts)).strip()
