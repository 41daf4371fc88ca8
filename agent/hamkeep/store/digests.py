"""How far the digests have got, and what the next one has to tell."""

from dataclasses import asdict, fields, replace
from typing import Any

from sqlalchemy import bindparam, delete, func, insert, literal_column, select

from hamkeep.store.database import Database
from hamkeep.store.records import DigestProgress, Entry, Event, MoveStatus, Placer
from hamkeep.store.schema import awaited_digests, copies, digest_progress, history, messages, pending_moves
from hamkeep.terms import Role

_READ = select(*(digest_progress.c[field.name] for field in fields(DigestProgress)))
_WRITE = insert(digest_progress).prefix_with("OR REPLACE")
_AWAIT = insert(awaited_digests)
_ARRIVED = delete(awaited_digests).where(awaited_digests.c.message_id == bindparam("which"))
_FORGET_OLD = delete(awaited_digests).where(literal_column("rowid") < bindparam("before"))
_MOST_AWAITED = 1000
_MOVED = (history.c.event == Event.SORTED) & history.c.target.is_not(None)


class Digests:
    def __init__(self, database: Database) -> None:
        self._database = database

    def read(self) -> DigestProgress:
        rows = self._database.rows(_READ)
        return DigestProgress(*rows[0]) if rows else DigestProgress()

    def update(self, **changes: Any) -> None:
        with self._database.transaction():
            self._database.execute(_WRITE, asdict(replace(self.read(), **changes)) | {"id": 1})

    def await_from_other(self, message_id: str) -> None:
        """Another account is about to put its digest in this one's inbox."""
        with self._database.transaction():
            number = self._database.insert(_AWAIT, {"message_id": message_id})
            self._database.execute(_FORGET_OLD, {"before": number - _MOST_AWAITED})

    def note_arrival(self, message_id: str) -> bool:
        """Returns whether that digest was awaited, as each is only once. If it is ours, its news is told."""
        with self._database.transaction():
            progress = self.read()
            if progress.awaited_id != message_id:
                return bool(self._database.execute(_ARRIVED, {"which": message_id}))
            settled = dict.fromkeys(("awaited_id", "inbox_uidnext", "retry_at", "refusal"))
            told_at = max(progress.told_at or 0.0, progress.period_began or 0.0)
            self.update(**settled, told=progress.telling, told_at=told_at)
            return True

    def last_entry(self, until: float | None = None) -> int:
        query = select(func.max(history.c.id))
        return self._database.scalar(query if until is None else query.where(history.c.at <= until)) or 0

    def filed(self, after: int, through: int) -> list[tuple[str, int]]:
        """Return how many of these entries filed mail in each folder, the most first."""
        query = (
            select(history.c.target, func.count())
            .where(history.c.id > after, history.c.id <= through, ~history.c.undone)
            .where(_MOVED, history.c.filed_in.is_not(None))
            .group_by(history.c.target)
            .order_by(func.count().desc(), history.c.target)
        )
        return [(folder, count) for folder, count in self._database.rows(query)]

    def news(self, after: int, through: int) -> list[Entry]:
        """Of these entries, the moves and doubts whose messages the user has not dealt with."""
        under_way = history.c.id.in_(
            select(pending_moves.c.entry).where(pending_moves.c.stage != MoveStatus.REFUSED)
        )
        moved = _MOVED & history.c.filed_in.is_(None)
        doubted = (history.c.event == Event.MAY_BE_GOOD) & (messages.c.role == Role.SPAM)
        query = (
            select(*(history.c[field.name] for field in fields(Entry)))
            .join_from(history, messages, history.c.key == messages.c.key)
            .where(history.c.id > after, history.c.id <= through, ~history.c.undone)
            .where(
                (moved & ((messages.c.by == Placer.HAMKEEP) | under_way)) | (doubted & messages.c.may_be_good)
            )
            .where(messages.c.request.is_(None))
            .where(select(copies).where(copies.c.message_id == messages.c.id, ~copies.c.deleted).exists())
        )
        return [Entry(*row) for row in self._database.rows(query)]
