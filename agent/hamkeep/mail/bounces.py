"""What a notice of failed delivery says about the message that it returns (RFC 3464, and older forms)."""

import re
from email.utils import mktime_tz, parsedate_tz
from itertools import islice
from typing import NamedTuple

from hamkeep.mail.addresses import addresses_in, message_ids_in
from hamkeep.mail.extract import read_message
from hamkeep.mail.fields import normalise, raw_values, split_fields
from hamkeep.mail.limits import HEADER_LENGTH

_DAEMONS = ("mailer-daemon", "mailerdaemon", "mail-daemon", "postmaster")
_ID_FIELD = re.compile(rb"^message-id:", re.IGNORECASE | re.MULTILINE)
_LINK = re.compile(r"https?:|www\.|href\s*=", re.IGNORECASE)
_MOST_ENCLOSED = 4  # Microsoft shows the header in its text, in its HTML, and then as an attachment
_REPORTS = ("message/", "text/rfc822-headers")


class Returned(NamedTuple):
    message_id: str
    subject: str


class Bounce(NamedTuple):
    returned: list[Returned]
    received_at: float | None  # by the provider's own Received
    is_bare: bool  # without a link or a file, so that it is of little use to a spammer


def read_bounce(raw: bytes) -> Bounce | None:
    """None unless it has the form of one. Anybody can give a message that form."""
    if not _is_from_a_mail_server(raw):
        return None
    extract = read_message(raw)
    files = [part for part in extract.parts if part.attached and not part.content_type.startswith(_REPORTS)]
    is_bare = not files and not any(_LINK.search(part.text) for part in extract.parts)
    return Bounce(_enclosed(split_fields(normalise(raw))[1]), _time_of(extract.header("received")), is_bare)


def _is_from_a_mail_server(raw: bytes) -> bool:
    path, content_type = (
        b"".join(raw_values(raw, (name,))[:1]).strip().lower() for name in ("return-path", "content-type")
    )
    # Nothing may answer a bounce, so it has no return path (RFC 5321 §4.5.5).
    if path not in (b"", b"<>") and not path.decode("latin-1").lstrip("<").startswith(_DAEMONS):
        return False
    if content_type.startswith(b"multipart/report") and b"delivery-status" in content_type:
        return True
    senders = addresses_in(raw, "from")
    return senders[0].startswith(_DAEMONS) if senders else path == b"<>"


def _enclosed(body: bytes) -> list[Returned]:
    """Older servers paste the header into their text, so it is looked for anywhere."""
    returned = []
    for found in islice(_ID_FIELD.finditer(body), _MOST_ENCLOSED):
        start = body.rfind(b"\n\n", 0, found.start()) + 1
        header = body[start : start + HEADER_LENGTH].lstrip(b"\n").partition(b"\n\n")[0]
        subject = read_message(header).subject
        returned += [Returned(each, subject) for each in message_ids_in(header, "message-id")[:1]]
    return returned


def _time_of(received: str) -> float | None:
    try:
        date = parsedate_tz(received.rpartition(";")[2])
        return mktime_tz(date) if date else None
    except (ValueError, OverflowError):
        return None
