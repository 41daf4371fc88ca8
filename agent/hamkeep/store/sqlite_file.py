"""An account's SQLite file: connecting, transactions and damage. SQLAlchemy is not needed for any of it."""

import shlex
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, Self
from weakref import WeakSet

from hamkeep.errors import HamkeepError
from hamkeep.private_file import write_private_file

FILE_NAME = "state.sqlite"
AGENT_LOCK, PASS_LOCK = "agent.lock", "pass.lock"  # beside it
REVISION = "0003"  # of the last migration
_OLDEST_SQLITE = (3, 32)  # the first to take more than 999 parameters
_DAMAGE_NOTE = f"{FILE_NAME}-damage"
_LOCK_WAIT = 60  # seconds; longer than any one transaction of another hamkeep process
# A prepared statement takes 4 KB. A process keeps all that a delivery needs for a few files, and for any
# others what a poll needs.
_FEW_FILES, _STATEMENTS_OF_A_DELIVERY, _STATEMENTS_OF_A_POLL = 8, 64, 16
_open_files: "WeakSet[SqliteFile]" = WeakSet()

Access = Literal["rw", "ro", "memory"]


class StoreFailed(HamkeepError):
    """The database cannot be read or written, so nothing may be moved."""


def check_sqlite() -> None:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise StoreFailed(
            f"this Python has SQLite {sqlite3.sqlite_version}, and hamkeep needs "
            f"{'.'.join(map(str, _OLDEST_SQLITE))} or later; install it under a newer Python, such as uv's"
        )


def has_database(directory: Path) -> bool:
    return (directory / FILE_NAME).exists()


def placeholders(values: Sized) -> str:
    return ", ".join("?" * len(values))


class SqliteFile:
    """One connection, for one thread at a time. Outside `transaction` each statement stands alone."""

    def __init__(self, path: Path, mode: Access = "rw") -> None:
        check_sqlite()
        self.path = path
        self._in_transaction = False
        statements = _STATEMENTS_OF_A_DELIVERY if len(_open_files) < _FEW_FILES else _STATEMENTS_OF_A_POLL
        try:
            self._driver = sqlite3.connect(
                f"{path.absolute().as_uri()}?mode={mode}",
                uri=True,
                timeout=_LOCK_WAIT,
                isolation_level=None,  # the driver's own BEGIN comes too late to cover DDL and reads
                check_same_thread=False,
                cached_statements=statements,
            )
        except sqlite3.Error as error:
            raise self.failure(error) from None
        _open_files.add(self)

    @classmethod
    def for_reading(cls, directory: Path) -> Self:
        path = directory / FILE_NAME
        # On closing, "rw" would fold a killed agent's write-ahead log in, and "ro" would leave an empty one.
        file = cls(path, "ro" if path.with_name(f"{FILE_NAME}-wal").exists() else "rw")
        with file.closed_on_error():
            file.query("PRAGMA query_only = ON")
        return file

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        _open_files.discard(self)
        self._driver.close()

    @contextmanager
    def closed_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.close()
            raise

    def query(self, sql: str, parameters: Sequence[object] | Mapping[str, object] = ()) -> list[Any]:
        try:
            return self._driver.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            raise self.failure(error) from None

    def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        try:
            self._driver.executemany(sql, rows)
        except sqlite3.Error as error:
            raise self.failure(error) from None

    def prepare_for_writing(self) -> None:
        # FULL: if a power cut took back a pending move, hamkeep's move would look like the user's.
        self.query("PRAGMA synchronous = FULL")
        self.query("PRAGMA foreign_keys = ON")
        self.query("PRAGMA journal_size_limit = 8000000")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. An inner transaction is part of the outer one. Never hold one over the network."""
        if self._in_transaction:
            yield
            return
        self.query("BEGIN IMMEDIATE")
        self._in_transaction = True
        try:
            yield
            self.query("COMMIT")
        except BaseException:
            with suppress(StoreFailed):  # SQLite has already rolled back if the disk is full
                self.query("ROLLBACK")
            raise
        finally:
            self._in_transaction = False

    def revision(self) -> str | None:
        if not self.query("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'"):
            raise self.damaged("its tables are missing")
        return next((found for (found,) in self.query("SELECT version_num FROM alembic_version")), None)

    def verify(self) -> None:
        """Read every page, to find damage before it can mislead.

        A damaged database cannot record its own error, so a note beside it does, until it is found sound.
        """
        note = self.path.with_name(_DAMAGE_NOTE)
        try:
            if (finding := self.query("PRAGMA quick_check(1)")[0][0]) != "ok":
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
        self.query("PRAGMA shrink_memory")

    def copy_to(self, directory: Path) -> None:
        try:
            with closing(sqlite3.connect(directory / FILE_NAME)) as target:
                self._driver.backup(target)
        except sqlite3.Error as error:
            raise self.failure(error) from None

    def damaged(self, finding: object) -> StoreFailed:
        return StoreFailed(
            f"{self.path} is damaged ({finding}). Restore it from a backup, or start again with "
            f"`hamkeep forget --account {shlex.quote(self.path.parent.name)}` (and then `hamkeep login`, if "
            "it held your password); your mail is untouched"
        )

    def failure(self, error: Exception) -> StoreFailed:
        """For an error of the driver's, or SQLAlchemy's wrapping of one."""
        cause = getattr(error, "orig", error)
        code = getattr(cause, "sqlite_errorname", "")
        if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            return self.damaged(cause)
        full = code.startswith(("SQLITE_FULL", "SQLITE_IOERR"))
        remedy = "; check that its disk has free space" if full else ""
        return StoreFailed(f"{self.path}: {cause}{remedy}")
