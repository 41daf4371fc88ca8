"""Keeping processes out of each other's way. The system drops a lock when its holder dies."""

import logging
import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from filelock import lock_descriptor, unlock_descriptor

from hamkeep.errors import HamkeepError
from hamkeep.private_file import make_private_folders

logger = logging.getLogger(__name__)

_PATIENCE_SECONDS = 3
_RETRY_SECONDS = 0.05


class AlreadyRunning(HamkeepError):
    """Another agent has this account."""


def sole_agent(directory: Path, patience: float = 0) -> AbstractContextManager[None]:
    """Return the lock that an agent holds while it runs. It waits `patience` seconds for another to stop."""

    def refuse() -> None:
        raise AlreadyRunning("another hamkeep is already running for this account; stop it first")

    make_private_folders(directory)
    return _holding(directory / "agent.lock", patience, refuse)


def sole_writer(directory: Path) -> AbstractContextManager[None]:
    """Return the lock that is held for one pass, so that `undo` can take its turn while the agent runs."""

    def warn() -> None:
        logger.warning("%s: waiting for another hamkeep process to finish its pass", directory.name)

    return _holding(directory / "pass.lock", _PATIENCE_SECONDS, warn)


@contextmanager
def _holding(path: Path, patience: float, when_overdue: Callable[[], None]) -> Iterator[None]:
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
            yield
        finally:
            unlock_descriptor(descriptor)
    finally:
        os.close(descriptor)
