"""Holding a client's message."""

import os
import threading
from tempfile import SpooledTemporaryFile

_IN_MEMORY = 256 * 1024  # bytes; a longer message waits in a file without a name


class Spool:
    """Any thread may read it at any time: a verdict that is overdue runs on beside the response."""

    def __init__(self) -> None:
        self.size = 0
        self._file = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._lock = threading.Lock()

    def append(self, data: bytes) -> None:
        with self._lock:
            self._file.seek(0, os.SEEK_END)
            self.size += self._file.write(data)

    def read(self, start: int, most: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(most)

    def close(self) -> None:
        with self._lock:
            self._file.close()
