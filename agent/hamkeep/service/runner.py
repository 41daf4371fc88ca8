"""The process: running its accounts once, or until a signal comes."""

import ctypes
import logging
import os
import platform
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING

from hamkeep.config import Config
from hamkeep.errors import HamkeepError
from hamkeep.service.agent import Agent, Mode
from hamkeep.service.pool import Pool
from hamkeep.service.presence import take_over
from hamkeep.service.signals import Signals

if TYPE_CHECKING:  # a run from cron has no use for the scheduler or the metrics
    from hamkeep.service.service import Choose, Service

logger = logging.getLogger(__name__)

_STOP_SECONDS = 1.0
# A pass lets go of the interpreter at every query, and would wait 5 ms each time for a first run to yield.
_SWITCH_SECONDS = 0.0005
_M_MMAP_THRESHOLD = -3  # mallopt(3)


def run(
    config: Config, choose: "Choose", mode: Mode, follow: Callable[["Service"], None], signals: Signals
) -> int:
    """Returns the exit status."""
    _allow_many_files()
    _let_freed_tables_go()
    with _own_temporary_folder() if mode.dry_run else nullcontext():
        if mode.once:
            agents, pool = [Agent(account, mode) for account in choose(config)], Pool(config.workers)
            status = _run_once(agents, pool, signals)
            if not mode.dry_run:
                with suppress(OSError):
                    take_over(config.state_dir, [agent.name for agent in agents])
        else:
            agents, pool = _serve(config, choose, mode, follow, signals)
            status = 0
        for agent in agents:
            agent.change(None)
            pool.restart(agent)
        closed = pool.wait(_STOP_SECONDS)
    if signals.stopped_by and signals.stopped_by not in (signal.SIGINT, signal.SIGTERM):
        # Nobody asked it to stop, so a service manager should start it again.
        status = 128 + signals.stopped_by
    if not closed:
        # A silent server or a long rebuild would hold up the exit. Every step is safe to cut short.
        with suppress(OSError):  # the terminal may have gone
            sys.stdout.flush()
        os._exit(status)
    return status


def _run_once(agents: Sequence[Agent], pool: Pool, signals: Signals) -> int:
    for agent in agents:
        pool.submit(agent)
    while not pool.wait(0.1):
        if signals.stopped_by:
            logger.error("stopped before the end of the pass; the next run carries on from here")
            return 1
    errors = [agent.error for agent in agents if agent.error]
    return max((error.exit_code if isinstance(error, HamkeepError) else 1 for error in errors), default=0)


def _serve(
    config: Config, choose: "Choose", mode: Mode, follow: Callable[["Service"], None], signals: Signals
) -> tuple[list[Agent], Pool]:
    from hamkeep.service.service import Service

    sys.setswitchinterval(_SWITCH_SECONDS)
    service = Service(config, choose, mode, follow)
    service.start()
    while not signals.stopped_by:
        service.tick()
        if signals.take_reload():
            service.reload()
    logger.info("stopping")
    service.stop()
    return service.agents, service.pool


def _allow_many_files() -> None:
    """An account keeps five open, and the usual limit is about a thousand."""
    if sys.platform != "win32":
        import resource

        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (10_240 if most == resource.RLIM_INFINITY else most, most)
            )


def _let_freed_tables_go() -> None:
    """Left to adapt, glibc keeps a rebuild's tables in its threads' heaps: 300 MB after 100 first runs."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 256 * 1024)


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
