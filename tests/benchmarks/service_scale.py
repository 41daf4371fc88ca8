"""Many accounts in one service."""

import shutil
import subprocess
import time
from statistics import median

from tests.benchmarks.service_rig import Figure, reading, through_proxy, timed, wait_until_quiet
from tests.support.agent import wait_for, write_config
from tests.support.proxy import stall
from tests.support.user import User

IDLE_SECONDS = 60  # one round of polls
_LESSONS = 250  # of each class
_TRIALS = 7


def many_accounts(rig):
    template, users = _accounts(rig, 100)
    hanging = rig.account(lessons=0)
    through_proxy(hanging)
    hanging.proxy.on("LIST", stall, times=10**6)
    flooded = [rig.account(lessons=0) for _ in range(4)]
    for agent in flooded:
        ham = (rig.generator.ham() for _ in range(2000))
        rig.server.fill_inbox(agent.user.name, ham, received_at=time.time() - 86400)
    accounts = _settings(template, users) | {"hanging": hanging.settings}
    write_config(template.config_file, accounts)

    with template.service() as service:
        first_runs = timed(lambda: wait_for(lambda: service.log().count("first run") == len(users), 900, 0.5))
        wait_until_quiet(service)
        # Stopped meanwhile, it finds mail in all of them at the same instant.
        with service.paused():
            for name in users:
                with User(rig.server, name=name) as user:
                    for _ in range(5):
                        user.deliver(rig.generator.ham())
                        user.deliver(rig.generator.message("lottery"))
        burst = timed(lambda: wait_for(lambda: service.log().count("moved to") >= 5 * len(users), 600, 0.5))
        peak = reading(service)
        alone = _latency(rig, users)
        write_config(
            template.config_file, accounts | {f"new{n}": one.settings for n, one in enumerate(flooded)}
        )
        service.reload()
        beside = _latency(rig, users, trials=5, rest=0.5)
        overlapped = service.log().count("first run") < len(users) + len(flooded)
        stopping = timed(service.stop)
    yield Figure("100 first runs at once", f"{first_runs:.0f} s")
    yield Figure(
        "100 accounts, all busy at once",
        f"{peak.peak_megabytes:.0f} MB at the peak; 1,000 messages in {burst:.0f} s",
        "under 400 MB",
        peak.peak_megabytes < 400,
    )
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


def thousand_accounts(rig):
    template, users = _accounts(rig, 1000)
    for name in users:  # a thousand first runs would take a quarter of an hour
        shutil.copytree(template.account_folder, template.account_folder.with_name(name))
    with template.service() as service:
        time.sleep(3)
        rig.seconds_to_spam(template.user)  # the first message loads libraries
        spent = reading(service).processor_seconds
        single = _latency(rig, [template.user.name] * _TRIALS)
        time.sleep(0.5)
        a_message = (reading(service).processor_seconds - spent) / _TRIALS
    write_config(template.config_file, _settings(template, users))
    with template.service() as service:
        starting = timed(lambda: _wait_until_started(template, users))
        start = reading(service)
        time.sleep(IDLE_SECONDS)
        end = reading(service)
        latency = _latency(rig, users)
        status = timed(lambda: template.cli("status"))
        stopping = timed(service.stop)
    share = 100 * (end.processor_seconds - start.processor_seconds) / IDLE_SECONDS
    disk = sum(path.stat().st_size for path in template.account_folder.rglob("*")) / 1e6
    yield Figure(
        "1,000 accounts: start; status", f"{starting:.0f} s; {status:.1f} s; {disk:.1f} MB of state each"
    )
    yield Figure(
        "Idle: memory",
        f"{end.megabytes:.0f} MB, {end.threads} threads, {end.descriptors:,} open files",
        "under 1 GB",
        end.megabytes < 1000,
    )
    yield Figure("One message, with its pass", f"{a_message * 1000:.0f} ms of processor")
    yield Figure("Idle: processor", f"{share:.1f}% of a core", "under 15%", share < 15)
    yield Figure(
        "Delivery to Spam",
        f"{latency:.2f} s, a single account {single:.2f} s",
        "within 1 s",
        latency < single + 1,
    )
    yield Figure(
        "SIGTERM", f"{stopping:.2f} s", "within 3 s", service.process.returncode == 0 and stopping < 3
    )


def _accounts(rig, number):
    """Copies of one mailbox, which has had its first run."""
    template = rig.account(lessons=_LESSONS)
    template.cli("run", "--once")
    names = [f"member{n}" for n in range(number)]
    mail = rig.server.directory / "mail"
    original = mail / template.user.name
    indexes = [path.relative_to(original) for path in original.rglob("dovecot*")]
    for name in names:
        subprocess.run(["cp", "--archive", "--link", original, mail / name], check=True)
        # Messages never change, but Dovecot's own files must not be shared.
        copy = ["cp", "--archive", "--parents", "--remove-destination", *indexes, mail / name]
        subprocess.run(copy, cwd=original, check=True)
    return template, names


def _settings(template, users):
    return {name: template.settings | {"username": name} for name in users}


def _wait_until_started(template, users):
    last = template.account_folder.with_name(users[-1])
    wait_for((last / "state.sqlite-wal").exists, seconds=900, poll=0.5)
    time.sleep(2)


def _latency(rig, users, trials=_TRIALS, rest=1.5):
    def trial(name):
        with User(rig.server, name=name) as user:
            time.sleep(rest)
            return rig.seconds_to_spam(user)

    return median(map(trial, users[:: len(users) // trials][:trials]))
