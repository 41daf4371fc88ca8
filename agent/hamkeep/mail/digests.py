"""What marks a message as one of hamkeep's digests."""

import secrets

from hamkeep.mail.raw_message import RawMessage

DOMAIN = "hamkeep.invalid"  # RFC 2606: nobody can own it, and no reply reaches anyone
_ENDING = f".digest@{DOMAIN}"


def new_digest_id() -> str:
    return secrets.token_hex(16) + _ENDING


def claimed_digest_id(message: RawMessage) -> str | None:
    """Return its Message-ID, if that is of a digest's kind. Anyone can claim as much."""
    return next((found for found in message.message_ids(b"message-id")[:1] if found.endswith(_ENDING)), None)
