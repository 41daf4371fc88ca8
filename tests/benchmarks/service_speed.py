"""How quickly mail is sorted, and what a poll costs."""

import threading
import time
from statistics import median

from tests.benchmarks.service_rig import Figure, count, reading, through_proxy, timed, wait_until_quiet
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
    with agent.service() as service:
        wait_until_quiet(service)
        ours = _latency(rig, user)
        peak = reading(service).peak_megabytes
    yield Figure(
        f"{size:,} in the inbox: delivery to Spam",
        f"{ours:.2f} s, bare client {bare:.2f} s",
        "within 1 s",
        ours - bare < 1,
    )
    yield Figure(f"{size:,} in the inbox: peak memory", f"{peak:.0f} MB")

    rig.poll_costs[size] = commands, fetches, octets, seconds = _poll_cost(agent)
    least = rig.poll_costs[min(rig.poll_costs)]
    yield Figure(
        f"{size:,} in the inbox: idle poll",
        f"{commands} commands, {fetches} fetches, {octets} bytes, {seconds * 1000:.1f} ms of processor",
        "no fetch; as at 1,000",
        fetches == 0 and commands == least[0] and seconds < 1.5 * least[3],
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


def _poll_cost(agent):
    through_proxy(agent)
    proxy = agent.proxy
    with agent.sorter() as sorter:

        def poll():
            start = time.thread_time()
            sorter.run_pass(eager=False)
            sorter.rest()
            return time.thread_time() - start

        poll()
        proxy.commands.clear()
        proxy.bytes_to_agent = 0
        seconds = median(poll() for _ in range(POLLS))
        return len(proxy.commands) // POLLS, len(proxy.sent("FETCH")), proxy.bytes_to_agent // POLLS, seconds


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
