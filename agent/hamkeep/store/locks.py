"""Keeping processes out of each other's way. The system drops a lock when its holder dies."""

import logging
import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from filelock import lock_descriptor, unlock_descriptor

from hamkeep.errors import HamkeepError
from hamkeep.private_file import make_private_folders
from hamkeep.store.sqlite_file import AGENT_LOCK, PASS_LOCK, REVISION, StoreFailed

logger = logging.getLogger(__name__)

_PATIENCE_SECONDS = 3
_MIGRATION_PATIENCE_SECONDS = 0.1  # for an agent that has just taken its lock to say its revision
_RETRY_SECONDS = 0.05
_AGENTS_REVISION = f"agent-{REVISION}.lock"  # there while the agent is one that can use this revision


class AlreadyRunning(HamkeepError):
    """Another agent has this account."""


@contextmanager
def sole_agent(directory: Path, patience: float = 0) -> Iterator[None]:
    """Hold the lock that an agent holds while it runs. It waits `patience` seconds for another to stop."""

    def refuse() -> None:
        raise AlreadyRunning("another hamkeep is already running for this account; stop it first")

    make_private_folders(directory)
    with _holding(directory / AGENT_LOCK, patience, refuse):
        with suppress(OSError):  # on a full disk, which the pass will report
            (directory / _AGENTS_REVISION).touch(0o600)
        try:
            yield
        finally:
            (directory / _AGENTS_REVISION).unlink(missing_ok=True)


def refuse_under_older_agent(directory: Path) -> None:
    """Before a migration, under which an older agent would run on without sorting anything.

    The lock is only tried. Held for the whole migration, it would stop a service that is just starting.
    """
    overdue_at = time.monotonic() + _MIGRATION_PATIENCE_SECONDS
    while not (directory / _AGENTS_REVISION).exists():
        with suppress(AlreadyRunning), sole_agent(directory):
            return
        if time.monotonic() >= overdue_at:
            raise StoreFailed(
                f"an older hamkeep is still running for {directory.name}, and this one would change "
                "the database under it; restart the service, so that it runs this version"
            )
        time.sleep(_RETRY_SECONDS)


def sole_writer(directory: Path) -> AbstractContextManager[object]:
    """Return the lock that is held for one pass, so that `undo` can take its turn while the agent runs."""

    def warn() -> None:
        logger.warning("%s: waiting for another hamkeep process to finish its pass", directory.name)

    return _holding(directory / PASS_LOCK, _PATIENCE_SECONDS, warn)


@contextmanager
def passing_lock(path: Path, waiting: str) -> Iterator[None]:
    """Hold a lock whose file is there only meanwhile. `waiting` is logged if it takes long."""
    make_private_folders(path.parent)
    while True:
        with _holding(path, _PATIENCE_SECONDS, lambda: logger.warning("%s", waiting)) as descriptor:
            # If the last holder has deleted this file, a newcomer may hold the next.
            if os.fstat(descriptor).st_nlink:
                try:
                    yield
                finally:
                    with suppress(OSError):  # Windows deletes no open file
                        path.unlink()
                return


@contextmanager
def _holding(path: Path, patience: float, when_overdue: Callable[[], None]) -> Iterator[int]:
    """By descriptor, since a FileLock's own bookkeeping would be a fifth of an idle poll."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        overdue_at = time.monotonic() + patience
        while not lock_descriptor(descriptor, blocking=False):
            if time.monotonic() >= overdue_at:
                when_overdue()
                overdue_at = math.inf
            time.sleep(_RETRY_SECONDS)
        try:
            yield descriptor
        finally:
            unlock_descriptor(descriptor)
    finally:
        os.close(descriptor)
