"""One account in a running process. Whatever goes wrong here stays here."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol

from hamkeep.config import Account
from hamkeep.errors import HamkeepError, describe_error, gist
from hamkeep.imap.connection import Connection
from hamkeep.imap.errors import ConnectionLost, Interrupted, Refused
from hamkeep.log_context import account_at_work
from hamkeep.service.builder import BuildFailed
from hamkeep.sorting.backoff import retry_delay
from hamkeep.sorting.report import Report
from hamkeep.sorting.sorter import Sorter
from hamkeep.sorting.tools import Announce
from hamkeep.store.database import StoreFailed
from hamkeep.store.lessons import LessonLog
from hamkeep.store.locks import sole_agent
from hamkeep.terms import Progress, no_progress
from hamkeep.training.learner import Learner
from hamkeep.training.readiness import Stage

logger = logging.getLogger(__name__)

# Well inside the time after which servers and NAT tables forget a quiet connection.
_IDLE_RENEWAL_SECONDS = 240
_SHORTEST_PAUSE = 0.1
_MOST_BROKEN_IDLES = 3  # in a row. A server that hangs up on IDLE must not bring a storm of logins


@dataclass(frozen=True)
class Mode:
    once: bool = False
    dry_run: bool = False
    backlog: bool = False
    progress: Progress = no_progress
    chores: Sequence[Callable[[Sorter], None]] = ()  # after each pass that gets to its end


class Host(Protocol):
    """What an agent needs in order to go on after one pass."""

    def make_learner(self, agent: "Agent", account: Account, log: LessonLog, directory: Path) -> Learner: ...

    def poll_after(self, agent: "Agent", seconds: float) -> None: ...

    def watch(self, agent: "Agent", connection: Connection) -> None: ...

    def unwatch(self, connection: Connection) -> None: ...

    def count(self, report: Report) -> None: ...

    def count_error(self) -> None: ...


class Agent:
    def __init__(self, account: Account, mode: Mode, host: Host | None = None) -> None:
        self.name = account.name
        self.account: Account | None = account  # None once it is to stop
        self.error: Exception | None = None  # of the last pass
        self.passed_at: float | None = None  # the last good one
        self.waiting = 0  # in Unsure
        self.stage: Stage | None = None  # as of the last good pass
        self._added_at = time.time()
        self._mode = mode
        self._host = host
        self._backlog = mode.backlog
        self._claimed: Account | None = None
        self._claim = ExitStack()
        self._sorter: Sorter | None = None
        self._tried: Account | None = None  # the settings that the failures count against
        self._failures = 0
        self._not_before = 0.0
        self._hurried = False
        self._idled_on: int | None = None  # which of the connection's logins
        self._broken_idles = 0

    @property
    def well_at(self) -> float:
        """The last good pass, or else when it was added."""
        return max(self.passed_at or 0.0, self._added_at)

    def claim(self, account: Account) -> None:
        """Refuse if another process has this account. A dry run disturbs nobody."""
        if self._claimed is None and not self._mode.dry_run:
            self._claim.enter_context(sole_agent(account.directory))
            self._claimed = account

    def change(self, account: Account | None) -> None:
        """From any thread. A pass under way ends before its next command, and the next follows the change."""
        if self.account is None:
            self._added_at = time.time()
        self.account = account
        if sorter := self._sorter:
            sorter.connection.interrupted = True

    def hurry(self) -> None:
        """From any thread. The next turn does not wait out a failure, though a refused login still holds."""
        self._hurried = True

    def seconds_held_back(self) -> float | None:
        """Return how much longer a failure keeps it from trying again, or None if it polls as usual."""
        if not self._failures:
            return None
        return 0.0 if self._hurried else max(0.0, self._not_before - time.monotonic())

    def seconds_waited(self) -> float:
        since = (sorter := self._sorter) and sorter.connection.waiting_since
        return time.monotonic() - since if since else 0.0

    def work(self, announce: Announce) -> None:
        """The pool calls this from one thread at a time."""
        before = account_at_work.set(self.name)
        try:
            self._work(announce)
        finally:
            account_at_work.reset(before)

    def _work(self, announce: Announce) -> None:
        account = self.account
        if account is not self._tried:
            self._tried, self._failures, self._not_before = account, 0, 0.0
        if self._sorter and (self._sorter.account != account or self._sorter.connection.interrupted):
            self._close_sorter()
        if self._claimed and (account is None or account.directory != self._claimed.directory):
            self._claim.close()
            self._claimed = None
        if self._hurried:
            self._not_before, self._hurried = 0.0, False
        if account and time.monotonic() >= self._not_before:
            self._take_turn(account, announce)

    def _take_turn(self, account: Account, announce: Announce) -> None:
        try:
            self._pass(account, announce)
            cut_off = isinstance(self.error, ConnectionLost) and self._sorter
            if self._mode.once and cut_off and cut_off.state.messages.in_flight():
                self._pass(account, announce)  # nothing else would settle its moves
            if self._host and self._sorter and not self._failures:
                self._listen(self._host, self._sorter)
        except Interrupted:
            return
        except Exception as error:
            self._failed(error)
        if self._host and self._failures:
            delay = retry_delay(self._failures)
            self._not_before = time.monotonic() + delay
            self._host.poll_after(self, delay + 0.05)

    def _pass(self, account: Account, announce: Announce) -> None:
        try:
            self.claim(account)
            if not self._sorter:
                make_learner = partial(self._host.make_learner, self) if self._host else None
                self._sorter = Sorter(account, dry_run=self._mode.dry_run, make_learner=make_learner)
            self._sort_and_do_chores(self._sorter, announce)
            self.stage = self._sorter.learner.readiness.stage
        except Exception as error:
            self._failed(error)
        else:
            if self.error:
                logger.info("%s: working again", self.name)
            self.error, self._failures, self.passed_at = None, 0, time.time()

    def _sort_and_do_chores(self, sorter: Sorter, announce: Announce) -> None:
        if self._host:
            self._host.unwatch(sorter.connection)
        try:
            try:
                sorter.run_pass(backlog=self._backlog, progress=self._mode.progress, announce=announce)
            except Refused:
                if not sorter.report.ended:  # one move that is refused for weeks must not stop the digest
                    raise
            self._backlog = self._backlog and not sorter.report.swept
            for chore in self._mode.chores:
                chore(sorter)
            if sorter.report.problems:
                raise sorter.report.problems[0]
            if failure := sorter.learner.failure:
                raise failure
        finally:
            self.waiting = self.waiting if sorter.report.waiting is None else sorter.report.waiting
            if self._host:
                self._host.count(sorter.report)
            sorter.rest()

    def _listen(self, host: Host, sorter: Sorter) -> None:
        idled_on, self._idled_on = self._idled_on, None
        if idled_on is not None:
            self._broken_idles = 0 if idled_on == sorter.connection.logins else self._broken_idles + 1
        news = None if idled_on is not None and self._broken_idles >= _MOST_BROKEN_IDLES else sorter.listen()
        if news is not None:
            self._idled_on = sorter.connection.logins
            host.watch(self, sorter.connection)
        if (news or sorter.report.unfinished) and sorter.report.ended:
            host.poll_after(self, _SHORTEST_PAUSE)
        elif (self._idled_on or self._broken_idles) and sorter.account.poll_interval > _IDLE_RENEWAL_SECONDS:
            host.poll_after(self, _IDLE_RENEWAL_SECONDS)

    def _failed(self, error: Exception) -> None:
        text = describe_error(error)
        if self._host:
            self._host.count_error()
        if not self.error or gist(text) != gist(describe_error(self.error)):
            logger.error("%s: %s", self.name, text)
        # Its frames would keep the pass's mail in memory.
        self.error = error.with_traceback(None) if isinstance(error, HamkeepError) else error
        # After a refused move or a failed build the server is well, and other mail should not have to wait.
        self._failures = 0 if isinstance(error, Refused | BuildFailed) else self._failures + 1
        if isinstance(error, StoreFailed):
            self._close_sorter()

    def _close_sorter(self) -> None:
        sorter, self._sorter, self._idled_on = self._sorter, None, None
        if sorter:
            try:
                if self._host:
                    self._host.unwatch(sorter.connection)
                sorter.close()
            except Exception as error:
                logger.error("%s: %s", self.name, describe_error(error))
