"""The parts of a MIME message, read as forgivingly as a mail client reads them (RFC 2045, 2046).

Strict parsers drop a part, or a whole message, over faults that spam has on purpose and that every cut-off
message has.
"""

import binascii
import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple

from hamkeep.mail.charsets import decode
from hamkeep.mail.fields import Fields, decode_base64, decode_value, split_fields, split_parameters
from hamkeep.mail.invitations import invitation_text
from hamkeep.mail.limits import FIELD_LENGTH, MIME_DEPTH, MIME_PARTS, PDF_SIZE, READ_LIMIT

_ENCLOSED_MESSAGES = ("message/rfc822", "message/global")
_CALENDARS = ("text/calendar", "text/x-vcalendar", "application/ics")
_DATA_AS_TEXT = ("text/vcard", "text/x-vcard", "text/rfc822-headers")
_META_CHARSET = re.compile(rb"charset\s{0,9}=[\s\"']{0,9}+(?!utf-?(?:16|32))([\w-]{1,40})", re.IGNORECASE)
_LOOKS_LIKE_HTML = re.compile(r"<(?:html|body|!doctype html)", re.IGNORECASE)
_DELIMITER_END = re.compile(rb"(--)?[ \t]*+(?:\n|\Z)")


class Part(NamedTuple):
    """A leaf of the MIME tree. Of attachments only an invitation and a PDF can have text."""

    content_type: str
    charset: str = ""
    encoding: str = ""
    name: str = ""
    text: str = ""
    attached: bool = False
    fallback: bool = False  # a client shows another alternative instead

    @property
    def is_html(self) -> bool:
        return not self.attached and (
            self.content_type == "text/html" or bool(_LOOKS_LIKE_HTML.match(self.text))
        )

    @property
    def is_pdf(self) -> bool:
        return self.attached and _is_pdf(self.content_type, self.name)


class Kind(Enum):
    TEXT = auto()  # a multipart too, since one whose delimiters never come is shown as text
    MESSAGE = auto()
    CALENDAR = auto()
    PDF = auto()
    FILE = auto()


class PartHeader(NamedTuple):
    kind: Kind
    content_type: str
    charset: str
    encoding: str
    name: str
    boundary: bytes


def read_parts(fields: Fields, body: bytes) -> tuple[list[Part], bytes]:
    """Return the leaves of a message's MIME tree, in order, and the content of its first PDF."""
    walk = _Walk()
    return walk.parts(fields, body, depth=0, default_type="text/plain"), walk.pdf or b""


def read_part_header(fields: Fields, default_type: str = "text/plain") -> PartHeader:
    first = dict(reversed(fields))
    content_type, parameters = split_parameters(first.get(b"content-type", b""))
    if "/" not in content_type:
        content_type = default_type
    encoding = first.get(b"content-transfer-encoding", b"").strip(b' \t\n";')[:20].lower().decode("latin-1")
    disposition = first.get(b"content-disposition")
    placement, details = split_parameters(disposition) if disposition else ("", {})
    charset = parameters.get(b"charset", b"").strip(b"' ")[:40].decode("latin-1").lower()
    raw_name = details.get(b"filename") or parameters.get(b"name")
    name = decode_value(raw_name, charset)[-200:] if raw_name else ""
    boundary = parameters.get(b"boundary", b"") if content_type.startswith("multipart/") else b""
    return PartHeader(_kind(content_type, name, placement), content_type, charset, encoding, name, boundary)


def _kind(content_type: str, name: str, placement: str) -> Kind:
    if content_type in _ENCLOSED_MESSAGES:
        return Kind.MESSAGE
    if _is_calendar(content_type, name):
        return Kind.CALENDAR
    readable = content_type.startswith(("text/", "multipart/", "message/delivery-status"))
    if readable and placement != "attachment" and content_type not in _DATA_AS_TEXT:
        return Kind.TEXT
    return Kind.PDF if _is_pdf(content_type, name) else Kind.FILE


