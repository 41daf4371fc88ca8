"""What a service that is left running costs."""

from typing import NamedTuple

from tests.benchmarks import processes
from tests.benchmarks.service_rig import Figure, through_proxy
from tests.support.agent import wait_for


class _Reading(NamedTuple):
    megabytes: float
    threads: int
    descriptors: int


def many_polls(rig):
    agent = rig.account()
    through_proxy(agent)
    agent.configure(poll_interval="10ms")

    def after(polls):
        agent.proxy.commands.clear()
        wait_for(lambda: len(agent.proxy.sent("LIST")) >= polls, seconds=1800, poll=1)
        pid = service.process.pid
        return _Reading(processes.megabytes(pid), processes.threads(pid), processes.open_files(pid))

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
