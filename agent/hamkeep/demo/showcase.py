"""A mailbox with three weeks behind it and mail in every state, for the demo's page."""

import random
import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from hamkeep.api import Label
from hamkeep.app.lists import add_sender
from hamkeep.config import Account, Config, load_config
from hamkeep.config.settings import DAY
from hamkeep.demo.generated_mail import TOPICS, MailGenerator
from hamkeep.demo.mail_client import INBOX, JUNK, RECEIPTS, MailClient
from hamkeep.demo.server import HOST, USERNAME, Server, throwaway_server
from hamkeep.private_file import write_private_file
from hamkeep.sorting.sorter import Sorter
from hamkeep.terms import Progress, Verdict

_DAYS, _OLD_HAM, _OLD_SPAM = 21, 80, 40
_ALLOWED, _BLOCKED = "home.example.net", "deals.example.com"
_SURPRISES = {17: "nursery", 12: "outreach", 6: "outreach", 3: "nursery"}  # by how many days ago
_ONE_OFFS = ("invoice", "tickets", "parcel", "survey", "reunion")


@contextmanager
def showcase(progress: Progress) -> Iterator[Config]:
    """The configuration of a service that can take it from there."""
    with tempfile.TemporaryDirectory(prefix="hamkeep-demo-") as folder, throwaway_server() as server:
        config = _configure(Path(folder) / "config.toml", server)
        with MailClient(server) as client:
            _Past(config.accounts["demo"], client).play(progress)
        yield config


def _configure(file: Path, server: Server) -> Config:
    with socket.create_server((HOST, 0)) as probe:
        free_port = probe.getsockname()[1]
    settings = (
        f'state_dir = "state"\n[web]\nlisten = "{HOST}:{free_port}"\n'
        f'[accounts.demo]\nhost = "{HOST}"\nport = {server.port}\nsecurity = "none"\n'
        f'username = "{USERNAME}"\npassword = "{server.password}"\nfile_into = ["{RECEIPTS}"]\n'
        # Generated mail is so easy that cutoffs of its own would leave nothing in doubt.
        "[filter]\nham_cutoff = 0.1\nspam_cutoff = 0.97\n"
    )
    write_private_file(file, settings.encode())
    return load_config(file)


class _Past:
    """The real agent makes every decision. Only its clock is set back."""

    def __init__(self, account: Account, client: MailClient) -> None:
        self._account = account
        self._client = client
        self._mail = MailGenerator()
        self._chance = random.Random(0)
        self._now = time.time() - (_DAYS + 1) * DAY

    def play(self, progress: Progress) -> None:
        today = time.time()
        with Sorter(self._account, clock=lambda: self._now) as sorter:
            self._fill()
            sorter.run_pass(progress=progress)
            for days_ago in progress(range(_DAYS, 0, -1), "Playing three weeks of mail", _DAYS):
                self._now = today - days_ago * DAY
                self._ordinary_day()
                if topic := _SURPRISES.get(days_ago):
                    self._correction(sorter, topic)
                sorter.run_pass()
            self._now = time.time()
            add_sender(self._account, _ALLOWED, Verdict.HAM)
            add_sender(self._account, _BLOCKED, Verdict.SPAM)
            self._today()
            self._now = time.time()
            sorter.run_pass()

    @property
    def _date(self) -> datetime:
        return datetime.fromtimestamp(self._now, UTC)

    def _fill(self) -> None:
        """With two spams among the good mail, which a later correction makes suspect."""
        old = [(self._mail.ham, INBOX)] * _OLD_HAM + [(self._mail.spam, JUNK)] * _OLD_SPAM
        old += [(partial(self._mail.message, "outreach"), INBOX)] * 2
        self._chance.shuffle(old)
        self._client.create(RECEIPTS)
        for position, (write, folder) in enumerate(old):
            date = datetime.fromtimestamp(self._now - 10 * DAY - 3600 * position, UTC)
            raw = write(date)
            filed = folder == INBOX and any(sender.encode() in raw for sender in TOPICS["receipts"].senders)
            self._client.deliver(raw, date, RECEIPTS if filed else folder, read=folder == INBOX)

    def _ordinary_day(self) -> None:
        for write, most in ((self._mail.ham, 6), (self._mail.spam, 3)):
            for _ in range(self._chance.randint(most // 3, most)):
                self._client.deliver(write(self._date), self._date)

    def _correction(self, sorter: Sorter, topic: str) -> None:
        """Mail of a new kind arrives, and the user drags it home if it goes astray."""
        place = self._client.deliver(self._mail.message(topic, self._date), self._date)
        name = next(name for name, where in self._client.places().items() if where == place)
        sorter.run_pass()
        home = INBOX if TOPICS[topic].label == Label.HAM else JUNK
        if (place := self._client.places()[name]).folder != home:
            self._client.drag(place, home)

    def _today(self) -> None:
        date = self._date
        self._client.deliver(self._mail.message("family", date), date)
        blocked = {"From": f"Daily Deals <offers@{_BLOCKED}>"}
        self._client.deliver(self._mail.message("crypto", date, blocked), date)
        for topic in ("receipts", "choir"):  # as if the provider had junked them
            self._client.deliver(self._mail.message(topic, date), date, JUNK)
        for topic in _ONE_OFFS:
            self._client.deliver(self._mail.message(topic, date), date)
