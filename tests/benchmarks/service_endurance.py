"""What a service that is left running costs."""

import shutil
import time
from statistics import median

from tests.benchmarks.service_rig import Figure, count, reading, through_proxy, timed, wait_until_quiet
from tests.support.agent import wait_for, write_config
from tests.support.proxy import stall

IDLE_SECONDS = 120  # two rounds of polls


def many_accounts(rig):
    hanging, *healthy = agents = [rig.account(lessons=25) for _ in range(100)]
    through_proxy(hanging)
    hanging.proxy.on("LIST", stall, times=10**6)
    write_config(hanging.config_file, {f"account{n}": agent.settings for n, agent in enumerate(agents)})

    with hanging.service() as service:
        wait_for(lambda: service.log().count("first run") == len(healthy), seconds=900)
        wait_until_quiet(service)
        for agent in healthy:
            agent.user.deliver(rig.generator.message("lottery"))
        wait_for(lambda: all(count(agent.user, "INBOX") == 25 for agent in healthy), seconds=300, poll=1)
        wait_until_quiet(service)
        start = reading(service)
        time.sleep(IDLE_SECONDS)
        end = reading(service)
        latency = median(rig.seconds_to_spam(agent.user) for agent in healthy[:7])
        stopping = timed(service.stop)
        clean = service.process.returncode == 0
    share = 100 * (end.processor_seconds - start.processor_seconds) / IDLE_SECONDS
    yield Figure("100 accounts, idle: memory", f"{end.megabytes:.0f} MB", "under 600 MB", end.megabytes < 600)
    yield Figure("100 accounts: peak, all busy at once", f"{end.peak_megabytes:.0f} MB")
    yield Figure("100 accounts, idle: processor", f"{share:.2f}% of a core", "under 2%", share < 2)
    yield Figure(
        "100 accounts, one hanging: delivery to Spam", f"{latency:.2f} s", "under 1.5 s", latency < 1.5
    )
    yield Figure(
        "100 accounts, one hanging: SIGTERM", f"{stopping:.2f} s", "within 3 s", clean and stopping < 3
    )


def many_polls(rig):
    agent = rig.account()
    through_proxy(agent)
    agent.configure(poll_interval="10ms")

    def after(polls):
        agent.proxy.commands.clear()
        wait_for(lambda: len(agent.proxy.sent("LIST")) >= polls, seconds=1800, poll=1)
        return reading(service)

    with agent.service() as service:
        start, end = after(1000), after(10_000)
    yield Figure(
        "10,000 polls",
        f"{start.megabytes:.1f} to {end.megabytes:.1f} MB, {start.threads} to {end.threads} threads, "
        f"{start.descriptors} to {end.descriptors} open files and sockets",
        "no growth",
        # One lock file is open during a poll, and not between two.
        end.megabytes < start.megabytes + 1
        and end.threads <= start.threads
        and end.descriptors <= start.descriptors + 1,
    )


def full_log(rig):
    agent = rig.account()
    user, folder = agent.user, agent.config_file.parent
    for label in ("ham", "spam"):
        (folder / label).mkdir()
    for number, (label, raw) in enumerate(rig.mail(19_800)):
        (folder / label / f"{number:05}.eml").write_bytes(raw)
    agent.cli("train", "--ham", folder / "ham", "--spam", folder / "spam")
    shutil.rmtree(agent.account.models)  # so that the service itself must learn the whole log

    with agent.service() as service:
        wait_for(lambda: "first run" in service.log(), seconds=600)
        wait_until_quiet(service)
        user.drag(user.listing("INBOX")[0].raw, "Junk", source="INBOX")
        latency = rig.seconds_to_spam(user)
        wait_until_quiet(service)
        end = reading(service)
    yield Figure(
        f"{len(agent.lessons()):,} lessons: memory",
        f"{end.megabytes:.0f} MB at rest, {end.peak_megabytes:.0f} MB at the peak",
        "under 200 MB",
        end.peak_megabytes < 200,
    )
    yield Figure("The same: delivery to Spam, just after a correction", f"{latency:.2f} s")
