"""Verdicts at delivery, through spamc: hamkeep beside SpamAssassin's spamd and rspamd.

python -m tests.benchmarks.peers_spamd CORPUS [--only PART] [--runs N]

It exits 1 if a target is missed. It starts itself again under `unshare --net`, so nothing is looked up.

`speed`: hamkeep has learned the first half of the corpus, from a mailbox on a loopback Dovecot. The others
are as Debian installs them, without Bayes; spamd runs with `--local` and 8 children. In each run a new
daemon gets the first half as a warm-up. Then one client sends the second half, which gives the CPU time of
all the daemon's processes, without the client's. Then 8 clients send it five times over, each as fast as it
is answered, which gives the times from starting spamc until it ends. Figures are the median of the runs.

`memory`: one service has 1,000 accounts, and 8 clients send a message of the corpus to each of them.
"""

import argparse
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

from hamkeep.cli.output import note, print_table, say
from hamkeep.errors import HamkeepError
from hamkeep.mail.sources import index_entries
from tests.benchmarks import peers_rspamd, service_scale
from tests.benchmarks.peers import report
from tests.benchmarks.processes import PeakMemory, cpu_seconds, megabytes, wait_until_quiet
from tests.benchmarks.service_rig import Rig
from tests.support.agent import HAMKEEP, wait_for, write_config
from tests.support.servers import HOST

CPU_TARGET = 0.5  # of rspamd's
SLOWEST_TARGET = 50  # milliseconds, for the 99th percentile
MEMORY_TARGET = 1000  # megabytes, as for the idle service
CLIENTS = 8
_ROUNDS = 5
_PORT = 7830


class Speed(NamedTuple):
    """In milliseconds, but for `a_second`."""

    cpu: float
    alone: float
    typical: float
    slowest: float
    a_second: float


def ask(port, user, path):
    """Return how many milliseconds spamc took. With -x it fails, where it would otherwise hide a fault."""
    command = ["spamc", "-x", "-d", HOST, "-p", str(port), "-u", user, "-s", "10485760", "--tests"]
    with path.open("rb") as message:
        start = time.perf_counter()
        done = subprocess.run(command, stdin=message, capture_output=True, check=False)
    if done.returncode or b"HAMKEEP_NONE" in done.stdout:
        sys.exit(f"no verdict on {path}: status {done.returncode}, {done.stdout[:100]}")
    return 1000 * (time.perf_counter() - start)


def ask_together(port, questions):
    with ThreadPoolExecutor(CLIENTS) as clients:
        return list(clients.map(lambda question: ask(port, *question), questions))


def measure(pid, port, user, warm_up, measured, rounds=_ROUNDS):
    ask_together(port, [(user, path) for path in warm_up])
    wait_until_quiet(pid)
    before = cpu_seconds(pid)
    alone = [ask(port, user, path) for path in measured]
    cpu = 1000 * (cpu_seconds(pid) - before) / len(measured)
    start = time.perf_counter()
    together = ask_together(port, [(user, path) for path in measured] * rounds)
    a_second = len(together) / (time.perf_counter() - start)
    return Speed(cpu, median(alone), *np.percentile(together, [50, 99]), a_second)


def listening():
    with socket.socket() as probe:
        return probe.connect_ex((HOST, _PORT)) == 0


@contextmanager
def answering(agent, accounts):
    write_config(agent.config_file, accounts, spamd={"listen": f"{HOST}:{_PORT}"})
    with agent.service() as service:
        wait_for(listening)
        yield service
        service.stop()


def hamkeep(agent, *mail):
    with answering(agent, {"home": agent.settings}) as service:
        return measure(service.process.pid, _PORT, "home", *mail)


def spamassassin(_agent, *mail):
    options = ["--local", "--nouser-config", "--username=nobody", "--syslog=null", "--cf=use_bayes 0"]
    children = [f"--{limit}={CLIENTS}" for limit in ("min-children", "max-children", "max-spare")]
    with peers_rspamd.daemon("spamd", f"--listen={HOST}:{_PORT}", *options, *children) as process:
        wait_for(listening, seconds=120)
        return measure(process.pid, _PORT, "nobody", *mail, rounds=1)  # five would take minutes


