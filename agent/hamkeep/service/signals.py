"""Stopping tidily when told to or when the terminal closes, and reloading on any other SIGHUP."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager


def stop_signals() -> list[signal.Signals]:
    """Those that would end the process with no tidying up."""
    if sys.platform == "win32" or signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:  # as under nohup
        return [signal.SIGTERM]
    return [signal.SIGTERM, signal.SIGHUP]


class Signals:
    """Notes them, for the main thread to act on."""

    def __init__(self, *, reloads: bool) -> None:
        self.stopped_by: int | None = None
        self._reload = False
        self._had_terminal = os.isatty(2)
        for number in (signal.SIGINT, *stop_signals()):
            signal.signal(number, self._stop)
        if reloads and sys.platform != "win32":
            signal.signal(signal.SIGHUP, self._hang_up)

    def take_reload(self) -> bool:
        if asked := self._reload:
            self._reload = False
        return asked

    def _stop(self, number: int, _frame: object) -> None:
        self.stopped_by = self.stopped_by or number

    def _hang_up(self, number: int, frame: object) -> None:
        if self._had_terminal and not os.isatty(2):
            self._stop(number, frame)
        else:
            self._reload = True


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
