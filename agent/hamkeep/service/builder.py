"""The builder: a process that makes the accounts' next models, one at a time, so that no pass waits for one.

It starts when there is work, and ends when there has been none for a while.
"""

import json
import logging
import subprocess
import sys
import threading
from collections import deque
from concurrent.futures import Future
from contextlib import suppress
from typing import NamedTuple

from hamkeep.errors import HamkeepError
from hamkeep.log_context import account_at_work
from hamkeep.printable import printable
from hamkeep.training import worker

logger = logging.getLogger(__name__)

_IDLE_SECONDS = 15  # starting it again takes half a second
_LONGEST_BUILD = 3600  # seconds. A plugin that hangs must not keep every account from learning


class BuildFailed(HamkeepError):
    """No new model was published."""

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"the next model could not be built: {cause}. No lesson is lost, and it is tried again"
        )


class _Queued(NamedTuple):
    account: str
    job: worker.Job
    outcome: Future[None]


class Builder:
    """Any thread may call it."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._queue: deque[_Queued] = deque()
        self._running: _Queued | None = None
        self._process: subprocess.Popen[str] | None = None
        self._thread: threading.Thread | None = None

    def submit(self, account: str, job: worker.Job) -> Future[None]:
        """Return a future that ends once the model is published, or with BuildFailed."""
        queued = _Queued(account, job, Future())
        with self._changed:
            if not self._thread:
                thread = threading.Thread(target=self._work, name="builder", daemon=True)
                thread.start()
                self._thread = thread
            self._queue.append(queued)
            self._changed.notify_all()
        return queued.outcome

    def hurry(self, outcome: Future[None]) -> None:
        """Put that build first, since mail waits for it."""
        with self._changed:
            self._queue = deque(sorted(self._queue, key=lambda queued: queued.outcome is not outcome))

    def cancel(self, outcome: Future[None]) -> None:
        """Return once that build can no longer touch the account's files."""
        with self._changed:
            self._queue = deque(queued for queued in self._queue if queued.outcome is not outcome)
            while self._running and self._running.outcome is outcome:
                self._kill()
                self._changed.wait(0.05)

    def _work(self) -> None:
        while queued := self._next():
            account_at_work.set(queued.account)
            try:
                failure = self._run(queued)
            except OSError as error:
                failure = f"the builder could not be started ({error.strerror})"
            with self._changed:
                self._running = None
                self._changed.notify_all()
            if failure:
                queued.outcome.set_exception(BuildFailed(failure))
            else:
                queued.outcome.set_result(None)

    def _next(self) -> _Queued | None:
        with self._changed:
            if self._changed.wait_for(lambda: self._queue, _IDLE_SECONDS):
                self._running = self._queue.popleft()
            else:
                self._end_process()
                self._thread = None
            return self._running

    def _run(self, queued: _Queued) -> str | None:
        """Returns what went wrong, if anything."""
        if self._process and self._process.poll() is not None:
            self._end_process()
        process = self._process = self._process or _start_process()
        assert process.stdin
        assert process.stdout
        watchdog = threading.Timer(_LONGEST_BUILD, process.kill)
        watchdog.daemon = True
        watchdog.start()
        try:
            with suppress(BrokenPipeError, ValueError):  # it died before or in the middle of a line
                print(json.dumps(queued.job._asdict()), file=process.stdin, flush=True)
                for answer in map(json.loads, process.stdout):
                    if "failure" in answer:
                        return answer["failure"] and str(answer["failure"])
                    logger.warning("%s: %s", queued.account, printable(answer["warning"]))
        finally:
            watchdog.cancel()
        self._end_process()
        if process.returncode < 0:
            return f"the builder was killed by signal {-process.returncode}, perhaps for lack of memory"
        return f"the builder ended with status {process.returncode}"

    def _kill(self) -> None:
        if process := self._process:
            process.kill()

    def _end_process(self) -> None:
        self._kill()
        if process := self._process:
            with suppress(BrokenPipeError), process:  # which closes its pipes and waits for it
                self._process = None
            process.wait()


def _start_process() -> "subprocess.Popen[str]":
    # -P, so that no file in the working folder is imported in place of a module.
    command = [sys.executable, "-P", "-m", worker.__name__]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
