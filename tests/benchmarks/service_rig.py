"""What the service benchmarks share: accounts on a loopback Dovecot, mail, and figures."""

import itertools
import re
import subprocess
import time
from contextlib import ExitStack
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

    def __init__(self, program, older, corpus):
        super().__init__()
        self.program = program
        self.older = older  # another hamkeep to compare with, or None
        self.corpus = [(label, mail.raw) for label, mail in read_index(corpus)] if corpus else None
        self.generator = MailGenerator()
        self.server = self.enter_context(Dovecot(on_disk=True, extra="default_process_limit = 1200"))
        self._mail = self._endless_mail()

    def mail(self, count):
        """The next (label, message) pairs: from the corpus if there is one, else generated."""
        return list(itertools.islice(self._mail, count))

    def account(self, *, lessons=100, inbox=0, program=None):
        """An agent yet to run, on `lessons` generated messages of each class and `inbox` more ham."""
        user = self.enter_context(User(self.server))
        if inbox:
            old = (self.generator.ham() for _ in range(inbox))
            self.server.fill_inbox(user.name, old, received_at=time.time() - 60 * DAY)
            user.imap.select_folder("INBOX", readonly=True)  # Dovecot builds its index
        for _ in range(lessons):
            self.file(user, [(Label.HAM, self.generator.ham()), (Label.SPAM, self.generator.spam())])
        agent = self.enter_context(Agent(user, self.enter_context(scratch_directory(on_disk=True))))
        agent.program = program or self.program
        agent.configure(port=self.server.tls_port, security="tls", ca_file=self.server.ca_file)
        return agent

    def copy_mailbox(self, user, names):
        mail = self.server.directory / "mail"
        original = mail / user.name
        indexes = [path.relative_to(original) for path in original.rglob("dovecot*")]
        for name in names:
            subprocess.run(["cp", "--archive", "--link", original, mail / name], check=True)
            # Messages never change, but Dovecot's own files must not be shared.
            copy = ["cp", "--archive", "--parents", "--remove-destination", *indexes, mail / name]
            subprocess.run(copy, cwd=original, check=True)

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


def against_older(what, unit, ours, older, most):
    """A figure whose target is to be at most `most` times the older hamkeep's, if one was measured."""
    if older is None:
        return Figure(what, f"{ours:.1f} {unit}")
    value = f"{ours:.1f} {unit}, the older {older:.1f} {unit}: {ours / older:.2f}"
    return Figure(what, value, f"at most {most}", ours <= most * older)