def rspamd(_agent, *mail):
    with (
        tempfile.TemporaryDirectory(prefix="hamkeep-rspamd-") as scratch,
        peers_rspamd.rspamd(Path(scratch)) as process,
    ):
        return measure(process.pid, peers_rspamd.SCANNER_PORT, "nobody", *mail)


def compare_speed(rig, paths, runs):
    half = len(paths) // 2
    agent = rig.account(lessons=0)
    rig.file(agent.user, rig.mail(half))
    agent.cli("run", "--once")
    results = {daemon: [] for daemon in (hamkeep, rspamd, spamassassin)}
    for number in range(runs):  # in turns, so that a busy moment falls on all alike
        for daemon, speeds in results.items():
            note(f"{daemon.__name__}, run {number + 1} of {runs}")
            speeds.append(daemon(agent, paths[:half], paths[half:]))
    figures = {daemon: Speed(*map(median, zip(*each, strict=True))) for daemon, each in results.items()}
    print_table(
        ("Milliseconds", "CPU", "Of rspamd's", "Alone", f"{CLIENTS} at once", "99th percentile", "A second"),
        [
            (daemon.__name__, f"{cpu:.1f}", f"{cpu / figures[rspamd].cpu:.2f}", *map("{:.0f}".format, rest))
            for daemon, (cpu, *rest) in figures.items()
        ],
    )
    ours = figures[hamkeep]
    return {
        f"a message within {CPU_TARGET} of rspamd's CPU time": ours.cpu <= CPU_TARGET * figures[rspamd].cpu,
        f"the 99th percentile under {SLOWEST_TARGET} ms": ours.slowest < SLOWEST_TARGET,
    }


def measure_memory(rig, paths, _runs):
    note(f"starting {service_scale.IDLE_ACCOUNTS:,} accounts")
    template, users = service_scale.idle_accounts(rig, rig.program)
    with answering(template, service_scale.settings_of(template, users)) as service:
        pid = service.process.pid
        service_scale.wait_until_started(template, users)
        idle = megabytes(pid)
        with PeakMemory(pid) as peak:
            took = ask_together(_PORT, list(zip(users, cycle(paths))))
    figures = (idle, peak.megabytes, *np.percentile(took, [50, 99]))
    print_table(
        ("Accounts", "MB before", "MB at the peak", f"ms with {CLIENTS} at once", "99th percentile"),
        [(f"{len(users):,}", *map("{:.0f}".format, figures))],
    )
    return {f"{len(users):,} accounts within {MEMORY_TARGET:,} MB": peak.megabytes < MEMORY_TARGET}


PARTS = {"speed": compare_speed, "memory": measure_memory}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path, help="a TREC-style index, or the folder that holds one")
    parser.add_argument("--only", choices=PARTS, help="run this part alone")
    parser.add_argument("--runs", type=int, default=3, help="timings to take the median of (default: 3)")
    arguments = parser.parse_args()
    if missing := [name for name in ("spamc", "spamd", *peers_rspamd.PROGRAMS) if not shutil.which(name)]:
        parser.error(f"not installed: {', '.join(missing)} (on Debian: apt install spamd rspamd iproute2)")
    if arguments.runs < 1:
        parser.error("--runs must be 1 or more")
    if os.geteuid():
        parser.error("run this as root, since the servers change their user inside the network namespace")
    try:
        paths = [path for _, path in index_entries(arguments.corpus)]
    except HamkeepError as error:
        parser.error(str(error))
    if not peers_rspamd.is_offline():
        os.execvp("unshare", ["unshare", "--net", *sys.orig_argv])
    peers_rspamd.start_loopback()

    targets = {}
    for name in [arguments.only] if arguments.only else PARTS:
        with Rig(HAMKEEP, None, arguments.corpus) as rig:
            targets |= PARTS[name](rig, paths, arguments.runs)
        say()
    return report(targets)


if __name__ == "__main__":
    sys.exit(main())
