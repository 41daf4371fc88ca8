"""Spreading a long job over the processors. For commands only: a process with busy threads must not fork."""

import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, TypeVar

from hamkeep.batching import batches
from hamkeep.errors import HamkeepError

T = TypeVar("T")
R = TypeVar("R")

BATCH = 128
OWN_BATCHES = 2  # done before forking, so that what they load and cache is there for every worker
_FEWEST_BATCHES = 2  # after those; less is done sooner than workers can be started
_MOST_WORKERS = 8

_work: Callable[[list[Any]], Sequence[Any]]  # set in each worker


def processors() -> int:
    """How many `map_batches` can use. Elsewhere than on Linux, system libraries make forking unsafe."""
    return min(len(os.sched_getaffinity(0)), _MOST_WORKERS) if sys.platform == "linux" else 1


def map_batches(work: Callable[[list[T]], Sequence[R]], items: Iterable[T], workers: int) -> Iterator[R]:
    """The results of `work` on each batch, in order. Workers inherit `work`, so it needs no pickling."""
    remaining = batches(items, BATCH)
    for batch in islice(remaining, OWN_BATCHES):
        yield from work(batch)
    ahead = list(islice(remaining, _FEWEST_BATCHES))
    if workers < 2 or len(ahead) < _FEWEST_BATCHES:
        yield from chain.from_iterable(map(work, chain(ahead, remaining)))
    else:
        yield from _in_workers(work, chain(ahead, remaining), workers)


def _in_workers(work: Callable[[list[T]], Sequence[R]], jobs: Iterable[list[T]], workers: int) -> Iterator[R]:
    from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
    from multiprocessing import get_context

    pending: deque[Future[Sequence[R]]] = deque()
    pool = ProcessPoolExecutor(workers, get_context("fork"), initializer=_start, initargs=(work,))
    try:
        for batch in jobs:
            pending.append(pool.submit(_do, batch))
            if len(pending) > 2 * workers:
                yield from pending.popleft().result()
        for future in pending:
            yield from future.result()
    except BrokenExecutor:
        raise HamkeepError("a worker process was killed, perhaps for lack of memory; try again") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start(work: Callable[[list[Any]], Sequence[Any]]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent gets Ctrl-C too, and stops the workers
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _do(batch: list[Any]) -> Sequence[Any]:
    return _work(batch)
