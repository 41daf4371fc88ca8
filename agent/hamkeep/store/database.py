"""Opening an account's database, and running SQLAlchemy's statements on it."""

import os
import sqlite3
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, Self

from sqlalchemy import CursorResult, Executable, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from hamkeep.private_file import make_private_folders
from hamkeep.store.schema import metadata
from hamkeep.store.sqlite_file import FILE_NAME, REVISION, Access, SqliteFile, StoreFailed, has_database

__all__ = ["FILE_NAME", "Database", "StoreFailed", "has_database", "open_database", "open_for_reading"]

Parameters = Mapping[str, Any] | Sequence[Mapping[str, Any]] | None

# One engine serves every account, so that a statement is compiled and kept once a process. An engine's
# `connect` takes no argument, so each file's own connection is handed to it through this variable.
_opening: ContextVar[sqlite3.Connection] = ContextVar("opening")
_ENGINE = create_engine(
    "sqlite://",
    creator=lambda: _opening.get(),
    poolclass=NullPool,
    isolation_level="AUTOCOMMIT",  # `transaction` begins and ends them
    hide_parameters=True,
)


class Database(SqliteFile):
    def __init__(self, path: Path, mode: Access = "rw") -> None:
        super().__init__(path, mode)
        handed = _opening.set(self._driver)
        try:
            self.connection = _ENGINE.connect()
        except DBAPIError as error:
            super().close()
            raise self.failure(error) from None
        finally:
            _opening.reset(handed)

    @classmethod
    def in_memory(cls) -> Self:
        """Return an empty database that leaves nothing on disk."""
        database = cls(Path(FILE_NAME), "memory")
        metadata.create_all(database.connection)
        database.prepare_for_writing()
        return database

    def close(self) -> None:
        self.connection.close()
        super().close()

    def execute(self, statement: Executable, parameters: Parameters = None) -> CursorResult[Any]:
        try:
            return self.connection.execute(statement, parameters)
        except DBAPIError as error:
            raise self.failure(error) from None

    def rows(self, statement: Executable, parameters: Parameters = None) -> Sequence[Any]:
        try:
            return self.connection.execute(statement, parameters).all()
        except DBAPIError as error:
            raise self.failure(error) from None

    def scalar(self, statement: Executable, parameters: Mapping[str, Any] | None = None) -> Any:
        try:
            return self.connection.scalar(statement, parameters)
        except DBAPIError as error:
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
    try:
        with database.transaction():
            migrations.upgrade(database.connection)
    except DBAPIError as error:
        raise database.failure(error) from None


def _create(path: Path) -> None:
    """The file appears whole or not at all, so that an empty one can only mean damage."""
    make_private_folders(path.parent)
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{FILE_NAME}-")
    os.close(handle)
    try:
        with Database(Path(draft)) as database:
            _migrate(database, None)
            database.query("PRAGMA journal_mode = WAL")
        with suppress(FileExistsError):  # another process was quicker
            path.hardlink_to(draft)
    finally:
        Path(draft).unlink()
