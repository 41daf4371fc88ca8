"""Opening an account's database, and transactions on it."""

import os
import shlex
import sqlite3
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, Self

from sqlalchemy import URL, CursorResult, Executable, NullPool, create_engine, text
from sqlalchemy.exc import DBAPIError

from hamkeep.errors import HamkeepError
from hamkeep.private_file import make_private_folders, write_private_file
from hamkeep.store.schema import REVISION

FILE_NAME = "state.sqlite"
_DAMAGE_NOTE = f"{FILE_NAME}-damage"
_LOCK_WAIT = 60  # seconds; longer than any one transaction of another hamkeep process

Parameters = Mapping[str, Any] | Sequence[Mapping[str, Any]] | None


class StoreFailed(HamkeepError):
    """The database cannot be read or written, so nothing may be moved."""


class Database:
    """One connection, for one thread at a time. Outside `transaction` each statement stands alone."""

    def __init__(self, path: Path, mode: Literal["rw", "ro"] = "rw") -> None:
        self.path = path
        self._depth = 0
        engine = create_engine(
            URL.create("sqlite", database=path.absolute().as_uri(), query={"mode": mode, "uri": "true"}),
            poolclass=NullPool,
            isolation_level="AUTOCOMMIT",  # the driver's own BEGIN comes too late to cover DDL and reads
            hide_parameters=True,
            connect_args={"timeout": _LOCK_WAIT, "check_same_thread": False},
        )
        with self.explained():
            self.connection = engine.connect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.connection.close()

    def execute(self, statement: Executable, parameters: Parameters = None) -> CursorResult[Any]:
        with self.explained():
            return self.connection.execute(statement, parameters)

    def rows(self, statement: Executable, parameters: Parameters = None) -> Sequence[Any]:
        with self.explained():
            return self.connection.execute(statement, parameters).all()

    def scalar(self, statement: Executable, parameters: Mapping[str, Any] | None = None) -> Any:
        with self.explained():
            return self.connection.scalar(statement, parameters)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. An inner transaction is part of the outer one. Never hold one over the network."""
        if self._depth:
            yield
            return
        self._command("BEGIN IMMEDIATE")
        self._depth = 1
        try:
            yield
            self._command("COMMIT")
        except BaseException:
            with suppress(StoreFailed):  # SQLite has already rolled back if the disk is full
                self._command("ROLLBACK")
            raise
        finally:
            self._depth = 0

    def verify(self) -> None:
        """Read every page, to find damage before it can mislead.

        A damaged database cannot record its own error, so a note beside it does, until it is found sound.
        """
        note = self.path.with_name(_DAMAGE_NOTE)
        try:
            if (finding := self.scalar(text("PRAGMA quick_check(1)"))) != "ok":
                raise self.damaged(finding)
        except StoreFailed as failure:
            with suppress(OSError):
                write_private_file(note, str(failure).encode(errors="replace"))
            raise
        note.unlink(missing_ok=True)

    def known_damage(self) -> str | None:
        """What the last `verify` found, in any process."""
        try:
            return self.path.with_name(_DAMAGE_NOTE).read_bytes().decode(errors="replace")
        except FileNotFoundError:
            return None

    def release_memory(self) -> None:
        self._command("PRAGMA shrink_memory")

    def copy_to(self, directory: Path) -> None:
        source: Any = self.connection.connection.driver_connection
        with self.explained(), closing(sqlite3.connect(directory / FILE_NAME)) as target:
            source.backup(target)

    def damaged(self, finding: object) -> StoreFailed:
        return StoreFailed(
            f"{self.path} is damaged ({finding}). Restore it from a backup, or start again with "
            f"`hamkeep forget --account {shlex.quote(self.path.parent.name)}` (and then `hamkeep login`, if "
            "it held your password); your mail is untouched"
        )

    def _command(self, sql: str) -> None:
        with self.explained():
            self.connection.exec_driver_sql(sql)

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, sqlite3.Error) as error:
            cause = getattr(error, "orig", error)
            code = getattr(cause, "sqlite_errorname", "")
            if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                raise self.damaged(cause) from None
            full = code.startswith(("SQLITE_FULL", "SQLITE_IOERR"))
            remedy = "; check that its disk has free space" if full else ""
            raise StoreFailed(f"{self.path}: {cause}{remedy}") from None


def has_database(directory: Path) -> bool:
    return (directory / FILE_NAME).exists()


def open_database(directory: Path) -> Database:
    """The account's database, created or migrated as needed."""
    path = directory / FILE_NAME
    if not path.exists():
        _create(path)
    database = Database(path)
    try:
        if (revision := _revision_of(database)) != REVISION:
            _migrate(database, revision)
        # FULL, because an intent that a power cut took back would make hamkeep's move look like the user's.
        database.execute(text("PRAGMA synchronous = FULL"))
        database.execute(text("PRAGMA foreign_keys = ON"))
        database.scalar(text("PRAGMA journal_size_limit = 8000000"))
    except BaseException:
        database.close()
        raise
    return database


def open_for_reading(directory: Path) -> Database:
    """The account's database, which must exist. Nothing can be written, but an old one is migrated first."""
    path = directory / FILE_NAME
    # On closing, "rw" would fold a killed agent's write-ahead log in, and "ro" would leave an empty one.
    database = Database(path, "ro" if path.with_name(f"{FILE_NAME}-wal").exists() else "rw")
    try:
        database.execute(text("PRAGMA query_only = ON"))
        if _revision_of(database) != REVISION:
            open_database(directory).close()
    except BaseException:
        database.close()
        raise
    return database


def _revision_of(database: Database) -> str | None:
    if not database.scalar(text("SELECT count(*) FROM sqlite_master WHERE name = 'alembic_version'")):
        raise database.damaged("its tables are missing")
    revision: str | None = database.scalar(text("SELECT version_num FROM alembic_version"))
    return revision


def _migrate(database: Database, revision: str | None) -> None:
    from hamkeep.store import migrations  # Alembic is slow to load, and seldom needed

    if revision is not None and not migrations.is_known(revision):
        raise StoreFailed(f"{database.path} was written by a newer hamkeep; upgrade hamkeep to use it")
    with database.transaction(), database.explained():
        migrations.upgrade(database.connection)


def _create(path: Path) -> None:
    """The file appears whole or not at all, so that an empty one can only mean damage."""
    make_private_folders(path.parent)
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{FILE_NAME}-")
    os.close(handle)
    try:
        with Database(Path(draft)) as database:
            _migrate(database, None)
            database.scalar(text("PRAGMA journal_mode = WAL"))
        with suppress(FileExistsError):  # another process was quicker
            path.hardlink_to(draft)
    finally:
        Path(draft).unlink()
