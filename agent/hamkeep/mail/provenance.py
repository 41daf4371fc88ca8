"""Where a message claims to come from and what it answers: all that the user's rules look at."""

from collections.abc import Sequence
from typing import NamedTuple

from hamkeep.api import Authentication
from hamkeep.mail.addresses import Authors
from hamkeep.mail.authentication import authenticate
from hamkeep.mail.bounces import Bounce, read_bounce
from hamkeep.mail.limits import ADDRESS_COUNT
from hamkeep.mail.mime import Part
from hamkeep.mail.raw_message import RawMessage


class Provenance(NamedTuple):
    authors: Authors = Authors()
    authentication: Authentication = Authentication()
    cited: tuple[str, ...] = ()  # the Message-IDs that it claims to answer
    bounce: Bounce | None = None


def read_provenance(message: RawMessage, parts: Sequence[Part], authserv_ids: Sequence[str]) -> Provenance:
    """Read it from whole, undecoded fields: a sender can mislead through one that is cut or decoded."""
    return Provenance(
        message.authors,
        authenticate(message, authserv_ids),
        tuple(message.message_ids(b"references", b"in-reply-to")[-ADDRESS_COUNT:]),
        read_bounce(message, parts),
    )
