"""What filing costs an account with 100 folders and a full log of filing lessons.

Two accounts hold the same mail, and run side by side. Only one has `file_into`.
"""

import itertools
import time
import zlib
from contextlib import ExitStack

from hamkeep.api import Label
from hamkeep.mail.document import ParsedMessage
from hamkeep.mail.extract import read_message
from hamkeep.store.records import NewFilingLesson
from hamkeep.store.state import AccountState
from hamkeep.terms import Source
from hamkeep.training.features import derive
from tests.benchmarks.processes import PeakMemory, cpu_seconds, wait_until_quiet
from tests.benchmarks.service_delivery import cpu_after
from tests.benchmarks.service_rig import Figure, through_proxy, timed
from tests.support.agent import key_of

FOLDERS = [f"Filed/{number:03}" for number in range(100)]
LESSONS = 20_000
_DELIVERIES, _WARM_UP = 150, 10


def filing(rig):
    good = (raw for _ in itertools.count() for label, raw in rig.mail(100) if label == Label.HAM)
    arrivals = [next(good) for _ in range(_WARM_UP + _DELIVERIES)]
    filer, plain = agents = [rig.account(), rig.account()]
    for agent in agents:
        agent.user.create(*FOLDERS)
    filer.configure(file_into=["Filed/*"])
    _teach(filer, (next(good) for _ in range(LESSONS)))
    plain.cli("run", "--once")
    yield Figure(f"{LESSONS:,} filing lessons: fitting", f"{timed(lambda: filer.cli('run', '--once')):.1f} s")

    with ExitStack() as stack:
        pids = [stack.enter_context(agent.service()).process.pid for agent in agents]
        peaks = [stack.enter_context(PeakMemory(pid)) for pid in pids]
        before = cpu_after(arrivals[:_WARM_UP], agents, pids)
        after = cpu_after(arrivals[_WARM_UP:], agents, pids)
        ours, theirs = (1000 * (end - start) / _DELIVERIES for start, end in zip(before, after, strict=True))
        high, low = (peak.megabytes for peak in peaks)
        filed = sum(bool(entry["filed_in"]) for entry in filer.history())
        yield Figure(
            f"One delivery with its pass, {filed} of {len(arrivals)} filed: CPU",
            f"{ours:.1f} ms, without filing {theirs:.1f} ms",
            "at most 2 ms more",
            ours <= theirs + 2,
        )
        memory = f"{high:.0f} MB, without filing {low:.0f} MB"
        yield Figure("Memory at the peak", memory, "at most 50 MB more", high <= low + 50)
        yield _a_drag(filer, pids[0])
    counts = [_idle_commands(agent) for agent in agents]
    yield Figure(
        "An idle pass: commands", "{}, without filing {}".format(*counts), "no more", counts[0] <= counts[1]
    )


def _teach(agent, mail):
    """A sender's mail belongs in one folder."""
    with AccountState(agent.account_folder) as state:
        state.filings.append(
            NewFilingLesson(
                key_of(raw),
                FOLDERS[zlib.crc32(message.sender.encode()) % len(FOLDERS)],
                Source.FOUND,
                float(number),
                message.extract.pack(),
                derive(message),
            )
            for number, raw in enumerate(mail)
            for message in [ParsedMessage(read_message(raw))]
        )


def _a_drag(agent, pid):
    before, user = cpu_seconds(pid), agent.user
    user.drag(user.listing("INBOX")[-1].raw, FOLDERS[0], source="INBOX")
    time.sleep(3)
    wait_until_quiet(pid)
    return Figure(
        "A drag, with the builder's start and its next model: CPU", f"{cpu_seconds(pid) - before:.2f} s"
    )


def _idle_commands(agent):
    through_proxy(agent)
    for _ in range(2):
        agent.proxy.commands.clear()
        agent.cli("run", "--once")
    return len(agent.proxy.commands)
