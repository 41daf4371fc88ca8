"""The lesson log: the truth from which every model is built.

Relabels and retractions are appended. A message's last entry that was not undone is the one that stands.
"""

from collections.abc import Collection, Iterable, Sequence

from sqlalchemy import bindparam, delete, func, insert, select, update

from hamkeep.api import Label
from hamkeep.batching import batches
from hamkeep.store.database import Database
from hamkeep.store.readers import LessonReader
from hamkeep.store.records import Lesson, NewLesson
from hamkeep.store.schema import extracts, health, lessons
from hamkeep.terms import Source

_COLUMNS = (lessons.c.number, lessons.c.key, lessons.c.label, lessons.c.source, lessons.c.at)
_LAST_WORDS = select(func.max(lessons.c.number)).where(~lessons.c.undone).group_by(lessons.c.key)
_FOR_KEYS = (
    select(*_COLUMNS)
    .where(lessons.c.key.in_(bindparam("keys", expanding=True)), ~lessons.c.undone)
    .order_by(lessons.c.number)
)


def changes(active: Lesson | NewLesson | None, label: Label, source: Source) -> bool:
    """Whether a lesson replaces the active one. An inferred lesson never replaces an explicit one."""
    if active is None or (active.source.inferred and not source.inferred):
        return True
    return active.label != label and active.source.inferred == source.inferred


class LessonLog(LessonReader):
    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._database = database

    def newest(self, most: int, numbers: Collection[int], *, among: bool) -> list[Lesson]:
        """The last `most` of `standing` that are among these numbers, or else that are not."""
        later = lessons.alias()
        replaced = select(later.c.number).where(
            later.c.key == lessons.c.key, later.c.number > lessons.c.number, ~later.c.undone
        )
        chosen = lessons.c.number.in_(numbers) if among else lessons.c.number.not_in(numbers)
        query = select(*_COLUMNS).where(
            chosen, ~lessons.c.undone, lessons.c.label.is_not(None), ~replaced.exists()
        )
        rows = self._database.rows(query.order_by(lessons.c.number.desc()).limit(most))
        return [Lesson(*row) for row in reversed(rows)]

    def active_for(self, keys: Sequence[bytes]) -> dict[bytes, Lesson]:
        last = {row.key: row for row in self._database.rows(_FOR_KEYS, {"keys": keys})}
        return {key: Lesson(*row) for key, row in last.items() if row.label is not None}

    def append(self, offered: Iterable[NewLesson], *, keep_newer: bool = False) -> list[int]:
        """Add the lessons that change something, and return their numbers.

        With `keep_newer`, an old lesson does not replace a correction that was made after it.
        """
        numbers: list[int] = []
        for batch in batches(offered):
            with self._database.transaction():
                numbers += self._append(batch, keep_newer)
        return numbers

    def retract(self, key: bytes, at: float) -> int | None:
        with self._database.transaction():
            if not self.active_for([key]):
                return None
            row = {"key": key, "label": None, "source": Source.USER, "at": at, "undone": False}
            number: int = self._database.scalar(insert(lessons).returning(lessons.c.number), row)
            return number

    def given_since(self, at: float) -> list[int]:
        """Without those of the first run, which only describe the mailbox as it was."""
        began = select(health.c.first_run_at).scalar_subquery()
        found = (lessons.c.source == Source.FOUND) | (
            (lessons.c.source == Source.UNREAD) & lessons.c.at.is_not_distinct_from(began)
        )
        query = select(lessons.c.number).where(lessons.c.at >= at, ~lessons.c.undone, ~found)
        return [number for (number,) in self._database.rows(query)]

    def undo(self, numbers: Iterable[int]) -> None:
        """As if these entries had never been made: what each replaced stands again, in its old place."""
        with self._database.transaction():
            for batch in batches(numbers):
                self._database.execute(update(lessons).where(lessons.c.number.in_(batch)).values(undone=True))

    def trim(self, keys: Iterable[bytes]) -> None:
        """Forget these messages altogether."""
        with self._database.transaction():
            for batch in batches(keys):
                self._database.execute(delete(lessons).where(lessons.c.key.in_(batch)))
                self._database.execute(delete(extracts).where(extracts.c.key.in_(batch)))

    def compact(self, before: float) -> None:
        """Drop the entries that only an undo reaching back past `before` could bring to stand again."""
        old = lessons.c.at < before
        last_old = _LAST_WORDS.where(old)
        needless = lessons.c.number.not_in(last_old) | lessons.c.label.is_(None)
        with self._database.transaction():
            self._database.execute(delete(lessons).where(old, needless))
            self._database.execute(delete(extracts).where(extracts.c.key.not_in(select(lessons.c.key))))

    def _append(self, batch: list[NewLesson], keep_newer: bool) -> list[int]:
        active: dict[bytes, Lesson | NewLesson] = {**self.active_for([lesson.key for lesson in batch])}
        fresh = []
        for lesson in batch:
            old = active.get(lesson.key)
            outdated = keep_newer and old and not old.source.inferred and old.at > lesson.at
            if changes(old, lesson.label, lesson.source) and not outdated:
                active[lesson.key] = lesson
                fresh.append(lesson)
        if not fresh:
            return []
        self._database.execute(
            insert(extracts).prefix_with("OR IGNORE"),
            [{"key": lesson.key, "data": lesson.extract} for lesson in fresh],
        )
        self._database.execute(insert(lessons), [lesson._asdict() | {"undone": False} for lesson in fresh])
        last: int = self._database.scalar(select(func.max(lessons.c.number)))
        return list(range(last - len(fresh) + 1, last + 1))
