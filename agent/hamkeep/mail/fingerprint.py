"""Recognising a message again in another folder, file or numbering."""

from hashlib import blake2b
from typing import NamedTuple

from hamkeep.mail.fields import normalise
from hamkeep.mail.raw_message import RawMessage

# In a fixed order: servers reorder the fields, though never the relays.
_FIELDS = (b"date", b"from", b"message-id", b"received", b"subject", b"to")
_BODY_LENGTH = 2_000  # bytes, not counting white space
_WHITE_SPACE = b" \t\r\n\v\f"


class Fingerprint(NamedTuple):
    header_hash: bytes
    body_hash: bytes
    has_received: bool  # only then is the header hash alone good evidence

    @property
    def key(self) -> bytes:
        return self.header_hash + self.body_hash


def identify(message: RawMessage) -> Fingerprint:
    header = b"\n".join(
        [
            name + b":" + value.translate(None, _WHITE_SPACE)
            for name in _FIELDS
            for value in message.values(name)
        ]
    )
    return Fingerprint(
        header_hash=blake2b(header, digest_size=16).digest(),
        body_hash=blake2b(_beginning(message.body), digest_size=8).digest(),
        has_received=bool(message.values(b"received")),
    )


def identifiable(prefix: bytes) -> bool:
    """Whether the start of a message is enough to give the fingerprint of the whole."""
    _header, _blank, body = normalise(prefix).partition(b"\n\n")
    return len(_beginning(body)) == _BODY_LENGTH


def _beginning(body: bytes) -> bytes:
    return body.translate(None, _WHITE_SPACE)[:_BODY_LENGTH]
