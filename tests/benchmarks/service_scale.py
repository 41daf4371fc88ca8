"""Many accounts in one service."""

import shutil
import time
from statistics import median
from typing import NamedTuple

from hamkeep.store.ownership import OWNER_FILE
from tests.benchmarks.processes import (
    PeakMemory,
    cpu_seconds,
    megabytes,
    open_files,
    threads,
    wait_until_quiet,
)
from tests.benchmarks.service_rig import Figure, against_older, through_proxy, timed
from tests.support.agent import wait_for, write_config
from tests.support.proxy import stall
from tests.support.user import User

BUSY_ACCOUNTS = 100
IDLE_ACCOUNTS = 1000
IDLE_SECONDS = 60  # one round of polls
_LESSONS = 250  # of each class
_TRIALS = 7


class _Busy(NamedTuple):
    first_runs: float  # seconds
    burst: float  # seconds
    peak: float  # megabytes


class _Idle(NamedTuple):
    starting: float  # seconds
    core_percent: float
    peak: float  # megabytes, from the start
    at_rest: float  # megabytes


def many_accounts(rig):
    older = rig.older and _busy_older(rig)
    template, users, accounts = _busy_accounts(rig, rig.program)
    flooded = [rig.account(lessons=0) for _ in range(4)]
    for agent in flooded:
        ham = (rig.generator.ham() for _ in range(2000))
        rig.server.fill_inbox(agent.user.name, ham, received_at=time.time() - 86400)

    with template.service() as service:
        busy = _keep_busy(rig, service, users)
        alone = _latency(rig, users)
        write_config(
            template.config_file, accounts | {f"new{n}": one.settings for n, one in enumerate(flooded)}
        )
        service.reload()
        beside = _latency(rig, users, trials=5, rest=0.5)
        overlapped = service.log().count("first run") < len(users) + len(flooded)
        stopping = timed(service.stop)
    yield Figure(f"{len(users)} first runs at once", f"{busy.first_runs:.0f} s")
    yield Figure(
        f"{len(users)} accounts, all busy at once",
        f"{busy.peak:.0f} MB at the peak; {10 * len(users):,} messages in {busy.burst:.0f} s",
        "under 400 MB",
        busy.peak < 400,
    )
    if older:
        yield against_older("Busy: peak memory", "MB", busy.peak, older.peak, most=1)
    yield Figure("With one server hanging: delivery to Spam", f"{alone:.2f} s", "under 1.5 s", alone < 1.5)
    yield Figure(
        "During four first runs as well",
        f"{beside:.2f} s",
        "within 1 s of that",
        overlapped and beside < alone + 1,
    )
    yield Figure(
        "Then SIGTERM", f"{stopping:.2f} s", "within 3 s", service.process.returncode == 0 and stopping < 3
    )


def _busy_accounts(rig, program):
    """Accounts that are yet to have their first run, and one whose server hangs."""
    template, users = _accounts(rig, BUSY_ACCOUNTS, program)
    hanging = rig.account(lessons=0)
    through_proxy(hanging)
    hanging.proxy.on("LIST", stall, times=10**6)
    accounts = settings_of(template, users) | {"hanging": hanging.settings}
    write_config(template.config_file, accounts)
    return template, users, accounts


def _keep_busy(rig, service, users):
    """Every account has its first run, and then ten messages."""
    with PeakMemory(service.process.pid) as peak:
        first_runs = timed(lambda: wait_for(lambda: service.log().count("first run") == len(users), 900, 0.5))
        wait_until_quiet(service.process.pid)
        # Stopped meanwhile, it finds mail in all of them at the same instant.
        with service.paused():
            for name in users:
                with User(rig.server, name=name) as user:
                    for _ in range(5):
                        user.deliver(rig.generator.ham())
                        user.deliver(rig.generator.message("lottery"))
        burst = timed(lambda: wait_for(lambda: service.log().count("moved to") >= 5 * len(users), 600, 0.5))
        wait_until_quiet(service.process.pid)
    return _Busy(first_runs, burst, peak.megabytes)


