"""The filing lessons in the lesson log, and the folders that are filed into. In plain SQL, like the log.

They share the log's numbers, extracts and features with the lessons of spam and ham, and nothing else.
"""

from collections.abc import Collection, Iterable, Sequence

from hamkeep.batching import batches
from hamkeep.store.lessons import IS_ACTIVE, LessonLog, changing
from hamkeep.store.records import FilingLesson, NewFilingLesson
from hamkeep.store.sqlite_file import SqliteFile, placeholders
from hamkeep.terms import Label, Source

_IS_LATEST = """+filing.folder NOT NULL AND NOT filing.undone AND NOT EXISTS (
    SELECT 1 FROM lessons AS later INDEXED BY ix_lessons_key WHERE later.key = filing.key
    AND later.number > filing.number AND NOT later.undone AND later.folder NOT NULL)"""
_IS_SPAM = f"""EXISTS (SELECT 1 FROM lessons WHERE lessons.key = filing.key
    AND label = '{Label.SPAM}' AND source = '{Source.USER}' AND {IS_ACTIVE})"""
_SOURCES = {str(source): source for source in Source}


class FilingLog:
    def __init__(self, file: SqliteFile) -> None:
        self.lessons = LessonLog(file)
        self._file = file
        self._query = file.query

    def folders(self) -> frozenset[str]:
        """Return those that `file_into` named at the last pass."""
        return frozenset(name for (name,) in self._query("SELECT name FROM folders WHERE filed_into"))

    def active(self) -> list[FilingLesson]:
        """Return each message's latest, oldest first, but for mail that the user has called spam."""
        return self._latest(f"AND NOT {_IS_SPAM} ORDER BY at, number")

    def explicit_after(self, number: int, most: int) -> list[FilingLesson]:
        """Return the last `most` active ones that the user has given since that entry, oldest first."""
        clauses = f"AND number > ? AND source = ? AND NOT {_IS_SPAM} ORDER BY number DESC LIMIT ?"
        return self._latest(clauses, (number, Source.USER, most))[::-1]

    def active_for(self, keys: Sequence[bytes]) -> dict[bytes, FilingLesson]:
        return {lesson.key: lesson for lesson in self._latest(f"AND key IN ({placeholders(keys)})", keys)}

    def count(self) -> int:
        """Return how many entries there are, replaced ones too."""
        return int(self._query("SELECT count(*) FROM lessons WHERE folder NOT NULL AND undone = 0")[0][0])

    def taught_folders(self) -> set[str]:
        return {name for (name,) in self._query("SELECT DISTINCT folder FROM lessons WHERE folder NOT NULL")}

    def version(self) -> tuple[int, ...]:
        """Return a cheap value that differs whenever a filing lesson is added, undone, trimmed or renamed."""
        return self.lessons.version("folder")

    def last_folder_begun_at(self) -> float:
        """Return the last time that a drag was the first lesson of its folder, or 0."""
        firsts = self._query(
            "SELECT min(at), source FROM lessons WHERE folder NOT NULL AND undone = 0 GROUP BY folder"
        )
        return float(max((at for at, source in firsts if source == Source.USER), default=0))

    def first_drags_of_sender(self, key: bytes) -> dict[str, float]:
        """Return when the user first put mail from this message's sender in each folder."""
        rows = self._query(
            f"""SELECT folder, min(at) FROM senders AS this CROSS JOIN senders USING (address, on_behalf_of)
            CROSS JOIN lessons AS filing ON filing.key = senders.key
            WHERE this.key = ? AND source = ? AND {_IS_LATEST} GROUP BY folder""",
            (key, Source.USER),
        )
        return dict(rows)

    def append(self, offered: Iterable[NewFilingLesson], *, keep_newer: bool = False) -> dict[bytes, int]:
        """Add the lessons that change something, and return their numbers by key.

        With `keep_newer`, only a later drag replaces a lesson: the folder may have been renamed since.
        """
        numbers: dict[bytes, int] = {}
        for batch in batches(offered):
            with self._file.transaction():
                keys = [lesson.key for lesson in batch]
                kept = self.lessons.keys_kept(keys)  # another process may have trimmed one just now
                active = self.active_for(keys)
                readable = (lesson for lesson in batch if lesson.extract or lesson.key in kept)
                wanted = (one for one in readable if not keep_newer or _is_news(one, active.get(one.key)))
                if fresh := changing(wanted, active, keep_newer=False):
                    self.lessons.keep_messages(fresh)
                    added = self.lessons.add_entries("folder", [lesson[:4] for lesson in fresh])
                    numbers.update(zip((lesson.key for lesson in fresh), added, strict=True))
        return numbers

    def trim(self, keys: Collection[bytes]) -> None:
        """Forget where these messages belong."""
        with self._file.transaction():
            self._file.execute_many("DELETE FROM lessons WHERE key = ? AND +folder NOT NULL", zip(keys))
            self.lessons.raise_version("folder")
            self.lessons.drop_unused_extracts()

    def _latest(self, clauses: str, parameters: Sequence[object] = ()) -> list[FilingLesson]:
        rows = self._query(
            f"SELECT number, key, folder, source, at FROM lessons AS filing WHERE {_IS_LATEST} {clauses}",
            parameters,
        )
        return [
            FilingLesson(number, key, name, _SOURCES[source], at) for number, key, name, source, at in rows
        ]


def _is_news(lesson: NewFilingLesson, active: FilingLesson | None) -> bool:
    return not active or (not lesson.source.inferred and (active.source.inferred or lesson.at > active.at))
