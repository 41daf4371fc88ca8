"""What the service benchmarks share: accounts on a loopback Dovecot, mail, and readings of a process."""

import itertools
import os
import re
import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from imapclient import SEEN

from hamkeep.api import Label
from hamkeep.demo.generated_mail import MailGenerator
from hamkeep.mail.sources import read_index
from tests.support.agent import Agent, wait_for
from tests.support.clock import DAY
from tests.support.servers import Dovecot, scratch_directory
from tests.support.user import User


class Figure(NamedTuple):
    what: str
    value: str
    target: str = ""
    met: bool = True


class Rig(ExitStack):
    """Mail and state are on disk, and the agent connects by TLS with the default settings."""

    def __init__(self, program, corpus):
        super().__init__()
        self.program = program
        self.corpus = [(label, mail.raw) for label, mail in read_index(corpus)] if corpus else None
        self.generator = MailGenerator()
        self.server = self.enter_context(Dovecot(on_disk=True, extra="default_process_limit = 1200"))
        self._mail = self._endless_mail()

    def mail(self, count):
        """The next (label, message) pairs: from the corpus if there is one, else generated."""
        return list(itertools.islice(self._mail, count))

    def account(self, *, lessons=100, inbox=0):
        """An agent yet to run, on `lessons` generated messages of each class and `inbox` more ham."""
        user = self.enter_context(User(self.server))
        if inbox:
            old = (self.generator.ham() for _ in range(inbox))
            self.server.fill_inbox(user.name, old, received_at=time.time() - 60 * DAY)
            user.imap.select_folder("INBOX", readonly=True)  # Dovecot builds its index
        for _ in range(lessons):
            self.file(user, [(Label.HAM, self.generator.ham()), (Label.SPAM, self.generator.spam())])
        agent = self.enter_context(Agent(user, self.enter_context(scratch_directory(on_disk=True))))
        agent.program = self.program
        agent.configure(port=self.server.tls_port, security="tls", ca_file=self.server.ca_file)
        return agent

    def file(self, user, mail):
        """As in a mailbox that has been sorted by hand."""
        for label, raw in mail:
            user.deliver(raw, "Junk" if label == Label.SPAM else "INBOX", flags=[SEEN], age=30 * DAY)

    def seconds_to_spam(self, user, raw=None):
        """From the delivery of one spam until it is moved. An account with few lessons may be unsure."""

        def moved():
            return count(user, "Junk") + count(user, "Unsure")

        before = moved()
        user.deliver(raw or self.generator.message("lottery"))
        start = time.perf_counter()
        wait_for(lambda: moved() > before, seconds=120, poll=0.01)
        return time.perf_counter() - start

    def _endless_mail(self):
        for lap in itertools.count():
            if self.corpus:
                relay = b"Received: by relay%d.example.org\n" % lap if lap else b""
                yield from ((label, relay + re.sub(rb"\AFrom .*\n", b"", raw)) for label, raw in self.corpus)
            else:
                yield Label.HAM, self.generator.ham()
                yield Label.SPAM, self.generator.spam()


def count(user, folder):
    return user.imap.folder_status(folder, ["MESSAGES"])[b"MESSAGES"]


def through_proxy(agent):
    agent.configure(port=agent.proxy.port, security="none", ca_file=None)


def timed(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


class Reading(NamedTuple):
    megabytes: float  # resident, in millions of bytes
    peak_megabytes: float
    threads: int
    descriptors: int
    processor_seconds: float


def reading(service):
    """Linux only."""
    process = Path(f"/proc/{service.process.pid}")
    status = dict(re.findall(r"(\w+):\s+(\d+)", (process / "status").read_text()))
    user_ticks, system_ticks = (process / "stat").read_text().rpartition(")")[2].split()[11:13]
    return Reading(
        int(status["VmRSS"]) * 1024 / 1e6,
        int(status["VmHWM"]) * 1024 / 1e6,
        int(status["Threads"]),
        len(list((process / "fd").iterdir())),
        (int(user_ticks) + int(system_ticks)) / os.sysconf("SC_CLK_TCK"),
    )


def wait_until_quiet(service):
    """Until it spends under 5% of a core for two seconds."""

    def quiet():
        before = reading(service).processor_seconds
        time.sleep(2)
        return reading(service).processor_seconds - before < 0.1

    wait_for(quiet, seconds=900)
