"""The lesson log: the truth from which every model is built. In plain SQL, as `readers` explains.

Relabels and retractions are appended. A message's active lesson is its last entry that was not undone.
The entries that have a folder are filing lessons, and `filings.py` deals with those.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Literal, TypeVar

from hamkeep.batching import batches
from hamkeep.store.records import Derived, FilingLesson, Lesson, NewFilingLesson, NewLesson, Sender
from hamkeep.store.sqlite_file import SqliteFile, placeholders
from hamkeep.terms import Label, Source

New = TypeVar("New", NewLesson, NewFilingLesson)
Kind = Literal["label", "folder"]  # the column that a lesson fills

IS_ACTIVE = """lessons.label IS NOT NULL AND NOT lessons.undone AND NOT EXISTS (
    SELECT 1 FROM lessons AS later INDEXED BY ix_lessons_key WHERE later.key = lessons.key
    AND later.number > lessons.number AND NOT later.undone AND later.folder IS NULL)"""
_LESSON = "number, lessons.key, label, source, at"
_SENDER = ", ".join(Sender._fields)
_LABELS, _SOURCES = {str(label): label for label in Label}, {str(source): source for source in Source}
_BLOBS_AT_ONCE = 200


class LessonLog:
    def __init__(self, file: SqliteFile) -> None:
        self.file = file
        self._query = file.query

    def active(self) -> list[Lesson]:
        """Return the active lessons, in the order in which they were given."""
        return self._active("ORDER BY number")

    def active_for(self, keys: Sequence[bytes]) -> dict[bytes, Lesson]:
        return {lesson.key: lesson for lesson in self._active(f"AND key IN ({placeholders(keys)})", keys)}

    def newest(self, most: int, numbers: Collection[int], *, among: bool) -> list[Lesson]:
        """Return the last `most` active lessons that are among these numbers, or else that are not."""
        chosen = f"AND number {'IN' if among else 'NOT IN'} ({placeholders(numbers)})"
        return self._active(f"{chosen} ORDER BY number DESC LIMIT ?", [*numbers, most])[::-1]

    def counts(self) -> dict[Label, int]:
        counted = dict(self._query(f"SELECT label, count(*) FROM lessons WHERE {IS_ACTIVE} GROUP BY label"))
        return {label: counted.get(label, 0) for label in Label}

    def counts_among(self, numbers: Iterable[int]) -> Counter[Label]:
        """Count those of these lessons that are still active."""
        found = (self._active(f"AND number IN ({placeholders(some)})", some) for some in batches(numbers))
        return Counter(lesson.label for some in found for lesson in some)

    def version(self, kind: Kind = "label") -> tuple[int, ...]:
        """Return a cheap value that differs whenever the active lessons of this kind might."""
        return tuple(
            row[0] for row in self._query("SELECT version FROM lesson_versions WHERE kind = ?", [kind])
        )

    def raise_version(self, *kinds: Kind) -> None:
        """Call this in the transaction that changes them."""
        self.file.execute_many(
            "INSERT INTO lesson_versions VALUES (?, 1) ON CONFLICT (kind) "
            "DO UPDATE SET version = version + 1",
            zip(kinds),
        )

    def given_since(self, at: float) -> list[int]:
        """Return the entries' numbers, less those of the first run, which only describe the mailbox."""
        rows = self._query(
            """SELECT number FROM lessons WHERE at >= ? AND NOT undone AND source != ?
            AND NOT (source = ? AND at IS (SELECT first_run_at FROM health))""",
            (at, Source.FOUND, Source.UNREAD),
        )
        return [number for (number,) in rows]

    def extracts(self, keys: Iterable[bytes]) -> Iterator[bytes | None]:
        """Yield the packed extract for each key, or None where another process has just trimmed it."""
        return self._blobs("extracts WHERE", keys)

    def features(self, keys: Iterable[bytes], version: int) -> Iterator[bytes | None]:
        """Yield the cached features for each key, or None where there are none of this version."""
        return self._blobs(f"features WHERE version = {version:d} AND", keys)

    def keys_without_features(self, version: int) -> list[bytes]:
        rows = self._query(
            "SELECT key FROM senders WHERE key NOT IN (SELECT key FROM features WHERE version = ?)",
            (version,),
        )
        return [key for (key,) in rows]

    def senders(self) -> dict[bytes, Sender]:
        """Return the sender of each message, but for those in `keys_without_sender`."""
        rows = self._query(f"SELECT key, {_SENDER} FROM senders WHERE address NOT NULL")
        return {key: _sender(*values) for key, *values in rows}

    def active_from(self, address: str) -> list[tuple[Lesson, Sender]]:
        """Return that sender's active lessons, but for those in `keys_without_sender`."""
        rows = self._query(
            f"""SELECT {_LESSON}, {_SENDER} FROM senders CROSS JOIN lessons USING (key)
            WHERE address = ? AND {IS_ACTIVE}""",
            (address,),
        )
        return [
            (Lesson(number, key, _LABELS[label], _SOURCES[source], at), _sender(*values))
            for number, key, label, source, at, *values in rows
        ]

    def keys_without_sender(self) -> list[bytes]:
        """Return the messages whose sender has yet to be read from the extract, as after an import."""
        return [key for (key,) in self._query("SELECT key FROM senders WHERE address IS NULL")]

    def append(self, offered: Iterable[NewLesson], *, keep_newer: bool = False) -> list[int]:
        """Add the lessons that change something, and return their numbers.

        With `keep_newer`, an old lesson does not replace a correction that was made after it.
        """
        numbers: list[int] = []
        for batch in batches(offered):
            with self.file.transaction():
                numbers += self._append(batch, keep_newer)
        return numbers

    def save_derived(self, derived: Sequence[tuple[bytes, Derived]]) -> None:
        """Store what was worked out from these messages, unless they have been trimmed meanwhile."""
        with self.file.transaction():
            self.file.execute_many(
                f"UPDATE senders SET ({_SENDER}) = (?, ?, ?, ?) WHERE key = ?",
                [(*one.sender, key) for key, one in derived],
            )
            self.file.execute_many(
                """INSERT OR REPLACE INTO features (key, version, data)
                SELECT key, ?, ? FROM senders WHERE key = ?""",
                [(one.version, one.features, key) for key, one in derived],
            )

    def retract(self, key: bytes, at: float) -> int | None:
        """Take a message's lesson back. Returns the number of that entry, or None if it had no lesson."""
        with self.file.transaction():
            return (
                self.add_entries("label", [(key, None, Source.USER, at)])[0]
                if self.active_for([key])
                else None
            )

    def undo(self, numbers: Iterable[int]) -> None:
        """Act as if these entries had never been made: what each replaced is active again."""
        with self.file.transaction():
            self.file.execute_many("UPDATE lessons SET undone = 1 WHERE number = ?", zip(numbers))
            self.raise_version("label", "folder")

    def trim(self, keys: Collection[bytes]) -> None:
        """Forget these messages' labels altogether, and the messages too unless they have a folder."""
        with self.file.transaction():
            self.file.execute_many("DELETE FROM lessons WHERE key = ? AND +folder IS NULL", zip(keys))
            self.raise_version("label")
            self.drop_unused_extracts()

    def drop_unused_extracts(self) -> None:
        self._query("DELETE FROM extracts WHERE key NOT IN (SELECT key FROM lessons)")

    def compact(self, before: float) -> None:
        """Drop the entries that only an undo reaching back past `before` could make active again."""
        with self.file.transaction():
            self._query(
                """DELETE FROM lessons WHERE at < ? AND (coalesce(label, folder) IS NULL OR number NOT IN (
                SELECT max(number) FROM lessons WHERE at < ? AND NOT undone GROUP BY key, folder IS NULL))""",
                (before, before),
            )
            self.drop_unused_extracts()

    def keys_kept(self, keys: Collection[bytes]) -> set[bytes]:
        """Return those whose extracts are stored."""
        rows = self._query(f"SELECT key FROM extracts WHERE key IN ({placeholders(keys)})", list(keys))
        return {key for (key,) in rows}

    def keep_messages(self, lessons: Sequence[NewLesson | NewFilingLesson]) -> None:
        """Store their extracts. A message keeps its first, with the facts that held when it arrived."""
        first = {lesson.key: lesson for lesson in reversed(lessons)}
        for key in self.keys_kept(first):
            del first[key]
        self.file.execute_many(
            "INSERT INTO extracts (key, data) VALUES (?, ?)",
            [(key, one.extract) for key, one in first.items()],
        )
        self.file.execute_many("INSERT INTO senders (key) VALUES (?)", zip(first))
        self.save_derived([(key, one.derived) for key, one in first.items() if one.derived])

    def add_entries(self, kind: Kind, rows: Sequence[Sequence[object]]) -> list[int]:
        """Each row is a key, a label or folder, a source and a time. Returns their numbers."""
        insert = f"INSERT INTO lessons (key, {kind}, source, at, undone) VALUES (?, ?, ?, ?, 0)"
        self.file.execute_many(insert, rows)
        self.raise_version(kind)
        ((last,),) = self._query("SELECT max(number) FROM lessons")
        return list(range(last - len(rows) + 1, last + 1))

    def _active(self, clauses: str, parameters: Sequence[object] = ()) -> list[Lesson]:
        rows = self._query(f"SELECT {_LESSON} FROM lessons WHERE {IS_ACTIVE} {clauses}", parameters)
        return [
            Lesson(number, key, _LABELS[label], _SOURCES[source], at)
            for number, key, label, source, at in rows
        ]

    def _blobs(self, source: str, keys: Iterable[bytes]) -> Iterator[bytes | None]:
        for batch in batches(keys, _BLOBS_AT_ONCE):
            rows = self._query(f"SELECT key, data FROM {source} key IN ({placeholders(batch)})", batch)
            yield from map(dict(rows).get, batch)

    def _append(self, batch: list[NewLesson], keep_newer: bool) -> list[int]:
        fresh = changing(batch, self.active_for([lesson.key for lesson in batch]), keep_newer=keep_newer)
        if not fresh:
            return []
        self.keep_messages(fresh)
        return self.add_entries("label", [lesson[:4] for lesson in fresh])


def changing(
    offered: Iterable[New], active: Mapping[bytes, Lesson | FilingLesson], *, keep_newer: bool
) -> list[New]:
    """Return those that change something: an inferred lesson never replaces an explicit one."""
    latest = {key: lesson[2:] for key, lesson in active.items()}  # the label or folder, source and time
    fresh = []
    for lesson in offered:
        if old := latest.get(lesson.key):
            taught, source, at = old
            same_kind = source.inferred == lesson.source.inferred
            replaces = taught != lesson[1] if same_kind else source.inferred
            if not replaces or (keep_newer and not source.inferred and at > lesson.at):
                continue
        latest[lesson.key] = lesson[1:4]
        fresh.append(lesson)
    return fresh


def _sender(address: str, failed_dmarc: int, vouched_for: int, on_behalf_of: str) -> Sender:
    return Sender(address, bool(failed_dmarc), bool(vouched_for), on_behalf_of)
