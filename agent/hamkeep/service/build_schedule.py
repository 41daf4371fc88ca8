"""When one model of one account is next built, and how its last build ended."""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait

from hamkeep.errors import HamkeepError
from hamkeep.service.builder import Builder
from hamkeep.sorting.backoff import retry_delay
from hamkeep.store.records import FilingLesson, Lesson
from hamkeep.training.worker import Job

# Each build writes the whole model, so inferred lessons are gathered: up to so many, for up to so long.
_MOST_GATHERED, _GATHERING_SECONDS = 16, 3600
_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 5, 3600


class BuildSchedule:
    def __init__(self, account_name: str, job: Job, builder: Builder, wake: Callable[[], None]) -> None:
        """`wake` is called from another thread as a build ends."""
        self._name = account_name
        self._job = job
        self._builder = builder
        self._wake = wake
        self._running: Future[None] | None = None
        self._due_at = math.inf
        self._failure: HamkeepError | None = None
        self._failures = 0

    @property
    def failure(self) -> HamkeepError | None:
        self.note_outcome()
        return self._failure

    def plan(self, missing: Sequence[Lesson | FilingLesson] | None) -> None:
        """`missing` are the lessons that the published model lacks. With None it must be fitted anew."""
        if missing == [] and not self._running:
            self.clear()
        elif missing and len(missing) < _MOST_GATHERED and all(each.source.inferred for each in missing):
            self._due_at = min(self._due_at, time.time() + _GATHERING_SECONDS)
        else:
            self._due_at = 0.0

    def clear(self) -> None:
        """No build is needed."""
        self._due_at, self._failure = math.inf, None

    def start_if_due(self) -> None:
        if not self._running and time.time() >= self._due_at:
            self._start()

    def hurry(self) -> None:
        """There is no model that can be used, so put its build first."""
        if not self._running and not self._failure:
            self._start()
        if self._running:
            self._builder.hurry(self._running)

    def wait(self) -> HamkeepError | None:
        """Make every build that is planned. Returns the failure that has cut this short, if one has."""
        while self._running or self._due_at < math.inf:
            wait([self._running or self._start()])
            if failure := self.failure:
                return failure
        return None

    def cancel(self) -> None:
        if self._running:
            self._builder.cancel(self._running)

    def note_outcome(self) -> None:
        if not (self._running and self._running.done()):
            return
        failure, self._running = self._running.exception(), None
        if isinstance(failure, HamkeepError):
            self._failure, self._failures = failure, self._failures + 1
            self._due_at = time.time() + retry_delay(
                self._failures, _FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS
            )
        else:
            self._failure, self._failures = None, 0

    def _start(self) -> Future[None]:
        self._running, self._due_at = self._builder.submit(self._name, self._job), math.inf
        self._running.add_done_callback(lambda _: self._wake())
        return self._running
