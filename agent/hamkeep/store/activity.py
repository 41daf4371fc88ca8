"""What hamkeep decided and learned, for `log`, `explain`, `undo` and `status`."""

import json
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any

from sqlalchemy import ColumnElement, bindparam, delete, func, insert, or_, select, text, tuple_, update

from hamkeep.store.database import Database
from hamkeep.store.messages import UNANSWERED
from hamkeep.store.readers import WAS_HELD, ActivityReader
from hamkeep.store.records import Entry, Event
from hamkeep.store.schema import history, messages
from hamkeep.store.search import fold, search_terms
from hamkeep.terms import Role, Verdict

_ENTRIES = select(*(history.c[field.name] for field in fields(Entry))).order_by(history.c.id.desc())
_ADD = insert(history)
_GET = _ENTRIES.where(history.c.id == bindparam("id"))
_ABOUT = _ENTRIES.where(history.c.key == bindparam("key"))
_AMEND = update(history).where(history.c.id == bindparam("which"))
_NOT_HELD = text(f"NOT (messages.role = '{Role.UNSURE}' AND {WAS_HELD})")
_PAGE = 1000
_PLACE = tuple_(history.c.at, history.c.id)


@dataclass(frozen=True)
class Search:
    """Which entries are wanted. All that is given must hold, and `search_terms` says how text is found."""

    text: str = ""  # in the sender or the subject
    sender: str = ""
    subject: str = ""
    verdict: Verdict | None = None  # only mail that was sorted so
    event: Event | None = None
    since: float | None = None
    until: float | None = None
    filed: bool = False  # only mail that hamkeep or the user filed


class ActivityLog(ActivityReader):
    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._database = database

    def add(
        self, entry: Entry, explanation: Mapping[str, Any] | None = None, preview: str | None = None
    ) -> int:
        packed = zlib.compress(json.dumps(explanation).encode()) if explanation else None
        row = vars(entry) | {"explanation": packed, "preview": preview}
        row |= {"folded_sender": fold(entry.sender), "folded_subject": fold(entry.subject)}
        return self._database.insert(_ADD, row)

    def get(self, entry_id: int) -> Entry | None:
        rows = self._database.rows(_GET, {"id": entry_id})
        return Entry(*rows[0]) if rows else None

    def about(self, key: bytes) -> list[Entry]:
        """Newest first."""
        return [Entry(*row) for row in self._database.rows(_ABOUT, {"key": key})]

    def find(self, search: Search, most: int | None, before: tuple[float, int] | None = None) -> list[Entry]:
        """The latest `most`, latest first. `before` is a time, and a number that settles a tie."""
        query = _ENTRIES.order_by(None).order_by(history.c.at.desc(), history.c.id.desc())
        if before:
            query = query.where(before > _PLACE)
        return [Entry(*row) for row in self._database.rows(query.where(*_conditions(search)).limit(most))]

    def find_from(self, search: Search, most: int, start: tuple[float, int]) -> list[Entry]:
        """The `most` that `find` leaves out next when it is given `start` as `before`, earliest first."""
        query = _ENTRIES.order_by(None).order_by(history.c.at, history.c.id).where(start <= _PLACE)
        return [Entry(*row) for row in self._database.rows(query.where(*_conditions(search)).limit(most))]

    def awaiting_answer(self, most: int | None) -> tuple[list[Entry], int]:
        """An entry for each message that waits for the user and is not held, and how many there are.

        It is the one that judged the message, if there is one. The likeliest to be good come first.
        """
        judging = history.c.event.in_([Event.SORTED, Event.MAY_BE_GOOD])
        chosen = (
            select(func.coalesce(func.max(history.c.id).filter(judging), func.max(history.c.id)))
            .where(history.c.key.in_(select(messages.c.key).where(UNANSWERED, _NOT_HELD)))
            .group_by(history.c.key)
        )
        query = _ENTRIES.add_columns(func.count().over()).where(history.c.id.in_(chosen)).order_by(None)
        rows = self._database.rows(
            query.order_by(history.c.warned, history.c.score, history.c.id.desc()).limit(most)
        )
        return [Entry(*row[:-1]) for row in rows], rows[0][-1] if rows else 0

    def between(self, since: float | None = None, until: float | None = None) -> Iterator[Entry]:
        """Newest first."""
        query = _ENTRIES.where(history.c.at >= (since or 0), history.c.at <= (until or float("inf")))
        rows = self._database.rows(query.limit(_PAGE))
        while rows:
            yield from (Entry(*row) for row in rows)
            rows = self._database.rows(query.where(history.c.id < Entry(*rows[-1]).id).limit(_PAGE))

    def explanation(self, entry_id: int) -> dict[str, Any] | None:
        packed = self._database.scalar(select(history.c.explanation).where(history.c.id == entry_id))
        return dict(json.loads(zlib.decompress(packed))) if packed else None

    def preview(self, entry_id: int) -> str | None:
        text: str | None = self._database.scalar(select(history.c.preview).where(history.c.id == entry_id))
        return text

    def amend(self, entry_id: int, **changes: Any) -> None:
        self._database.execute(_AMEND, {"which": entry_id} | changes)

    def prune(self, before: float, keep: int, most: int) -> None:
        """Keep the newest `keep` entries whole, and up to `most` without clues if they are since `before`."""
        last = self._database.scalar(select(func.max(history.c.id))) or 0
        surplus = history.c.id <= last - keep
        with self._database.transaction():
            self._database.execute(
                delete(history).where(surplus, (history.c.at < before) | (history.c.id <= last - most))
            )
            self._database.execute(
                update(history)
                .where(surplus, history.c.explanation.is_not(None))
                .values(explanation=None, preview=None)
            )


def _conditions(search: Search) -> Iterator[ColumnElement[bool]]:
    if search.verdict:
        yield (history.c.event == Event.SORTED) & (history.c.verdict == search.verdict)
    if search.event:
        yield history.c.event == search.event
    if search.filed:
        yield history.c.filed_in.is_not(None)
    if search.since is not None:
        yield history.c.at >= search.since
    if search.until is not None:
        yield history.c.at <= search.until
    sender, subject = history.c.folded_sender, history.c.folded_subject
    for query, columns in (
        (search.text, (sender, subject)),
        (search.sender, (sender,)),
        (search.subject, (subject,)),
    ):
        for term in search_terms(query):
            yield or_(*(func.instr(column, term) > 0 for column in columns))
