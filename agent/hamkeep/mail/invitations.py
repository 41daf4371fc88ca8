"""What a client shows of a calendar invitation (RFC 5545)."""

import re

from hamkeep.mail.limits import CALENDAR_LINES

_FOLD = re.compile(r"\r?\n[ \t]")
# A line's parameters and its value.
_SHOWN = re.compile(
    r'(?:summary|description|x-alt-desc|location|comment|url|attach|conference)(;(?:"[^"]*+"|[^":])*+|):(.*)',
    re.IGNORECASE,
)
_ESCAPE = re.compile(r"\\([nN,;\\])")
_UNSHOWN_COMPONENTS = ("valarm", "vtimezone")
_TAG = re.compile(r"</[a-z]+>|<br\b", re.IGNORECASE)


def invitation_text(calendar: str) -> str:
    """Return the text and links that a client shows.

    icalendar is no help here: it refuses a cut-off file, runs the sender's time zone rules, and takes as long
    to load as twenty messages take to read.
    """
    shown = []
    skipping = False
    for line in _FOLD.sub("", calendar).split("\n")[:CALENDAR_LINES]:
        edge, _, component = line.lower().partition(":")
        if edge in ("begin", "end"):
            skipping = edge == "begin" and component.strip() in _UNSHOWN_COMPONENTS
        # A value with an encoding is an embedded file.
        elif not skipping and (found := _SHOWN.match(line)) and ";encoding=" not in found[1].lower():
            shown.append(
                _ESCAPE.sub(lambda each: "\n" if each[1] in "nN" else each[1], found[2].rstrip("\r"))
            )
    texts = [value for value in shown if not _TAG.search(value)]
    if html := "<br>".join(filter(_TAG.search, shown)):
        from hamkeep.mail.html.readings import read_html

        page = max(read_html(html), key=lambda reading: len(reading.text))  # calendars apply no styles
        texts += [page.text, *(anchor.target for anchor in page.anchors)]
    return "\n".join(dict.fromkeys(texts)).strip()
