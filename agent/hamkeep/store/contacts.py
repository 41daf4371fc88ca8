"""What the user's sent mail shows, kept as digests so that the file holds no address book."""

import hashlib
from collections.abc import Iterable
from enum import StrEnum

from sqlalchemy import bindparam, delete, insert, select

from hamkeep.store.database import Database
from hamkeep.store.schema import contacts

MOST_LOOKUPS = 200  # addresses or ids of one message
_REMEMBER = insert(contacts).prefix_with("OR REPLACE")
_KNOWN = select(contacts.c.at).where(contacts.c.digest.in_(bindparam("digests", expanding=True))).limit(1)


class Contact(StrEnum):
    RECIPIENT = "recipient"
    OWN_ADDRESS = "own address"
    MESSAGE_ID = "message id"
    # Of one message: see `of_message`.
    PARTICIPANT = "participant"
    SUBJECT = "subject"


def of_message(message_id: str, value: str) -> str:
    return f"{message_id} {value}"


def _digest(kind: Contact, value: str) -> bytes:
    return hashlib.blake2b(f"{kind}:{value}".encode(errors="replace"), digest_size=16).digest()


class Contacts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def remember(self, kind: Contact, values: Iterable[str], at: float) -> None:
        if rows := [{"digest": _digest(kind, value), "at": at} for value in values]:
            self._database.execute(_REMEMBER, rows)

    def knows(self, kind: Contact, values: Iterable[str]) -> bool:
        digests = [_digest(kind, value) for value in values]
        return bool(digests and self._database.rows(_KNOWN, {"digests": digests}))

    def sent_at(self, message_id: str) -> float | None:
        at: float | None = self._database.scalar(
            _KNOWN, {"digests": [_digest(Contact.MESSAGE_ID, message_id)]}
        )
        return at

    def prune(self, keep: int) -> None:
        newest = select(contacts.c.digest).order_by(contacts.c.at.desc()).limit(keep)
        self._database.execute(delete(contacts).where(contacts.c.digest.not_in(newest)))
