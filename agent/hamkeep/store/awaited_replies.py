"""The mail that hamkeep has put in Unsure, and what the user's sent mail shows about it."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import bindparam, delete, insert, select

from hamkeep.store.contacts import Contact, digest, of_message
from hamkeep.store.database import Database
from hamkeep.store.records import Placer
from hamkeep.store.schema import awaited_replies, contacts, copies, messages
from hamkeep.terms import Role

_ADD = insert(awaited_replies).prefix_with("OR IGNORE")
_DROP = delete(awaited_replies).where(awaited_replies.c.message_id == bindparam("which"))
_CLOCK_SLACK_SECONDS = 300  # a client may date the reply by its own clock
# Anyone can copy, from a list's archive, a Message-ID that the user has answered before.
_IS_ANSWER = awaited_replies.c.is_answer & (contacts.c.at + _CLOCK_SLACK_SECONDS >= copies.c.received_at)
_IS_SENT = contacts.c.digest == awaited_replies.c.digest
_WAITING = (
    select(messages.c.id, copies.c.folder_id, copies.c.uid)
    .join_from(awaited_replies, messages)
    .join(copies)
    .where(messages.c.role == Role.UNSURE, messages.c.by == Placer.HAMKEEP, ~copies.c.deleted)
    .where(messages.c.missing_since.is_(None))
    .group_by(messages.c.id, copies.c.folder_id, copies.c.uid)
)
_FOLLOWED_UP = select(awaited_replies.c.message_id).join(contacts, _IS_SENT).correlate(None)
# This runs on each delivery. Its last condition lets SQLite start from a few, though thousands are held.
_ANSWERED = _WAITING.join(contacts, _IS_SENT).where(_IS_ANSWER, messages.c.id.in_(_FOLLOWED_UP))
_NOT_FOLLOWED_UP = _WAITING.where(messages.c.id.not_in(_FOLLOWED_UP))


class Waiting(NamedTuple):
    """A copy of a message that is still where hamkeep put it."""

    message_id: int
    folder_id: int
    uid: int


class AwaitedReplies:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, message_id: int, cited_as: str, addresses: Iterable[str]) -> None:
        """Await a reply that cites this Message-ID, and goes to one of these addresses."""
        digests = {digest(Contact.ANSWERED_TO, of_message(cited_as, each)): True for each in addresses}
        for one, is_answer in (digests | {digest(Contact.FOLLOWED_UP, cited_as): False}).items():
            self._database.execute(_ADD, {"message_id": message_id, "digest": one, "is_answer": is_answer})

    def drop(self, message_id: int) -> None:
        self._database.execute(_DROP, {"which": message_id})

    def answered(self) -> set[int]:
        """Return the messages that a person has answered, to their sender."""
        return {message_id for message_id, *_ in self._database.rows(_ANSWERED)}

    def not_followed_up(self) -> list[Waiting]:
        """Return those that no sent message cites."""
        return [Waiting(*row) for row in self._database.rows(_NOT_FOLLOWED_UP)]
