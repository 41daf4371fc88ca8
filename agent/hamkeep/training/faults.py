"""Reporting a plugin's failure: once, and without a word of the mail that it was reading."""

import logging
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from hamkeep.errors import HamkeepError
from hamkeep.printable import printable

T = TypeVar("T")
logger = logging.getLogger(__name__)
_reported: set[tuple[str, str]] = set()


def attempt(name: str, task: str, call: Callable[[], T], otherwise: T, noun: str = "classifier") -> T:
    """Return what a plugin's `call` does, or `otherwise` once its failure has been reported."""
    try:
        return call()
    except HamkeepError:
        raise  # the lesson log failed under it
    except Exception as error:
        report(name, task, describe(error), noun)
        return otherwise


def describe(error: Exception) -> str:
    """What was raised and where. The exception's own text is left out, since it may quote a message."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"


def report(name: str, task: str, cause: str, noun: str = "classifier") -> None:
    if (name, task) not in _reported:
        _reported.add((name, task))
        logger.warning(f"The {noun} %s failed to %s (%s), and abstains", name, task, printable(cause, 200))
