"""What hamkeep decided and learned, for `log`, `explain`, `undo` and `status`."""

import json
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import fields
from typing import Any

from sqlalchemy import delete, func, insert, select, update

from hamkeep.store.database import Database
from hamkeep.store.lessons import STANDING
from hamkeep.store.records import Entry, Event
from hamkeep.store.schema import history, lessons
from hamkeep.terms import Source, Verdict

_ENTRIES = select(*(history.c[field.name] for field in fields(Entry))).order_by(history.c.id.desc())
_ADD = insert(history).returning(history.c.id)
_PAGE = 1000


class History:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, entry: Entry, explanation: Mapping[str, Any] | None = None) -> int:
        packed = zlib.compress(json.dumps(explanation).encode()) if explanation else None
        number: int = self._database.scalar(_ADD, vars(entry) | {"explanation": packed})
        return number

    def get(self, entry_id: int) -> Entry | None:
        rows = self._database.rows(_ENTRIES.where(history.c.id == entry_id))
        return Entry(*rows[0]) if rows else None

    def about(self, key: bytes) -> list[Entry]:
        """Newest first."""
        return [Entry(*row) for row in self._database.rows(_ENTRIES.where(history.c.key == key))]

    def between(self, since: float | None = None, until: float | None = None) -> Iterator[Entry]:
        """Newest first."""
        query = _ENTRIES.where(history.c.at >= (since or 0), history.c.at <= (until or float("inf")))
        rows = self._database.rows(query.limit(_PAGE))
        while rows:
            yield from (Entry(*row) for row in rows)
            rows = self._database.rows(query.where(history.c.id < rows[-1].id).limit(_PAGE))

    def explanation(self, entry_id: int) -> dict[str, Any] | None:
        packed = self._database.scalar(select(history.c.explanation).where(history.c.id == entry_id))
        return dict(json.loads(zlib.decompress(packed))) if packed else None

    def amend(self, entry_id: int, **changes: Any) -> None:
        self._database.execute(update(history).where(history.c.id == entry_id).values(changes))

    def verdicts_since(self, since: float) -> Counter[Verdict]:
        query = (
            select(history.c.verdict, func.count())
            .where(history.c.event == Event.SORTED, history.c.at >= since)
            .group_by(history.c.verdict)
        )
        return Counter(dict(self._database.rows(query)))

    def corrections_since(self, since: float) -> Counter[tuple[Verdict, str]]:
        """How many messages with each verdict the user has since given each label."""
        query = (
            select(history.c.verdict, lessons.c.label, func.count())
            .join(lessons, lessons.c.key == history.c.key)
            .where(history.c.event == Event.SORTED, history.c.at >= since)
            .where(STANDING, lessons.c.source == Source.USER)
            .group_by(history.c.verdict, lessons.c.label)
        )
        return Counter({(verdict, label): count for verdict, label, count in self._database.rows(query)})

    def prune(self, before: float, keep: int, most: int) -> None:
        """Keep the newest `keep` entries whole, and up to `most` without clues if they are since `before`."""
        last = self._database.scalar(select(func.max(history.c.id))) or 0
        surplus = history.c.id <= last - keep
        with self._database.transaction():
            self._database.execute(
                delete(history).where(surplus, (history.c.at < before) | (history.c.id <= last - most))
            )
            self._database.execute(
                update(history).where(surplus, history.c.explanation.is_not(None)).values(explanation=None)
            )
