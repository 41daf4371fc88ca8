"""The mail that hamkeep has put in Unsure, and what the user's sent mail shows about it."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import bindparam, delete, func, insert, select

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
_FOUND = func.count(contacts.c.digest)
_WAITING = (
    select(messages.c.id, copies.c.folder_id, copies.c.uid)
    .add_columns(_FOUND.filter(_IS_ANSWER) > 0, _FOUND > 0)
    .join_from(awaited_replies, messages)
    .join(copies)
    .outerjoin(contacts, contacts.c.digest == awaited_replies.c.digest)
    .where(messages.c.role == Role.UNSURE, messages.c.by == Placer.HAMKEEP, ~copies.c.deleted)
    .where(messages.c.missing_since.is_(None))
    .group_by(messages.c.id, copies.c.folder_id, copies.c.uid)
)


class Waiting(NamedTuple):
    """A copy of a message that is still where hamkeep put it."""

    message_id: int
    folder_id: int
    uid: int
    answered: bool  # by a person, to its sender
    followed_up: bool  # by any sent message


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

    def waiting(self) -> list[Waiting]:
        return [Waiting(*row) for row in self._database.rows(_WAITING)]
