"""The queries that `status` needs, in plain SQL, because SQLAlchemy is slow to load.

The classes that write extend these, so each query is written once. The lessons, lists and contacts are in
plain SQL throughout, since `classify` and the builder need them.
"""

import math
from collections import Counter
from dataclasses import fields, replace
from itertools import starmap
from typing import Any, NamedTuple

from hamkeep.store.lessons import IS_ACTIVE
from hamkeep.store.records import Entry, Event, Health, Placer
from hamkeep.store.sqlite_file import SqliteFile
from hamkeep.terms import HELD, Label, Role, Source, Verdict

_HAS_COPY = "EXISTS (SELECT 1 FROM copies WHERE copies.message_id = messages.id AND NOT copies.deleted)"
# A mark clears the flag, so after an undo it is the history that tells.
MAY_BE_GOOD = f"""(messages.role = '{Role.SPAM}' AND (
    messages.may_be_good OR messages."by" = '{Placer.USER}' AND (
    SELECT event FROM history AS past WHERE past.key = messages.key AND NOT past.undone
    ORDER BY past.id DESC LIMIT 1) = '{Event.MAY_BE_GOOD}'))"""
IS_HOLD = f"(instr(history.reason, '{HELD}') IS 1)"
WAS_HELD = f"""EXISTS (SELECT 1 FROM history
    WHERE history.key = messages.key AND {IS_HOLD} AND history.target NOT NULL AND NOT history.undone)"""
_HEALTH = f"SELECT {', '.join(field.name for field in fields(Health))} FROM health"
_HEALTH_TYPES = [field.type for field in fields(Health)]
_ENTRY = ", ".join(f"history.{field.name}" for field in fields(Entry))


class Correction(NamedTuple):
    """The user's active lesson on a message, where it differs from the verdict."""

    verdict: Verdict
    label: Label
    sorted_at: float
    at: float


class _Reader:
    def __init__(self, file: SqliteFile) -> None:
        self._query = file.query


class HealthReader(_Reader):
    def read(self) -> Health:
        if not (rows := self._query(_HEALTH)):
            return Health()
        stored = zip(_HEALTH_TYPES, rows[0], strict=True)
        values: list[Any] = [bool(value) if kind is bool else value for kind, value in stored]
        return Health(*values)


class ActivityReader(_Reader):
    def verdicts_between(self, since: float, before: float = math.inf) -> Counter[Verdict]:
        """Held mail is left out, since nothing was unsure about it."""
        counts = ", ".join("count(*) FILTER (WHERE verdict = ?)" for _ in Verdict)
        (row,) = self._query(
            f"SELECT {counts} FROM history WHERE event = ? AND at >= ? AND at < ?",
            (*Verdict, Event.SORTED, since, before),
        )
        verdicts = Counter(dict(zip(Verdict, row, strict=True)))
        verdicts[Verdict.UNSURE] -= self._held_between(since, before)
        return verdicts

    def _held_between(self, since: float, before: float = math.inf) -> int:
        ((count,),) = self._query(
            f"""SELECT count(*) FROM history
            WHERE event = ? AND verdict = ? AND at >= ? AND at < ? AND {IS_HOLD}""",
            (Event.SORTED, Verdict.UNSURE, since, before),
        )
        return int(count)

    def corrections(self) -> list[Correction]:
        rows = self._query(
            f"""SELECT history.verdict, lessons.label, history.at, lessons.at
            FROM lessons CROSS JOIN history ON history.key = lessons.key
            WHERE lessons.source = ? AND {IS_ACTIVE}
                AND history.event = ? AND history.verdict != lessons.label AND NOT {IS_HOLD}""",
            (Source.USER, Event.SORTED),
        )
        return [Correction(Verdict(verdict), Label(label), *times) for verdict, label, *times in rows]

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
                warned=bool(entry.warned),
            )
            for entry in starmap(Entry, rows)
        ]


class MessageReader(_Reader):
    def count_in(self, role: Role) -> int:
        rows = self._query(f"SELECT count(*) FROM messages WHERE role = ? AND {_HAS_COPY}", (role,))
        return int(rows[0][0])

    def count_held(self) -> int:
        """Return how many of those in Unsure were held."""
        rows = self._query(
            f"""SELECT count(*) FROM messages WHERE role = ? AND {_HAS_COPY}
            AND {WAS_HELD}""",
            (Role.UNSURE,),
        )
        return int(rows[0][0])
