"""Reporting a plugin's failure: once, and without a word of the mail that it was reading."""

import logging
import traceback
from pathlib import Path

from hamkeep.printable import printable

logger = logging.getLogger(__name__)
_reported: set[tuple[str, str]] = set()


def describe(error: Exception) -> str:
    """What was raised and where. The exception's own text is left out, since it may quote a message."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"


def report(name: str, task: str, cause: str) -> None:
    if (name, task) not in _reported:
        _reported.add((name, task))
        logger.warning("The classifier %s failed to %s (%s), and abstains", name, task, printable(cause, 200))
