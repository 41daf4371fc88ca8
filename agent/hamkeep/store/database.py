"""Opening an account's database, and running SQLAlchemy's statements on it."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from sqlalchemy import Connection, StaticPool, create_engine
from sqlalchemy.exc import DBAPIError

from hamkeep.private_file import make_private_folders
from hamkeep.store.locks import refuse_under_older_agent
from hamkeep.store.schema import metadata
from hamkeep.store.sqlite_file import FILE_NAME, REVISION, SqliteFile, StoreFailed, has_database
from hamkeep.store.statements import Statement, compiled, definitions

__all__ = ["FILE_NAME", "Database", "StoreFailed", "has_database", "open_database", "open_for_reading"]


class Database(SqliteFile):
    @classmethod
    def in_memory(cls) -> Self:
        """Return an empty database that leaves nothing on disk."""
        database = cls(Path(FILE_NAME), "memory")
        _create_tables(database)
        database.prepare_for_writing()
        return database

    def execute(self, statement: Statement, parameters: Mapping[str, Any] = {}) -> int:
        """Return the number of rows that it changed."""
        return self._run(statement, parameters).rowcount

    def insert(self, statement: Statement, parameters: Mapping[str, Any]) -> int:
        """Return the new row's number. RETURNING would need SQLite 3.35."""
        number = self._run(statement, parameters).lastrowid
        assert number is not None
        return number

    def rows(self, statement: Statement, parameters: Mapping[str, Any] = {}) -> list[Any]:
        query = compiled(statement, parameters)
        rows = self.query(query.sql, {**query.constants, **parameters})
        return list(map(query.convert, rows)) if query.converters else rows

    def scalar(self, statement: Statement, parameters: Mapping[str, Any] = {}) -> Any:
        """Return the first value of the first row, or None if there is no row."""
        rows = self.rows(statement, parameters)
        return rows[0][0] if rows else None

    @contextmanager
    def engine_connection(self) -> Iterator[Connection]:
        """Yield this connection as Alembic needs it. `transaction` still begins and ends transactions."""
        engine = create_engine(
            "sqlite://",
            creator=lambda: self._driver,
            poolclass=StaticPool,  # which leaves it open
            isolation_level="AUTOCOMMIT",
            hide_parameters=True,
        )
        try:
            with engine.connect() as connection:
                yield connection
        except DBAPIError as error:
            raise self.failure(error) from None

    def _run(self, statement: Statement, parameters: Mapping[str, Any]) -> sqlite3.Cursor:
        sql, constants, _ = compiled(statement, parameters)
        try:
            return self._driver.execute(sql, {**constants, **parameters})
        except sqlite3.Error as error:
            raise self.failure(error) from None


def open_database(directory: Path) -> Database:
    """The account's database, created or migrated as needed."""
    path = directory / FILE_NAME
    if not path.exists():
        _create(path)
    database = Database(path)
    with database.closed_on_error():
        if (revision := database.revision()) != REVISION:
            _migrate(database, revision)
        database.prepare_for_writing()
    return database


def open_for_reading(directory: Path) -> Database:
    """The account's database, which must exist. Nothing can be written, but an old one is migrated first."""
    database = Database.for_reading(directory)
    with database.closed_on_error():
        if database.revision() != REVISION:
            open_database(directory).close()
    return database


def _migrate(database: Database, revision: str | None) -> None:
    from hamkeep.store import migrations  # Alembic is slow to load, and seldom needed

    if revision is not None and not migrations.is_known(revision):
        raise StoreFailed(f"{database.path} was written by a newer hamkeep; upgrade hamkeep to use it")
    refuse_under_older_agent(database.path.parent)
    with database.engine_connection() as connection, database.transaction():
        migrations.upgrade(connection)


def _create_tables(database: Database) -> None:
    with database.transaction():
        for definition in definitions(metadata):
            database.query(definition)
        database.query("CREATE TABLE alembic_version (version_num TEXT NOT NULL)")
        database.query("INSERT INTO alembic_version VALUES (?)", [REVISION])


def _create(path: Path) -> None:
    """The file appears whole or not at all, so that an empty one can only mean damage."""
    make_private_folders(path.parent)
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{FILE_NAME}-")
    os.close(handle)
    try:
        with Database(Path(draft)) as database:
            _create_tables(database)
            database.query("PRAGMA journal_mode = WAL")
        with suppress(FileExistsError):  # another process was quicker
            path.hardlink_to(draft)
    finally:
        Path(draft).unlink()
