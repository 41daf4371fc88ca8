"""What a notice of failed delivery says about the message that it returns (RFC 3464, and older forms)."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from hamkeep.mail.fields import decode_value
from hamkeep.mail.limits import FIELD_LENGTH, HEADER_LENGTH
from hamkeep.mail.mime import Part
from hamkeep.mail.raw_message import RawMessage
from hamkeep.mail.received import delivery_time

_DAEMONS = ("mailer-daemon", "mailerdaemon", "mail-daemon", "postmaster")
_ID_FIELD = re.compile(rb"^message-id:", re.IGNORECASE | re.MULTILINE)
_LINK = re.compile(r"https?:|www\.|href\s*=", re.IGNORECASE)
_MOST_ENCLOSED = 4  # Microsoft shows the header in its text, in its HTML, and then as an attachment
_REPORTS = ("message/", "text/rfc822-headers")


class Returned(NamedTuple):
    message_id: str
    subject: str


class Bounce(NamedTuple):
    returned: tuple[Returned, ...]
    received_at: float | None  # by the provider's own Received
    is_bare: bool  # without a link or a file, so that it is of little use to a spammer


def read_bounce(message: RawMessage, parts: Sequence[Part]) -> Bounce | None:
    """Return None unless the message has the form of a bounce. Anybody can give it that form."""
    if not _is_from_a_mail_server(message):
        return None
    files = [part for part in parts if part.attached and not part.content_type.startswith(_REPORTS)]
    is_bare = not files and not any(_LINK.search(part.text) for part in parts)
    return Bounce(tuple(_enclosed(message.body)), delivery_time(message), is_bare)


def _is_from_a_mail_server(message: RawMessage) -> bool:
    path = message.first(b"return-path").strip().lower()
    # Nothing may answer a bounce, so it has no return path (RFC 5321 §4.5.5).
    if path not in (b"", b"<>") and not path.decode("latin-1").lstrip("<").startswith(_DAEMONS):
        return False
    content_type = message.first(b"content-type").strip().lower()
    if content_type.startswith(b"multipart/report") and b"delivery-status" in content_type:
        return True
    sender = message.authors.address
    return sender.startswith(_DAEMONS) if sender else path == b"<>"


def _enclosed(body: bytes) -> list[Returned]:
    """Older servers paste the header into their text, so it is looked for anywhere."""
    returned = []
    for found in islice(_ID_FIELD.finditer(body), _MOST_ENCLOSED):
        start = body.rfind(b"\n\n", 0, found.start()) + 1
        header = RawMessage(body[start : start + HEADER_LENGTH].lstrip(b"\n").partition(b"\n\n")[0])
        subject = decode_value(header.first(b"subject")[:FIELD_LENGTH])
        returned += [Returned(each, subject) for each in header.message_ids(b"message-id")[:1]]
    return returned
