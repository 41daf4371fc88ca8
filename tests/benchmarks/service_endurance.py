"""What a service that is left running costs."""

import shutil

from tests.benchmarks.service_rig import Figure, reading, through_proxy, wait_until_quiet
from tests.support.agent import wait_for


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
