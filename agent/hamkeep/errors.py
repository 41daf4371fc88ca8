"""The errors that a user is meant to read. Each message names the cause and, where there is one, the fix."""

import re
import traceback
from pathlib import Path


class HamkeepError(Exception):
    """Something failed for a reason outside the program. Each argument is one line of the message."""

    exit_code = 1

    def __str__(self) -> str:
        return "; ".join(self.args)


class UsageError(HamkeepError):
    """The command line or the configuration is wrong."""

    exit_code = 2


def describe_error(error: BaseException) -> str:
    """For a log. A bug is named by its type and place, since its text might hold mail or a password."""
    if isinstance(error, HamkeepError | OSError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    places = " < ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in reversed(frames))
    return f"internal error: {type(error).__name__} at {places}; please report this"


def gist(message: str) -> str:
    """The same for repeats of one error, which differ in the timings that servers put in their replies."""
    return re.sub(r"[\d.]+", "", message)