class _Walk:
    def __init__(self) -> None:
        self.pdf: bytes | None = None
        self._parts_left = MIME_PARTS
        self._calendar_room = READ_LIMIT  # bytes

    def parts(self, fields: Fields, body: bytes, depth: int, default_type: str) -> list[Part]:
        header = read_part_header(fields, default_type)
        if depth < MIME_DEPTH and header.boundary:
            if sections := list(islice(_sections(body, header.boundary), self._parts_left)):
                return self._multipart(header.content_type, sections, depth + 1)
        elif depth < MIME_DEPTH and header.kind == Kind.MESSAGE:
            return self._enclosed(header.content_type, _transfer_decode(body, header.encoding), depth + 1)
        return [self._leaf(header, body)]

    def _leaf(self, header: PartHeader, body: bytes) -> Part:
        kind, content_type, charset, encoding, name, _ = header
        text = ""
        if kind == Kind.TEXT:
            data = _transfer_decode(body, encoding)
            if not charset and content_type == "text/html" and (meta := _META_CHARSET.search(data, 0, 2048)):
                charset = meta[1].decode().lower()
            text = decode(data, charset).strip()
            if "\r" in text:  # far quicker than a search for both
                text = text.replace("\r\n", "\n")
        elif kind == Kind.CALENDAR:
            body = body[: self._calendar_room]
            self._calendar_room -= len(body)
            text = invitation_text(decode(_transfer_decode(body, encoding), charset))
        elif kind == Kind.PDF and self.pdf is None:
            self.pdf = _transfer_decode(body, encoding) if len(body) <= PDF_SIZE else b""
        return Part(content_type, charset, encoding, name, text, attached=kind != Kind.TEXT)

    def _multipart(self, content_type: str, sections: list[bytes], depth: int) -> list[Part]:
        self._parts_left -= len(sections)
        default_type = "message/rfc822" if content_type == "multipart/digest" else "text/plain"
        children = [self.parts(*split_fields(section), depth, default_type) for section in sections]
        if content_type != "multipart/alternative":
            return [part for child in children for part in child]
        shown = max(range(len(children)), key=lambda n: (_appeal(children[n]), n))
        return [
            part._replace(fallback=True)
            if n != shown and not _is_calendar(part.content_type, part.name)
            else part
            for n, child in enumerate(children)
            for part in child
        ]

    def _enclosed(self, content_type: str, message: bytes, depth: int) -> list[Part]:
        fields, body = split_fields(message.replace(b"\r\n", b"\n"))
        first = dict(reversed(fields))
        shown = (decode_value(first.get(name, b"")[:FIELD_LENGTH]) for name in (b"from", b"subject"))
        heading = Part(content_type, text="\n".join(shown).strip())
        return [heading, *self.parts(fields, body, depth, "text/plain")]


def _appeal(alternative: list[Part]) -> tuple[bool, bool]:
    """Rank an alternative as clients do: HTML first, then plain text, then any other type."""
    types = {part.content_type for part in alternative if part.text}
    return "text/html" in types, "text/plain" in types


def _sections(body: bytes, boundary: bytes) -> Iterator[bytes]:
    """Yield what lies between the delimiter lines. A missing last delimiter is the end of the message."""
    body = b"\n" + body
    delimiter = b"\n--" + boundary
    start = None
    position = 0
    while (found := body.find(delimiter, position)) >= 0:
        position = found + len(delimiter)
        if ending := _DELIMITER_END.match(body, position):
            if start is not None:
                yield body[start:found]
            if ending[1]:
                return
            start = ending.end()
    if start is not None:
        yield body[start:]


def _is_pdf(content_type: str, name: str) -> bool:
    return content_type == "application/pdf" or name.lower().endswith(".pdf")


def _is_calendar(content_type: str, name: str) -> bool:
    untyped = content_type == "application/octet-stream"
    return content_type in _CALENDARS or (untyped and name.lower().endswith(".ics"))


def _transfer_decode(body: bytes, encoding: str) -> bytes:
    if encoding == "quoted-printable":
        return binascii.a2b_qp(body)
    if encoding == "base64":
        return decode_base64(body)
    return body
