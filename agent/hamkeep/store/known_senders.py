"""The senders and lists that good mail has come from, for `hold_strangers`. In plain SQL, like the lessons.

Each row names the message that showed it, and counts only while nothing speaks against that message. So a
correction or an undo counts at once. A row outlasts its message and its lesson.
"""

import json
from collections.abc import Container, Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from hamkeep.store.contacts import Contact, digest
from hamkeep.store.lessons import IS_ACTIVE
from hamkeep.store.records import Event
from hamkeep.store.sqlite_file import SqliteFile
from hamkeep.terms import Label, Role, Verdict

_ENOUGH = 3  # messages for each name, in case the user calls one of them spam
_ACTIVE = f"FROM lessons WHERE lessons.key = known_senders.key AND {IS_ACTIVE}"
_COUNTS = f"""coalesce(
    (SELECT label = '{Label.HAM}' {_ACTIVE}),
    NOT (needs_lesson AND EXISTS (SELECT 1 FROM lessons WHERE key = known_senders.key AND label NOT NULL))
    AND NOT EXISTS (
        SELECT 1 FROM messages WHERE key = known_senders.key AND role IN ('{Role.SPAM}', '{Role.UNSURE}'))
    AND (needs_lesson OR NOT EXISTS (
        SELECT 1 FROM history WHERE key = known_senders.key
        AND event = '{Event.SORTED}' AND verdict != '{Verdict.HAM}' AND NOT undone)))"""
_LESSONS = f"SELECT (SELECT number {_ACTIVE}) FROM known_senders WHERE digest = ? AND {_COUNTS}"


@dataclass(frozen=True)
class HoldProgress:
    surveyed: bool = False  # the mail that was there when the hold began
    read_down_to: dict[str, int] = field(default_factory=dict)  # until then: a UID for each folder
    lesson: int = 0  # the last one whose sender is stored
    rescue: int = 0  # the last explicit one among those
    check_all_held: bool = False  # a rescue has let in mail that no address leads to
    released_as_of: str = ""  # see `sorting.hold`


class KnownSenders:
    """A name is any text that stands for a sender. Only its hash is stored."""

    def __init__(self, file: SqliteFile) -> None:
        self._file = file

    def knows(self, names: Iterable[str], set_aside: Container[int] = ()) -> bool:
        return any(number not in set_aside for name in names for number in self._lessons(name))

    def add(self, key: bytes, names: Iterable[str], *, needs_lesson: bool, surely: bool = False) -> None:
        """Unless `surely`, a name that enough messages have shown is not stored again."""
        self._file.execute_many(
            "INSERT OR IGNORE INTO known_senders (digest, key, needs_lesson) VALUES (?, ?, ?)",
            [
                (digest(Contact.KNOWN_SENDER, name), key, needs_lesson)
                for name in names
                if surely or len(self._lessons(name)) < _ENOUGH
            ],
        )

    def prune(self, before: float) -> None:
        """Drop what was overruled before then. It would count again once the logs have forgotten why not."""
        self._file.query(
            f"""DELETE FROM known_senders WHERE NOT {_COUNTS} AND :before > coalesce(
            (SELECT max(at) FROM lessons WHERE key = known_senders.key AND label NOT NULL),
            (SELECT max(at) FROM history WHERE key = known_senders.key))""",
            {"before": before},
        )

    def progress(self) -> HoldProgress:
        rows = self._file.query("SELECT progress FROM hold_progress")
        return HoldProgress(**json.loads(rows[0][0])) if rows else HoldProgress()

    def update(self, **changes: Any) -> None:
        with self._file.transaction():
            text = json.dumps(asdict(replace(self.progress(), **changes)))
            self._file.query("INSERT OR REPLACE INTO hold_progress (id, progress) VALUES (1, ?)", (text,))

    def _lessons(self, name: str) -> list[int | None]:
        """Return the active lesson, or None, of each message that counts for this name."""
        return [number for (number,) in self._file.query(_LESSONS, (digest(Contact.KNOWN_SENDER, name),))]

    def good_lessons_after(self, number: int) -> list[int]:
        """Return the numbers of the later lessons of good mail, whether or not they are active."""
        rows = self._file.query(
            "SELECT number FROM lessons WHERE number > ? AND label = ? ORDER BY number", (number, Label.HAM)
        )
        return [found for (found,) in rows]
