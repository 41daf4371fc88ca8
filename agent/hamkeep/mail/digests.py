"""What marks a message as one of hamkeep's digests."""

import secrets

from hamkeep.mail.addresses import message_ids_in

DOMAIN = "hamkeep.invalid"  # RFC 2606: nobody can own it, and no reply reaches anyone
_ENDING = f".digest@{DOMAIN}"


def new_digest_id() -> str:
    return secrets.token_hex(16) + _ENDING


def claimed_digest_id(raw: bytes) -> str | None:
    """Its Message-ID, if that is of a digest's kind. Anyone can claim as much."""
    if _ENDING.encode() not in raw:
        return None
    return next((found for found in message_ids_in(raw, "message-id")[:1] if found.endswith(_ENDING)), None)
