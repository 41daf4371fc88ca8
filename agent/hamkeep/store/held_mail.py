"""The mail that `hold_strangers` has put in Unsure, and that still waits there."""

from dataclasses import fields

from sqlalchemy import bindparam, func, select, text

from hamkeep.store.database import Database
from hamkeep.store.messages import UNANSWERED
from hamkeep.store.readers import IS_HOLD, WAS_HELD
from hamkeep.store.records import Entry
from hamkeep.store.schema import history, list_changes, messages
from hamkeep.terms import Role

_IS_HOLD = ~history.c.undone & text(IS_HOLD)
_WAITING = (
    select(*(history.c[field.name] for field in fields(Entry)))
    .where(_IS_HOLD, history.c.target.is_not(None))
    .where(history.c.key.in_(select(messages.c.key).where(messages.c.role == Role.UNSURE, UNANSWERED)))
)
_COUNT = (
    select(func.count())
    .select_from(messages)
    .where(messages.c.role == Role.UNSURE, UNANSWERED, text(WAS_HELD))
)
_WAS_HELD = select(history.c.id).where(_IS_HOLD, history.c.key == bindparam("key"))
_LAST_LIST_CHANGE = select(func.max(list_changes.c.entry))


class HeldMail:
    def __init__(self, database: Database) -> None:
        self._database = database

    def waiting(self) -> list[Entry]:
        """Return the entry that held each, oldest first."""
        entries = sorted((Entry(*row) for row in self._database.rows(_WAITING)), key=lambda one: one.id or 0)
        return list({entry.key: entry for entry in entries}.values())

    def count_waiting(self) -> int:
        return int(self._database.scalar(_COUNT))

    def was_held(self, key: bytes) -> bool:
        return bool(self._database.rows(_WAS_HELD, {"key": key}))

    def last_list_change(self) -> int:
        return self._database.scalar(_LAST_LIST_CHANGE) or 0
