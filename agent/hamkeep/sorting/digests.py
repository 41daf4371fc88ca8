"""Telling hamkeep's own digests from mail that only claims to be one."""

from hamkeep.mail.digests import claimed_digest_id
from hamkeep.mail.fields import raw_values
from hamkeep.store.digests import Digests

_TRACES_OF_DELIVERY = ("received", "return-path", "delivered-to", "authentication-results")


def recognise_digest(digests: Digests, raw: bytes) -> bool:
    """On the first sight of a message. If it is the digest that was awaited, its arrival is noted.

    A sender can copy every header of a digest, but cannot keep the receiving server from adding its own
    (RFC 5321 §4.4). That test needs neither stored state nor the body, which some servers rebuild.
    """
    if not (claimed := claimed_digest_id(raw)):
        return False
    # Nobody can know the awaited id before it has arrived, so that one may bear a server's stamp.
    return digests.note_arrival(claimed) or not raw_values(raw, _TRACES_OF_DELIVERY)
