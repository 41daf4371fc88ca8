"""The queries that `status` and `classify` need, in plain SQL, because SQLAlchemy is slow to load.

The classes that write extend these, so each query is written once.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sized
from dataclasses import fields, replace
from itertools import starmap
from pathlib import Path
from typing import Any, NamedTuple

from hamkeep.batching import batches
from hamkeep.store.records import Entry, Event, Health, Lesson, Placer
from hamkeep.store.sqlite_file import REVISION, SqliteFile
from hamkeep.terms import Label, Role, Source, Verdict

# A message's last entry that was not undone is the one that stands, unless it is a retraction.
_IS_ACTIVE = """lessons.label IS NOT NULL AND NOT lessons.undone AND NOT EXISTS (
    SELECT 1 FROM lessons AS later
    WHERE later.key = lessons.key AND later.number > lessons.number AND NOT later.undone)"""
_HAS_COPY = "EXISTS (SELECT 1 FROM copies WHERE copies.message_id = messages.id AND NOT copies.deleted)"
# A mark clears the flag, so after an undo it is the history that tells.
MAY_BE_GOOD = f"""(messages.role = '{Role.SPAM}' AND (
    messages.may_be_good OR messages."by" = '{Placer.USER}' AND (
    SELECT event FROM history AS past WHERE past.key = messages.key AND NOT past.undone
    ORDER BY past.id DESC LIMIT 1) = '{Event.MAY_BE_GOOD}'))"""
_HEALTH = f"SELECT {', '.join(field.name for field in fields(Health))} FROM health"
_ENTRY = ", ".join(f"history.{field.name}" for field in fields(Entry))
_LABELS, _SOURCES = {str(label): label for label in Label}, {str(source): source for source in Source}


class Correction(NamedTuple):
    """The user's standing word on a message, where it differs from the verdict."""

    verdict: Verdict
    label: Label
    sorted_at: float
    at: float


def open_plainly(directory: Path) -> SqliteFile:
    """As `open_for_reading`, but for these readers alone."""
    file = SqliteFile.for_reading(directory)
    with file.closed_on_error():
        if file.revision() != REVISION:
            from hamkeep.store.database import open_database

            open_database(directory).close()
    return file


class _Reader:
    def __init__(self, file: SqliteFile) -> None:
        self._query = file.query


class HealthReader(_Reader):
    def read(self) -> Health:
        if not (rows := self._query(_HEALTH)):
            return Health()
        stored = zip(fields(Health), rows[0], strict=True)
        values: list[Any] = [bool(value) if field.type is bool else value for field, value in stored]
        return Health(*values)


class LessonReader(_Reader):
    def active(self) -> list[Lesson]:
        """In the order in which they were given."""
        rows = self._query(
            f"SELECT number, key, label, source, at FROM lessons WHERE {_IS_ACTIVE} ORDER BY number"
        )
        return [
            Lesson(number, key, _LABELS[label], _SOURCES[source], at)
            for number, key, label, source, at in rows
        ]

    def counts(self) -> dict[Label, int]:
        counted = dict(self._query(f"SELECT label, count(*) FROM lessons WHERE {_IS_ACTIVE} GROUP BY label"))
        return {label: counted.get(label, 0) for label in Label}

    def counts_among(self, numbers: Iterable[int]) -> Counter[Label]:
        """Of those that still stand."""
        return Counter(
            _LABELS[label]
            for batch in batches(numbers)
            for (label,) in self._query(
                f"SELECT label FROM lessons WHERE number IN ({_marks(batch)}) AND {_IS_ACTIVE}", batch
            )
        )

    def version(self) -> tuple[int, ...]:
        """A cheap value that differs whenever `standing` might."""
        return tuple(self._query("SELECT count(*), max(number) FROM lessons WHERE NOT undone")[0])

    def extracts(self, keys: Iterable[bytes]) -> Iterator[bytes | None]:
        """The packed extract for each key, or None where another process has just trimmed it."""
        for batch in batches(keys, 200):
            rows = self._query(f"SELECT key, data FROM extracts WHERE key IN ({_marks(batch)})", batch)
            yield from map(dict(rows).get, batch)


class ActivityReader(_Reader):
    def verdicts_between(self, since: float, before: float = math.inf) -> Counter[Verdict]:
        counts = ", ".join("count(*) FILTER (WHERE verdict = ?)" for _ in Verdict)
        (row,) = self._query(
            f"SELECT {counts} FROM history WHERE event = ? AND at >= ? AND at < ?",
            (*Verdict, Event.SORTED, since, before),
        )
        return Counter(dict(zip(Verdict, row, strict=True)))

    def corrections(self) -> list[Correction]:
        rows = self._query(
            f"""SELECT history.verdict, lessons.label, history.at, lessons.at
            FROM lessons CROSS JOIN history ON history.key = lessons.key
            WHERE lessons.source = ? AND {_IS_ACTIVE}
                AND history.event = ? AND history.verdict != lessons.label""",
            (Source.USER, Event.SORTED),
        )
        return [Correction(Verdict(verdict), _LABELS[label], *times) for verdict, label, *times in rows]

    def may_be_good(self) -> list[Entry]:
        """The entries that say so, of mail that is still in the spam folder. The likeliest comes first."""
        rows = self._query(
            f"""SELECT {_ENTRY} FROM messages CROSS JOIN history ON history.key = messages.key
            WHERE {MAY_BE_GOOD} AND {_HAS_COPY} AND history.event = ?
            ORDER BY coalesce(history.score, 0), messages.id, history.id DESC""",
            (Event.MAY_BE_GOOD,),
        )
        return [
            replace(
                entry,
                event=Event(entry.event),
                verdict=entry.verdict and Verdict(entry.verdict),
                undone=bool(entry.undone),
                made_read=bool(entry.made_read),
            )
            for entry in starmap(Entry, rows)
        ]


class MessageReader(_Reader):
    def count_in(self, role: Role) -> int:
        rows = self._query(f"SELECT count(*) FROM messages WHERE role = ? AND {_HAS_COPY}", (role,))
        return int(rows[0][0])


def _marks(values: Sized) -> str:
    return ", ".join("?" * len(values))
