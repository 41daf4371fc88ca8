"""Following the user's renaming of folders, in all that refers to a folder by its name."""

from collections.abc import Iterable, Mapping

from hamkeep.store.lessons import LessonLog
from hamkeep.store.sqlite_file import SqliteFile, placeholders


def rename_places(file: SqliteFile, new_names: Mapping[str, str]) -> None:
    """Change where messages are said to be, and to have been moved."""
    _rename(file, new_names, [("messages", "folder"), ("user_moves", "source"), ("user_moves", "target")])


def rename_lessons(file: SqliteFile, new_names: Mapping[str, str]) -> None:
    """Give each folder's filing lessons to its new name."""
    if new_names:
        with file.transaction():
            _rename(file, new_names, [("lessons", "folder"), ("messages", "taught_folder")])
            LessonLog(file).raise_version("folder")


def _rename(file: SqliteFile, new_names: Mapping[str, str], columns: Iterable[tuple[str, str]]) -> None:
    """All names at once, since two folders may have swapped theirs."""
    if not new_names:
        return
    cases, pairs = " WHEN ? THEN ?" * len(new_names), [name for pair in new_names.items() for name in pair]
    with file.transaction():
        for table, column in columns:
            file.query(
                f"""UPDATE {table} SET {column} = CASE {column}{cases} END
                WHERE {column} IN ({placeholders(new_names)})""",
                [*pairs, *new_names],
            )
