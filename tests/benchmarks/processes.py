"""What a process costs together with all its descendants. Linux only."""

import os
import re
import threading
import time
from contextlib import suppress
from pathlib import Path

from tests.support.agent import wait_for

_ENDED = (FileNotFoundError, ProcessLookupError)
_SAMPLE_SECONDS = 0.05


def cpu_seconds(pid):
    """The CPU time used so far, that of ended descendants included."""

    def ticks(process):
        own_and_ended_children = (process / "stat").read_text().rpartition(")")[2].split()[11:15]
        return sum(map(int, own_and_ended_children))

    return sum(_read_each(pid, ticks)) / os.sysconf("SC_CLK_TCK")


def megabytes(pid):
    """The sum of the proportional set sizes (PSS), in millions of bytes, with libraries counted in full.

    PSS alone would split a library with the benchmark's own process, and so favour the hamkeep that
    shares its virtual environment. Mapped files therefore count as in the process that has most of them.
    """

    def sizes(process):
        text = (process / "status").read_text()
        with suppress(ProcessLookupError):  # one that has ended, and waits for its parent, has no memory
            text += (process / "smaps_rollup").read_text()
        kilobytes = {name: int(size) for name, size in re.findall(r"(\w+):\s+(\d+) kB", text)}
        return kilobytes.get("Pss_Anon", 0) + kilobytes.get("Pss_Shmem", 0), kilobytes.get("RssFile", 0)

    data, files = zip(*_read_each(pid, sizes), strict=True)
    return (sum(data) + max(files)) * 1024 / 1e6


def threads(pid):
    return sum(_read_each(pid, lambda process: len(list((process / "task").iterdir()))))


def open_files(pid):
    return sum(_read_each(pid, lambda process: len(list((process / "fd").iterdir()))))


def wait_until_quiet(pid):
    """Until they spend under 5% of a core for two seconds."""

    def quiet():
        before = cpu_seconds(pid)
        time.sleep(2)
        return cpu_seconds(pid) - before < 0.1

    wait_for(quiet, seconds=900)


class PeakMemory:
    """Samples `megabytes` for the length of a `with` block, and keeps the highest."""

    def __init__(self, pid):
        self.megabytes = 0
        self._pid = pid
        self._done = threading.Event()
        self._sampler = threading.Thread(target=self._sample_until_done, daemon=True)

    def __enter__(self):
        self._sampler.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._sampler.join()
        self._sample()

    def _sample_until_done(self):
        while not self._done.wait(_SAMPLE_SECONDS):
            self._sample()

    def _sample(self):
        # Between vfork and exec a child shows its parent's memory as its own, so a peak is read twice.
        if (now := megabytes(self._pid)) > self.megabytes:
            self.megabytes = max(self.megabytes, min(now, megabytes(self._pid)))


def _read_each(pid, read):
    """`read` of each one's folder in /proc. It starts again if one of them begins or ends meanwhile."""
    while Path(f"/proc/{pid}").exists():
        with suppress(*_ENDED):
            family = _family(pid)
            values = [read(process) for process in family]
            if family == _family(pid):
                return values
    raise ProcessLookupError(f"process {pid} has ended")


def _family(pid):
    process = Path(f"/proc/{pid}")
    children = [child for task in process.glob("task/*/children") for child in task.read_text().split()]
    return {process}.union(*map(_family, children))