def _busy_older(rig):
    template, users, _ = _busy_accounts(rig, rig.older)
    with template.service() as service:
        return _keep_busy(rig, service, users)


def thousand_accounts(rig):
    older = rig.older and _idle_older(rig)
    template, users = idle_accounts(rig, rig.program)
    with template.service() as service:
        time.sleep(3)
        rig.seconds_to_spam(template.user)  # the first message loads libraries
        single = _latency(rig, [template.user.name] * _TRIALS)
    write_config(template.config_file, settings_of(template, users))
    with template.service() as service:
        idle = _leave_idle(service, template, users)
        held = f"{threads(service.process.pid)} threads, {open_files(service.process.pid):,} open files"
        latency = _latency(rig, users)
        status = timed(lambda: template.cli("status"))
        stopping = timed(service.stop)
    disk = sum(path.stat().st_size for path in template.account_folder.rglob("*")) / 1e6
    yield Figure(
        f"{len(users):,} accounts: start; status",
        f"{idle.starting:.0f} s; {status:.1f} s; {disk:.1f} MB of state each",
    )
    yield Figure("Idle: memory", f"{idle.at_rest:.0f} MB, {held}", "under 1 GB", idle.at_rest < 1000)
    if older:
        yield against_older("Idle: memory at rest", "MB", idle.at_rest, older.at_rest, most=1)
        yield against_older("Idle: peak memory, the start included", "MB", idle.peak, older.peak, most=1)
    yield Figure(
        "Idle: processor", f"{idle.core_percent:.1f}% of a core", "under 15%", idle.core_percent < 15
    )
    yield Figure(
        "Delivery to Spam",
        f"{latency:.2f} s, a single account {single:.2f} s",
        "within 1 s",
        latency < single + 1,
    )
    yield Figure(
        "SIGTERM", f"{stopping:.2f} s", "within 3 s", service.process.returncode == 0 and stopping < 3
    )


def idle_accounts(rig, program):
    template, users = _accounts(rig, IDLE_ACCOUNTS, program)
    for name in users:  # a thousand first runs would take a quarter of an hour
        copy = template.account_folder.with_name(name)
        shutil.copytree(template.account_folder, copy, ignore=shutil.ignore_patterns(OWNER_FILE))
    return template, users


def _leave_idle(service, template, users):
    pid = service.process.pid
    with PeakMemory(pid) as peak:
        starting = timed(lambda: wait_until_started(template, users))
        before = cpu_seconds(pid)
        time.sleep(IDLE_SECONDS)
        spent = cpu_seconds(pid) - before
    return _Idle(starting, 100 * spent / IDLE_SECONDS, peak.megabytes, megabytes(pid))


def _idle_older(rig):
    template, users = idle_accounts(rig, rig.older)
    write_config(template.config_file, settings_of(template, users))
    with template.service() as service:
        return _leave_idle(service, template, users)


def _accounts(rig, number, program):
    """Copies of one mailbox, which has had its first run."""
    template = rig.account(lessons=_LESSONS, program=program)
    template.cli("run", "--once")
    names = [f"{template.user.name}-{n}" for n in range(number)]
    rig.copy_mailbox(template.user, names)
    return template, names


def settings_of(template, users):
    return {name: template.settings | {"username": name} for name in users}


def wait_until_started(template, users):
    last = template.account_folder.with_name(users[-1])
    wait_for((last / "state.sqlite-wal").exists, seconds=900, poll=0.5)
    time.sleep(2)


def _latency(rig, users, trials=_TRIALS, rest=1.5):
    def trial(name):
        with User(rig.server, name=name) as user:
            time.sleep(rest)
            return rig.seconds_to_spam(user)

    return median(map(trial, users[:: len(users) // trials][:trials]))
