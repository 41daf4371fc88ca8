"""Keeping processes out of each other's way. The system drops a lock when its holder dies."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from hamkeep.errors import HamkeepError
from hamkeep.private_file import make_private_folders

logger = logging.getLogger(__name__)

_PATIENCE_SECONDS = 3


class AlreadyRunning(HamkeepError):
    """Another agent has this account."""


@contextmanager
def sole_agent(directory: Path, patience: float = 0) -> Iterator[None]:
    """Held for as long as an agent runs."""
    lock = _lock(directory, "agent.lock")
    try:
        lock.acquire(timeout=patience)
    except Timeout:
        raise AlreadyRunning("another hamkeep is already running for this account; stop it first") from None
    try:
        yield
    finally:
        lock.release()


def pass_lock(directory: Path) -> FileLock:
    """Worth keeping: making one is a tenth of an idle poll."""
    return _lock(directory, "pass.lock")


@contextmanager
def sole_writer(lock: FileLock) -> Iterator[None]:
    """Held for one pass, so that `undo` can take its turn at the server while the agent runs."""
    try:
        held = lock.acquire(timeout=_PATIENCE_SECONDS)
    except Timeout:
        logger.warning(
            "%s: waiting for another hamkeep process to finish its pass", Path(lock.lock_file).parent.name
        )
        held = lock.acquire()
    with held:
        yield


def _lock(directory: Path, name: str) -> FileLock:
    make_private_folders(directory)
    return FileLock(directory / name, mode=0o600, thread_local=False)
