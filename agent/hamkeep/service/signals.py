"""Stopping tidily when told to, or when the terminal closes."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager


def stop_signals() -> list[signal.Signals]:
    """Those that would end the process with no tidying up."""
    if sys.platform == "win32" or signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:  # as under nohup
        return [signal.SIGTERM]
    return [signal.SIGTERM, signal.SIGHUP]


@contextmanager
def unwinding_on_stop() -> Iterator[None]:
    """In this block of the main thread, they end the process as Ctrl-C does: through every `finally`."""
    before = {number: signal.getsignal(number) for number in stop_signals()}

    def leave(received: int, _frame: object) -> None:
        for number in before:
            signal.signal(number, signal.SIG_IGN)  # a closing terminal sends SIGHUP twice
        sys.exit(128 + received)

    for number in before:
        signal.signal(number, leave)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
