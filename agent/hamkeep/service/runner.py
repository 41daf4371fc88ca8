"""Running every account: once, or on a schedule until a signal comes."""

import ctypes
import logging
import os
import platform
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from datetime import UTC, datetime, timedelta
from functools import partial

from hamkeep.config import Account
from hamkeep.errors import HamkeepError
from hamkeep.service.agent import Agent, Mode
from hamkeep.service.signals import stop_signals
from hamkeep.sorting.locks import AlreadyRunning

logger = logging.getLogger(__name__)

_STOP_SECONDS = 1.0
# Polls that run together fight over the interpreter lock, and ones far apart find the caches cold.
_STAGGER_SECONDS = 0.025
_M_MMAP_THRESHOLD = -3  # mallopt(3)


def run(accounts: Sequence[Account], mode: Mode) -> int:
    """Returns the exit status."""
    stop = threading.Event()
    received: list[int] = []

    def on_signal(number: int, _frame: object) -> None:
        received.append(number)
        # From another thread, because the main one may be holding the event's lock when the signal comes.
        threading.Thread(target=stop.set).start()

    for number in (signal.SIGINT, *stop_signals()):
        signal.signal(number, on_signal)
    with _own_temporary_folder() if mode.dry_run else nullcontext():
        status, closed = _run_and_close(accounts, mode, stop)
    if received and set(received).isdisjoint((signal.SIGINT, signal.SIGTERM)):
        status = 128 + received[0]  # nobody asked it to stop, so a service manager should start it again
    if not closed:
        # A silent server or a long rebuild would hold up the exit. Every step is safe to cut short.
        with suppress(OSError):  # the terminal may have gone
            sys.stdout.flush()
        os._exit(status)
    return status


@contextmanager
def _own_temporary_folder() -> Iterator[None]:
    """A dry run's copies of the state hold mail text. This removes even those still in use, or half made."""
    usual, own = tempfile.tempdir, tempfile.mkdtemp(prefix="hamkeep-")
    tempfile.tempdir = own
    try:
        yield
    finally:
        tempfile.tempdir = usual
        shutil.rmtree(own, ignore_errors=True)


def _run_and_close(accounts: Sequence[Account], mode: Mode, stop: threading.Event) -> tuple[int, bool]:
    """The exit status, and whether every account closed in time."""
    agents = [Agent(account, mode, stop) for account in accounts]
    status = _run_once(agents, stop) if mode.once else _serve(agents, stop)

    deadline = time.monotonic() + _STOP_SECONDS
    closing = _in_threads(agent.close for agent in agents)
    for thread in closing:
        thread.join(max(0, deadline - time.monotonic()))
    return status, not any(thread.is_alive() for thread in closing)


def _run_once(agents: list[Agent], stop: threading.Event) -> int:
    for thread in _in_threads(agent.run_once for agent in agents):
        while thread.is_alive() and not stop.is_set():
            thread.join(0.1)
    if not all(agent.passes for agent in agents):
        logger.error("stopped before the end of the pass; the next run carries on from here")
        return 1
    errors = [agent.error for agent in agents if agent.error]
    return max((error.exit_code if isinstance(error, HamkeepError) else 1 for error in errors), default=0)


def _serve(agents: list[Agent], stop: threading.Event) -> int:
    from apscheduler.executors.pool import ThreadPoolExecutor
    from apscheduler.schedulers.background import BackgroundScheduler

    _refuse_if_all_are_taken(agents)
    _let_freed_tables_go()
    scheduler = BackgroundScheduler(
        timezone=UTC,  # it cannot read a POSIX-style TZ
        # A thread for each, so that no hanging account keeps another waiting, and one for wake-ups.
        executors={"default": ThreadPoolExecutor(len(agents) + 1)},
        # By default it drops a run that is late, as after a suspend, or that overlaps another.
        job_defaults={"misfire_grace_time": None, "coalesce": True, "max_instances": 1000},
    )

    def poll(agent: Agent) -> None:
        agent.poll(partial(poll_after, agent))

    def poll_after(agent: Agent, seconds: float) -> None:
        if not stop.is_set():
            scheduler.add_job(poll, "date", [agent], run_date=datetime.now(UTC) + timedelta(seconds=seconds))

    for position, agent in enumerate(agents):
        first = datetime.now(UTC) + timedelta(seconds=position * _STAGGER_SECONDS)
        scheduler.add_job(poll, "interval", [agent], seconds=agent.account.poll_interval, next_run_time=first)
    logger.info("watching %s", ", ".join(agent.account.name for agent in agents))
    scheduler.start()
    while not stop.wait(1):  # with a timeout, or Windows delivers no Ctrl-C
        pass
    logger.info("stopping")
    scheduler.shutdown(wait=False)
    return 0


def _let_freed_tables_go() -> None:
    """Left to adapt, glibc keeps a released model's memory in its thread's heap: 10 MB for each account."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 256 * 1024)


def _refuse_if_all_are_taken(agents: list[Agent]) -> None:
    refusals = []
    for agent in agents:
        try:
            agent.claim()
        except (AlreadyRunning, OSError) as refusal:
            refusals.append(f"{agent.account.name}: {refusal}")
    if len(refusals) == len(agents):
        raise HamkeepError(*refusals)


def _in_threads(jobs: Iterable[Callable[[], None]]) -> list[threading.Thread]:
    threads = [threading.Thread(target=job, daemon=True) for job in jobs]
    for thread in threads:
        thread.start()
    return threads
