"""The user's moves into the inbox and the kept folders. They outlast the messages and the folders."""

from sqlalchemy import delete, exists, func, insert, select

from hamkeep.store.database import Database
from hamkeep.store.records import UserMove
from hamkeep.store.schema import user_moves

_ADD = insert(user_moves)
_LAST = select(func.max(user_moves.c.id))
_ALL = select(*(user_moves.c[name] for name in UserMove._fields)).order_by(user_moves.c.id)


class UserMoves:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[UserMove]:
        """Return them in the order in which they were recorded."""
        return [UserMove(*row) for row in self._database.rows(_ALL)]

    def last_id(self) -> int | None:
        last: int | None = self._database.scalar(_LAST)
        return last

    def has_moved_since(self, key: bytes, at: float) -> bool:
        return bool(
            self._database.scalar(select(exists().where(user_moves.c.key == key, user_moves.c.at > at)))
        )

    def add(self, move: UserMove) -> None:
        self._database.execute(_ADD, move._asdict())

    def prune(self, keep: int) -> None:
        """Delete all but the latest `keep`."""
        latest = select(user_moves.c.id).order_by(user_moves.c.id.desc()).limit(keep)
        self._database.execute(delete(user_moves).where(user_moves.c.id.not_in(latest)))
