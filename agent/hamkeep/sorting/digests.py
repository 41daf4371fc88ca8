"""Telling hamkeep's own digests from mail that only claims to be one."""

from hamkeep.mail.digests import claimed_digest_id
from hamkeep.mail.raw_message import RawMessage
from hamkeep.store.digests import Digests

_TRACES_OF_DELIVERY = (b"received", b"return-path", b"delivered-to", b"authentication-results")


def recognise_digest(digests: Digests, message: RawMessage) -> bool:
    """Return whether a message, at first sight, is a digest. If it is the awaited one, note its arrival.

    A sender can copy every header of a digest, but cannot keep the receiving server from adding its own
    (RFC 5321 §4.4). That test needs neither stored state nor the body, which some servers rebuild.
    """
    if not (claimed := claimed_digest_id(message)):
        return False
    # Nobody can know the awaited id before it has arrived, so that one may bear a server's stamp.
    return digests.note_arrival(claimed) or not message.values(*_TRACES_OF_DELIVERY)
