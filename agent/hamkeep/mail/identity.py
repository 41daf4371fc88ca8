"""Recognising a message again in another folder, file or numbering."""

from hashlib import blake2b
from typing import NamedTuple

from hamkeep.mail.fields import normalise, split_fields

_FIELDS = (b"received", b"message-id", b"date", b"from", b"to", b"subject")
_BODY_LENGTH = 2_000  # bytes, not counting white space
_WHITE_SPACE = b" \t\r\n\v\f"


class Identity(NamedTuple):
    header_hash: bytes
    body_hash: bytes
    has_received: bool  # only then is the header hash alone good evidence

    @property
    def key(self) -> bytes:
        return self.header_hash + self.body_hash


def identify(raw: bytes) -> Identity:
    fields, body = split_fields(normalise(raw))
    # Sorted by name alone: servers reorder the fields, but never the relays.
    named = sorted((field for field in fields if field[0] in _FIELDS), key=lambda field: field[0])
    header = b"\n".join(name + b":" + value.translate(None, _WHITE_SPACE) for name, value in named)
    return Identity(
        header_hash=blake2b(header, digest_size=16).digest(),
        body_hash=blake2b(_beginning(body), digest_size=8).digest(),
        has_received=any(name == b"received" for name, _ in named),
    )


def identifiable(prefix: bytes) -> bool:
    """Whether the start of a message is enough to give the identity of the whole."""
    _header, _blank, body = normalise(prefix).partition(b"\n\n")
    return len(_beginning(body)) == _BODY_LENGTH


def _beginning(body: bytes) -> bytes:
    return body.translate(None, _WHITE_SPACE)[:_BODY_LENGTH]
