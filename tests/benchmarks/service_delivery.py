"""The CPU time of one delivery with its pass.

This hamkeep and the older one each have a mailbox with the same sorted mail, and run side by side. Both
get the same new messages, none of them twice, and each only when the one before has been sorted.
"""

import time
from contextlib import ExitStack

from tests.benchmarks.processes import cpu_seconds, wait_until_quiet
from tests.benchmarks.service_rig import against_older
from tests.support.agent import key_of, wait_for

DELIVERIES = 150
TARGET = 0.5  # of 0.2.0's CPU time
_LESSONS = 500
_WARM_UP = 10  # deliveries that are not counted, since the first ones load libraries
_REST_SECONDS = 0.2


def delivery(rig):
    sorted_mail, arrivals = _distinct_mail(rig)
    agents = [rig.account(lessons=0, program=program) for program in (rig.program, rig.older) if program]
    for agent in agents:
        rig.file(agent.user, sorted_mail)
        agent.cli("run", "--once")
    warm_up, measured = arrivals[:_WARM_UP], arrivals[_WARM_UP:]
    with ExitStack() as stack:
        pids = [stack.enter_context(agent.service()).process.pid for agent in agents]
        before = cpu_after(warm_up, agents, pids)
        after = cpu_after(measured, agents, pids)
    each = [1000 * (end - start) / len(measured) for start, end in zip(before, after, strict=True)]
    what = f"One delivery with its pass: CPU, mean of {len(measured)}"
    yield against_older(what, "ms", each[0], rig.older and each[1], most=TARGET)


def _distinct_mail(rig):
    """Labelled mail for the folders, and mail to deliver. A small corpus is split in half."""
    mail = rig.mail(len(rig.corpus) if rig.corpus else 2 * _LESSONS)
    mail = list({key_of(raw): (label, raw) for label, raw in mail}.values())
    lessons = min(_LESSONS, len(mail) // 2)
    return mail[:lessons], [raw for _, raw in mail[lessons : lessons + _WARM_UP + DELIVERIES]]


def cpu_after(arrivals, agents, pids):
    """Deliver these, and return the CPU seconds that each service has used by the time it is quiet."""
    for raw in arrivals:
        _deliver_and_wait(raw, agents)
        time.sleep(_REST_SECONDS)
    for pid in pids:
        wait_until_quiet(pid)
    return [cpu_seconds(pid) for pid in pids]


def _deliver_and_wait(raw, agents):
    (key,) = {key_of(agent.user.deliver(raw)) for agent in agents}

    def has_sorted(agent):
        return any(entry["event"] == "sorted" and entry["key"] == key for entry in agent.history())

    wait_for(lambda: all(map(has_sorted, agents)), poll=0.1)
