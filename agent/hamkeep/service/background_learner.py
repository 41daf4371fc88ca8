"""The service's learner: the builder makes each next model, while the last one goes on answering."""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from pathlib import Path

from hamkeep.config import Account
from hamkeep.errors import HamkeepError
from hamkeep.service.builder import Builder
from hamkeep.sorting.backoff import retry_delay
from hamkeep.store.lessons import LessonLog
from hamkeep.store.records import Lesson
from hamkeep.terms import Progress, no_progress
from hamkeep.training.building import lessons_to_append, load_build, options_of
from hamkeep.training.checkpoint_header import FILE_NAME, saved_header
from hamkeep.training.fingerprint import model_fingerprint
from hamkeep.training.learner import Learner
from hamkeep.training.model import Model
from hamkeep.training.worker import Job

# Each build writes the whole model, so inferred lessons are gathered: up to so many, for up to so long.
_MOST_GATHERED, _GATHERING_SECONDS = 16, 3600
_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 5, 3600


class BackgroundLearner(Learner):
    def __init__(
        self, account: Account, log: LessonLog, directory: Path, builder: Builder, wake: Callable[[], None]
    ) -> None:
        """`directory` holds the account's state. `wake` is called from another thread as a build ends."""
        self._models = directory / account.models.name
        super().__init__(account.filter, account.classifiers, log, self._models)
        self._name = account.name
        self._job = Job(
            str(directory), str(self._models), options_of(self._recipes), model_fingerprint(self._recipes)
        )
        self._builder = builder
        self._wake = wake
        self._running: Future[None] | None = None
        self._due_at = math.inf  # when the next build should begin
        self._failure: HamkeepError | None = None
        self._failures = 0
        self._verified: tuple[int, ...] | None = None  # the checkpoint whose checksums were found right

    @property
    def model(self) -> Model | None:
        """The last model that was published. None if there is none that can be used, until one is built."""
        if not self.readiness.can_sort:
            return None
        if (stamp := _stamp(self._models / FILE_NAME)) != self._verified or self._build is None:
            self._build = load_build(self._models, self._recipes, verify=stamp != self._verified)
            self._verified = stamp if self._build else None
        if self._build:
            return self._build.model
        if not self._running and not self._failure:
            self._start_build()
        if self._running:
            self._builder.hurry(self._running)
        return None

    @property
    def failure(self) -> HamkeepError | None:
        self._note_outcome()
        return self._failure

    def catch_up(self, progress: Progress = no_progress) -> None:
        self._note_outcome()
        super().catch_up(progress)
        if not self.readiness.can_sort:
            self._due_at, self._failure = math.inf, None
        if not self._running and time.time() >= self._due_at:
            self._start_build()

    def wait_for_model(self, progress: Progress = no_progress) -> None:
        self.catch_up(progress)
        while self._running or self._due_at < math.inf:
            wait([self._running or self._start_build()])
            if failure := self.failure:
                raise HamkeepError(*failure.args)  # not BuildFailed, which leaves a pass unharmed

    def close(self) -> None:
        if self._running:
            self._builder.cancel(self._running)
        super().close()

    def _follow(self, active: Sequence[Lesson], progress: Progress) -> None:
        header = saved_header(self._models)
        missing = header and lessons_to_append(header, self._job.fingerprint, active)
        if missing == [] and not self._running:
            self._due_at, self._failure = math.inf, None
        elif missing and len(missing) < _MOST_GATHERED and all(each.source.inferred for each in missing):
            self._due_at = min(self._due_at, time.time() + _GATHERING_SECONDS)
        else:
            self._due_at = 0.0

    def _start_build(self) -> Future[None]:
        self._running, self._due_at = self._builder.submit(self._name, self._job), math.inf
        self._running.add_done_callback(lambda _: self._wake())
        return self._running

    def _note_outcome(self) -> None:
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


def _stamp(file: Path) -> tuple[int, ...]:
    """A value that changes whenever the file is replaced or written to."""
    try:
        found = file.stat()
    except OSError:
        return ()
    return found.st_ino, found.st_size, found.st_mtime_ns
