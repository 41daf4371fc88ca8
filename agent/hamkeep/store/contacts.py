"""What the user's sent mail shows, kept as digests so that the file holds no address book."""

import hashlib
from collections.abc import Iterable
from enum import StrEnum

from hamkeep.store.sqlite_file import SqliteFile


class Contact(StrEnum):
    RECIPIENT = "recipient"
    OWN_ADDRESS = "own address"
    MESSAGE_ID = "message id"
    # Of one message: see `of_message`.
    PARTICIPANT = "participant"
    SUBJECT = "subject"
    # Of a received message: any sent one follows it up; a person has answered it, to this address.
    FOLLOWED_UP = "followed up"
    ANSWERED_TO = "answered to"
    KNOWN_SENDER = "known sender"  # these have a table of their own


def of_message(message_id: str, value: str) -> str:
    return f"{message_id} {value}"


def digest(kind: Contact, value: str) -> bytes:
    return hashlib.blake2b(f"{kind}:{value}".encode(errors="replace"), digest_size=16).digest()


class Contacts:
    def __init__(self, file: SqliteFile) -> None:
        self._file = file

    def remember(self, kind: Contact, values: Iterable[str], at: float) -> None:
        rows = [(digest(kind, value), at) for value in values]
        self._file.execute_many("INSERT OR REPLACE INTO contacts (digest, at) VALUES (?, ?)", rows)

    def knows(self, kind: Contact, values: Iterable[str]) -> bool:
        """Whether the sent mail shows any of these."""
        return any(self.sent_at(kind, value) is not None for value in values)

    def sent_at(self, kind: Contact, value: str) -> float | None:
        """Return the time of a sent message that shows this, or None if none does."""
        rows = self._file.query("SELECT at FROM contacts WHERE digest = ?", (digest(kind, value),))
        return float(rows[0][0]) if rows else None

    def prune(self, keep: int) -> None:
        self._file.query(
            "DELETE FROM contacts WHERE digest NOT IN (SELECT digest FROM contacts ORDER BY at DESC LIMIT ?)",
            (keep,),
        )
