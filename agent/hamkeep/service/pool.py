"""A bounded pool of workers, in which no account holds up another.

Ordinary passes and bulk work each have slots of their own. A pass that turns out to need a slot
which is taken stops, and starts again when one is free: while it waits it has no thread and holds no mail.
"""

import threading
import time
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

from hamkeep.sorting.tools import Announce, Effort

# A pass that waits for its server uses no processor, so a few more may be under way than there are slots.
_WAITING_SECONDS = 0.03
_UNDER_WAY_A_SLOT = 4
# One that has waited this long may hang for minutes, and gives up its slot.
_STALLED_SECONDS = {Effort.ORDINARY: 0.5, Effort.BULK: 2.0}
_OVERTIME_SECONDS = 2.0  # so does an ordinary pass that is slow for any other reason


class Job(Protocol):
    def work(self, announce: Announce) -> None: ...

    def seconds_waited(self) -> float:
        """For the server's answer to the command that is in flight."""


class _Postponed(BaseException):
    pass


@dataclass
class _Turn:
    effort: Effort
    began: float = field(default_factory=time.monotonic)
    again: bool = False


class Pool:
    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._changed = threading.Condition()
        self._running: dict[Job, _Turn] = {}
        self._urgent: dict[Job, None] = {}
        self._queues: dict[Effort, dict[Job, None]] = {effort: {} for effort in Effort}
        threading.Thread(target=self._watch_for_stalls, name="pool", daemon=True).start()

    def submit(self, job: Job, *, urgent: bool = False) -> None:
        """A job is queued once however often it is asked for. If it is running, it runs once more."""
        with self._changed:
            if turn := self._running.get(job):
                turn.again |= urgent
            elif job not in self._queues[Effort.BULK]:
                if urgent:
                    self._queues[Effort.ORDINARY].pop(job, None)
                    self._urgent[job] = None
                elif job not in self._urgent:
                    self._queues[Effort.ORDINARY][job] = None
                self._start_what_fits()

    def restart(self, job: Job) -> None:
        """As an urgent job, even if it is waiting for a slot for other work."""
        with self._changed:
            for queue in self._queues.values():
                queue.pop(job, None)
            self.submit(job, urgent=True)

    def wait(self, seconds: float) -> bool:
        """Returns whether all is done."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._running and not self.queued, seconds)

    @property
    def queued(self) -> int:
        return len(self._urgent) + sum(map(len, self._queues.values()))

    def _start_what_fits(self) -> None:
        for effort, queue in [(Effort.ORDINARY, self._urgent), *self._queues.items()]:
            while queue and self._has_slot(effort):
                job = next(iter(queue))
                try:
                    threading.Thread(target=self._run, args=(job,), daemon=True).start()
                except RuntimeError:  # the system's limit on threads; it stays queued
                    break
                del queue[job]
                self._running[job] = _Turn(effort)
        if self.queued or not self._running:
            self._changed.notify_all()

    def _has_slot(self, effort: Effort) -> bool:
        now = time.monotonic()
        waits = [
            waited
            for job, turn in self._running.items()
            if turn.effort == effort
            and (waited := job.seconds_waited()) < _STALLED_SECONDS[effort]
            and (effort != Effort.ORDINARY or now < turn.began + _OVERTIME_SECONDS)
        ]
        if effort != Effort.ORDINARY:
            return len(waits) < max(1, self.workers // 2)
        working = sum(waited < _WAITING_SECONDS for waited in waits)
        return working < self.workers and len(waits) < _UNDER_WAY_A_SLOT * self.workers

    def _run(self, job: Job) -> None:
        needed = None
        try:
            job.work(partial(self._announce, job))
        except _Postponed as postponed:
            (needed,) = postponed.args
        finally:
            with self._changed:
                turn = self._running.pop(job)
                if turn.again:  # first, since after a restart it may need no other slot
                    self._urgent[job] = None
                elif needed:
                    self._queues[needed][job] = None
                self._start_what_fits()

    def _announce(self, job: Job, effort: Effort) -> None:
        with self._changed:
            if (turn := self._running[job]).effort == Effort.ORDINARY:
                if self._queues[effort] or not self._has_slot(effort):
                    raise _Postponed(effort)
                turn.effort = effort
                self._start_what_fits()

    def _watch_for_stalls(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self.queued)
                self._start_what_fits()
            time.sleep(_WAITING_SECONDS)
