"""The threads that work out verdicts.

Python runs one thread at a time, so taking turns would only make each verdict late. They go in order, and
the next starts early only if one takes long, as that on a message with a PDF does.
"""

import time
from collections.abc import Callable
from concurrent.futures import Future
from threading import BoundedSemaphore
from typing import Generic, TypeVar

from hamkeep.errors import HamkeepError
from hamkeep.service.pool import Pool

T = TypeVar("T")
_MOST_UNDER_WAY = 16


class Workers:
    def __init__(self) -> None:
        self._pool = Pool(1)
        self._room = BoundedSemaphore(_MOST_UNDER_WAY)

    def submit(self, work: Callable[[], T]) -> Future[T]:
        """Work that is cancelled before its turn is not done."""
        job = _Job(work, self._room)
        self._pool.submit(job)
        return job.future


class _Job(Generic[T]):
    def __init__(self, work: Callable[[], T], room: BoundedSemaphore) -> None:
        self.future: Future[T] = Future()
        self._work = work
        self._room = room
        self._began: float | None = None

    def seconds_waited(self) -> float:
        return 0.0 if self._began is None else time.monotonic() - self._began

    def work(self, announce: object) -> None:
        self._began = time.monotonic()
        if not self.future.set_running_or_notify_cancel():
            return
        if not self._room.acquire(blocking=False):
            self.future.set_exception(HamkeepError("too many earlier verdicts are still under way"))
            return
        try:
            self.future.set_result(self._work())
        except Exception as error:
            self.future.set_exception(error)
        finally:
            self._room.release()
