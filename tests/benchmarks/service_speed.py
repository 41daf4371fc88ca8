"""How quickly mail is sorted, and what a poll costs."""

import threading
import time
from contextlib import ExitStack
from statistics import median
from typing import NamedTuple

from tests.benchmarks.processes import PeakMemory, wait_until_quiet
from tests.benchmarks.service_rig import Figure, count, through_proxy, timed
from tests.support.user import User

TRIALS = 7
POLLS = 200


def small_inbox(rig):
    yield from _inbox_of(rig, 1000)


def large_inbox(rig):
    yield from _inbox_of(rig, 100_000, first_run_limit=60)


def huge_inbox(rig):
    yield from _inbox_of(rig, 250_000)


def _inbox_of(rig, size, first_run_limit=None):
    agent = rig.account(inbox=size - 100)
    user = agent.user
    took = timed(lambda: agent.cli("run", "--once"))
    target = (f"under {first_run_limit} s", took < first_run_limit) if first_run_limit else ()
    yield Figure(f"{size:,} in the inbox: first run", f"{took:.1f} s", *target)

    bare = _latency_of_a_bare_client(rig, user)
    with agent.service() as service, PeakMemory(service.process.pid) as peak:
        wait_until_quiet(service.process.pid)
        ours = _latency(rig, user)
    yield Figure(
        f"{size:,} in the inbox: delivery to Spam",
        f"{ours:.2f} s, bare client {bare:.2f} s",
        "within 1 s",
        ours - bare < 1,
    )
    yield Figure(f"{size:,} in the inbox: peak memory", f"{peak.megabytes:.0f} MB")

    cost, least = _poll_costs(agent, rig.account(inbox=900))
    yield Figure(
        f"{size:,} in the inbox: idle poll",
        f"{cost}; at 1,000: {least}",
        "no fetch, and the same",
        cost.fetches == 0 and cost.commands == least.commands and cost.seconds < 1.5 * least.seconds,
    )


def _latency(rig, user):
    def trial():
        time.sleep(1.5)  # each delivery finds the client at rest
        return rig.seconds_to_spam(user)

    return median(trial() for _ in range(TRIALS))


def _latency_of_a_bare_client(rig, user):
    def move_each_arrival(imap):
        for uid in range(first, first + TRIALS):
            while not imap.fetch([uid], ["BODY.PEEK[]"]):
                imap.idle()
                imap.idle_check(60)
                imap.idle_done()
            imap.move([uid], "Junk")

    with User(user.server, name=user.name) as client:
        first = client.imap.select_folder("INBOX")[b"UIDNEXT"]
        thread = threading.Thread(target=move_each_arrival, args=[client.imap], daemon=True)
        thread.start()
        latency = _latency(rig, user)
        thread.join()
    return latency


class _PollCost(NamedTuple):
    commands: int
    fetches: int
    seconds: float

    def __str__(self):
        return f"{self.commands} commands, {self.fetches} fetches, {self.seconds * 1000:.1f} ms of processor"


def _poll_costs(*agents):
    """They take turns, so that whatever else the machine is doing weighs on each alike."""

    def poll(sorter):
        start = time.thread_time()
        sorter.run_pass()
        sorter.rest()
        return time.thread_time() - start

    with ExitStack() as stack:
        sorters = []
        for agent in agents:
            through_proxy(agent)
            sorters.append(stack.enter_context(agent.sorter()))
            poll(sorters[-1])
            agent.proxy.commands.clear()
        rounds = [[poll(sorter) for sorter in sorters] for _ in range(POLLS)]
        return [
            _PollCost(len(agent.proxy.commands) // POLLS, len(agent.proxy.sent("FETCH")), median(times))
            for agent, times in zip(agents, zip(*rounds, strict=True), strict=True)
        ]


def backlog(rig):
    agent = rig.account(lessons=0)
    user = agent.user
    rig.file(user, rig.mail(500))
    agent.cli("run", "--once")
    before = count(user, "INBOX")
    for _, raw in rig.mail(2000):
        user.deliver(raw)
    took = timed(lambda: agent.cli("run", "--once"))
    judged = sum(entry["event"] == "sorted" for entry in agent.history())
    moved = before + 2000 - count(user, "INBOX")
    yield Figure(
        "Backlog of 2,000, whole process",
        f"{judged / took:.0f} a second ({judged:,} judged, {moved:,} moved)",
        "100 a second",
        judged / took >= 100 and moved > 0,
    )
