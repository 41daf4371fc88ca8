"""A limit on a whole command. A socket's timeout is not one: every byte that trickles in resets it."""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_deadlines: dict[socket.socket, float] = {}
_lock = threading.Lock()
_watchdog: threading.Thread | None = None


@contextmanager
def deadline(connection: socket.socket, seconds: float) -> Iterator[None]:
    """Cut the connection if the block is still running after `seconds`."""
    global _watchdog
    with _lock:
        # The wall clock, because the monotonic one stops while a laptop sleeps and its connections die.
        _deadlines[connection] = time.time() + seconds
        if _watchdog is None:
            _watchdog = threading.Thread(target=_watch, name="deadlines", daemon=True)
            _watchdog.start()
    try:
        yield
    finally:
        with _lock:
            del _deadlines[connection]


def _watch() -> None:
    while True:
        time.sleep(1)
        with _lock:
            for connection, due in _deadlines.items():
                if time.time() > due:
                    with suppress(OSError):
                        # The plain socket's method: the TLS one changes state under the reading thread.
                        socket.socket.shutdown(connection, socket.SHUT_RDWR)
