"""Opening an account's database for the tables that are queried in plain SQL."""

from pathlib import Path

from hamkeep.store.sqlite_file import FILE_NAME, REVISION, SqliteFile, has_database


def open_plainly(directory: Path, *, for_writing: bool = False) -> SqliteFile:
    """Return it at today's revision. SQLAlchemy is loaded only to create or migrate one.

    For reading, an account that has no database gets an empty one in memory.
    """
    if not has_database(directory):
        from hamkeep.store.database import Database, open_database

        return open_database(directory) if for_writing else Database.in_memory()
    file = SqliteFile(directory / FILE_NAME) if for_writing else SqliteFile.for_reading(directory)
    with file.closed_on_error():
        if file.revision() != REVISION:
            from hamkeep.store.database import open_database

            open_database(directory).close()
        if for_writing:
            file.prepare_for_writing()
    return file
