"""The extract: all that hamkeep reads of a message, and the form in which a lesson is stored."""

import zlib
from functools import cache
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from hamkeep.api import History
from hamkeep.mail.fields import Fields, decode_value
from hamkeep.mail.limits import (
    FIELD_COUNT,
    FIELD_LENGTH,
    HEADER_LENGTH,
    READ_LIMIT,
)
from hamkeep.mail.mime import Part
from hamkeep.mail.parts import kept_parts
from hamkeep.mail.provenance import Provenance, read_provenance
from hamkeep.mail.raw_message import RawMessage

__all__ = ["READ_LIMIT", "Arrival", "Extract", "extract_from", "read_message"]

# Then zlib, of JSON: [headers, parts, arrival]. Then the provenance as JSON. Lessons that earlier versions
# stored lack the provenance, and some the arrival.
_FORMAT = b"\x01"
_UNPACKED_LIMIT = 4_000_000

# Kept even past the limits, so that a flood of other fields cannot hide them.
_ESSENTIAL = frozenset({b"from", b"to", b"subject", b"content-type"})
# Encoded words mean nothing in these, and decoding them would let a sender put words in a relay's mouth.
_LITERAL = frozenset({b"received", b"authentication-results", b"received-spf", b"dkim-signature"})
# Most of the bulk of a present-day header: signatures and relays' opaque state.
_BULKY, _BULKY_LENGTH = (b"x-", b"arc-"), 200


class Arrival(NamedTuple):
    """The facts that held when a message arrived, and that its bytes do not tell."""

    authserv_ids: tuple[str, ...] = ()  # the names under which the provider writes Authentication-Results
    history: History = History()


Headers = tuple[tuple[str, str], ...]


class _Content(NamedTuple):
    headers: Headers
    parts: tuple[Part, ...]
    arrival: Arrival = Arrival()


class Extract(NamedTuple):
    headers: Headers  # lower-case names and decoded values, in their order
    parts: tuple[Part, ...]
    arrival: Arrival = Arrival()
    provenance: Provenance = Provenance()

    @property
    def subject(self) -> str:
        return self.header("subject")

    @property
    def sender(self) -> str:
        """The From field, as a person is shown it."""
        return self.header("from")

    def header(self, wanted: str) -> str:
        """The first field of this name, or an empty string."""
        for name, value in self.headers:
            if name == wanted:
                return value
        return ""

    def pack(self) -> bytes:
        return _FORMAT + zlib.compress(to_json(self[:3]), 1) + to_json(self.provenance)

    @staticmethod
    def unpack(packed: bytes) -> "Extract":
        """Raises ValueError for anything that `pack` did not write."""
        if not packed.startswith(_FORMAT):
            raise ValueError("the extract is damaged, or was written by a newer hamkeep")
        try:
            stream = zlib.decompressobj()
            content = _content().validate_json(stream.decompress(packed[1:], _UNPACKED_LIMIT))
            stored = stream.unused_data
            return Extract(*content, _provenance().validate_json(stored) if stored else _inferred(content))
        except (zlib.error, ValidationError):
            raise ValueError("the extract is damaged") from None


@cache  # it takes milliseconds to make, and scoring never needs it
def _content() -> TypeAdapter[_Content]:
    return TypeAdapter(_Content)


@cache
def _provenance() -> TypeAdapter[Provenance]:
    return TypeAdapter(Provenance)


def _inferred(content: _Content) -> Provenance:
    """The provenance of a lesson that was stored without one, as far as its decoded header tells."""
    header = "".join(f"{name}: {' '.join(value.split())}\n" for name, value in content.headers)
    return read_provenance(RawMessage(header.encode()), content.parts, content.arrival.authserv_ids)


def read_message(raw: bytes, arrival: Arrival | None = None) -> Extract:
    """Return the extract of any bytes, a cut-off message included."""
    return extract_from(RawMessage(raw), arrival or Arrival())


def extract_from(message: RawMessage, arrival: Arrival, *, opens_pdf: bool = True) -> Extract:
    parts = message.parts if opens_pdf else kept_parts(message.fields, message.body, opens_pdf=False)
    charset = next((part.charset for part in parts if part.charset), "")
    provenance = read_provenance(message, parts, arrival.authserv_ids)
    return Extract(tuple(_headers(message.fields, charset)), parts, arrival, provenance)


def _headers(fields: Fields, charset: str) -> list[tuple[str, str]]:
    headers: list[tuple[str, str]] = []
    room = HEADER_LENGTH
    spared = set(_ESSENTIAL)
    for name, raw in fields:
        if room <= 0 or len(headers) >= FIELD_COUNT:
            if name not in spared:
                continue
            spared.remove(name)
        raw = raw[: _BULKY_LENGTH if name.startswith(_BULKY) else FIELD_LENGTH]
        value = b" ".join(raw.split()).decode(errors="replace")
        if ("=?" in value or "\ufffd" in value or "\x1b" in value) and name not in _LITERAL:
            value = decode_value(raw, charset)
        headers.append((name[:80].decode(), value))
        room -= len(name) + len(value)
    return headers
