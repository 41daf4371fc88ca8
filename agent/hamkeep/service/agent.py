"""One account in a running process. Whatever goes wrong here stays here."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

from hamkeep.config import Account
from hamkeep.errors import describe_error, gist
from hamkeep.imap.connection import Connection
from hamkeep.imap.errors import ConnectionLost, Interrupted, Refused, Throttled
from hamkeep.imap.idle import watch_inbox
from hamkeep.sorting.backoff import block_for, retry_delay
from hamkeep.sorting.locks import sole_agent
from hamkeep.sorting.sorter import Sorter
from hamkeep.store.database import StoreFailed
from hamkeep.terms import Progress, no_progress

logger = logging.getLogger(__name__)

_STEADY_SECONDS = 60  # an IDLE that lasted this long was not failing


@dataclass(frozen=True)
class Mode:
    once: bool = False
    dry_run: bool = False
    backlog: bool = False
    progress: Progress = no_progress


class Agent:
    def __init__(self, account: Account, mode: Mode, stop: threading.Event) -> None:
        self.account = account
        self.error: Exception | None = None  # of the last pass
        self.passes = 0
        self._mode = mode
        self._stop = stop
        self._backlog = mode.backlog
        self._claim: ExitStack | None = None
        self._sorter: Sorter | None = None
        self._watcher: threading.Thread | None = None
        self._failures = 0
        self._not_before = 0.0
        self._dirty = False
        self._busy = threading.Lock()
        self._turn = threading.Lock()  # makes "not dirty, so no longer busy" one step

    def claim(self) -> None:
        """Refuse if another process has this account. A dry run disturbs nobody."""
        if self._claim is None and not self._mode.dry_run:
            claim = ExitStack()
            claim.enter_context(sole_agent(self.account.directory))
            self._claim = claim

    def poll(self, schedule: Callable[[float], None]) -> None:
        """Make a pass, or have the one under way followed by another. `schedule` polls after a delay."""
        with self._turn:
            self._dirty = True
            if not self._busy.acquire(blocking=False):
                return
        while self._another_pass_is_due():
            self._pass()
            if self._failures:
                delay = retry_delay(self._failures)
                self._not_before = time.monotonic() + delay
                schedule(delay + 0.05)
            else:
                self._keep_watch(lambda: schedule(0))

    def run_once(self) -> None:
        with self._busy:
            self._pass()
            if isinstance(self.error, ConnectionLost) and self._sorter and self._sorter.cut_off_in_mid_move:
                self._pass()

    def close(self) -> None:
        """Wait for a pass under way to reach its next command, then log out."""
        if sorter := self._sorter:
            sorter.connection.interrupted = True
        with self._busy:
            self._close_sorter()
            if self._claim:
                self._claim.close()

    def _another_pass_is_due(self) -> bool:
        with self._turn:
            due = self._dirty and not self._stop.is_set() and time.monotonic() >= self._not_before
            self._dirty = False
            if not due:
                self._busy.release()
            return due

    def _pass(self) -> None:
        mode = self._mode
        try:
            self.claim()
            sorter = self._sorter = self._sorter or Sorter(self.account, dry_run=mode.dry_run)
            try:
                sorter.run_pass(backlog=self._backlog, progress=mode.progress)
                self._backlog = self._backlog and not sorter.learner.ready
            finally:
                sorter.rest()
        except Interrupted:
            return
        except Exception as error:
            self._failed(error)
        else:
            if self.error:
                logger.info("%s: working again", self.account.name)
            self.error, self._failures = None, 0
        self.passes += 1

    def _failed(self, error: Exception) -> None:
        text = describe_error(error)
        if not self.error or gist(text) != gist(describe_error(self.error)):
            logger.error("%s: %s", self.account.name, text)
        self.error = error
        # After a refused move the server is well, and other mail should not have to wait.
        self._failures = 0 if isinstance(error, Refused) else self._failures + 1
        if isinstance(error, StoreFailed):
            self._close_sorter()

    def _close_sorter(self) -> None:
        sorter, self._sorter = self._sorter, None
        if sorter:
            sorter.close()

    def _keep_watch(self, wake: Callable[[], None]) -> None:
        if not self._watcher and self._sorter and "IDLE" in self._sorter.connection.capabilities:
            name = f"idle {self.account.name}"
            self._watcher = threading.Thread(target=self._watch, args=(wake,), name=name, daemon=True)
            self._watcher.start()

    def _watch(self, wake: Callable[[], None]) -> None:
        """On a connection and a thread of its own, since it would hold one of the scheduler's for good."""
        failures = 0
        while not self._stop.is_set():
            if self._failures:  # one connection is enough to find out when the server is back
                self._stop.wait(1)
                continue
            began = time.monotonic()
            try:
                with Connection(self.account) as connection:
                    watch_inbox(connection, wake, self._stop)
            except Exception as error:
                logger.debug("%s: IDLE ended: %s", self.account.name, describe_error(error))
                # A stated wait holds for the account. Other limits may only forbid a second connection.
                if isinstance(error, Throttled) and error.seconds and (sorter := self._sorter):
                    sorter.connection.pause_asked = error
                    wake()
                failures = 1 if time.monotonic() > began + _STEADY_SECONDS else failures + 1
                self._stop.wait(block_for(error, failures) or retry_delay(failures))
