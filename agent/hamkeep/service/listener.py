"""Waiting on all accounts' idle connections at once, without a thread for each."""

import selectors
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from hamkeep.imap.connection import Connection


class Listener:
    """A connection belongs to the listener from `watch` until it has news, or until `unwatch`."""

    def __init__(self) -> None:
        self._selector = selectors.DefaultSelector()
        self._lock = threading.Lock()
        self._descriptors: dict[Connection, int] = {}

    def watch(self, connection: Connection, wake: Callable[[], None]) -> None:
        with self._lock:
            self._descriptors[connection] = connection.fileno()
            self._selector.register(connection.fileno(), selectors.EVENT_READ, (connection, wake))

    def unwatch(self, connection: Connection) -> None:
        with self._lock:
            self._forget(connection)

    def listen(self, seconds: float) -> None:
        ready = None
        with suppress(OSError):  # Windows cannot select on no socket, or on one that has just been closed
            ready = self._selector.select(seconds)
        if ready is None:
            time.sleep(seconds)
        for key, _ in ready or ():
            connection, wake = key.data
            with self._lock:
                if news := connection in self._descriptors and connection.has_news():
                    self._forget(connection)
            if news:
                wake()

    def _forget(self, connection: Connection) -> None:
        if (descriptor := self._descriptors.pop(connection, None)) is not None:
            self._selector.unregister(descriptor)
