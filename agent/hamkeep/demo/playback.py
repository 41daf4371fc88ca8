"""The real agent and a user on one throwaway mailbox. All that is reported is read back from the server."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from hamkeep.api import Label
from hamkeep.config import parse_config
from hamkeep.demo.mail_client import INBOX, JUNK, RECEIPTS, MailClient
from hamkeep.demo.server import HOST, USERNAME, throwaway_server
from hamkeep.errors import HamkeepError
from hamkeep.imap.credentials import Credential
from hamkeep.mail.document import ParsedMessage
from hamkeep.mail.extract import read_message
from hamkeep.mail.fingerprint import identify
from hamkeep.mail.raw_message import RawMessage
from hamkeep.sorting.sorter import Sorter
from hamkeep.store.records import Event
from hamkeep.terms import Progress, Source

HOME_OF = {Label.HAM: INBOX, Label.SPAM: JUNK}


class Letter(NamedTuple):
    label: Label  # which the agent is never told
    raw: bytes


class Arrival(NamedTuple):
    letter: Letter
    name: str
    subject: str
    folder: str
    score: float | None

    @property
    def is_home(self) -> bool:
        return self.folder == HOME_OF[self.letter.label]


class Playback:
    def __init__(self, client: MailClient, sorter: Sorter, port: int, progress: Progress) -> None:
        self.port = port
        self._client = client
        self._sorter = sorter
        self._progress = progress

    def first_run(self, old_mail: Sequence[Letter]) -> tuple[dict[Label, int], int]:
        """Fill the mailbox and let the agent meet it. Returns its lessons, and how many messages it moved."""
        start = datetime.now(UTC) - timedelta(days=10, hours=len(old_mail))
        for hours, (label, raw) in enumerate(self._progress(old_mail, "Filling the mailbox", len(old_mail))):
            self._client.deliver(raw, start + timedelta(hours=hours), HOME_OF[label], read=label == Label.HAM)
        before = self._client.places()
        self._sorter.run_pass(progress=self._progress)
        if not self._sorter.learner.readiness.can_sort:
            raise HamkeepError("there is too little distinct mail of one class for hamkeep to start sorting")
        return self._sorter.state.lessons.counts(), len(before.items() - self._client.places().items())

    def deliver(self, letters: Sequence[Letter]) -> list[Arrival]:
        delivered = [self._client.deliver(letter.raw, datetime.now(UTC)) for letter in letters]
        name_at = {place: name for name, place in self._client.places().items()}
        names = [name_at[place] for place in delivered]
        self._sorter.run_pass(progress=self._progress)
        places = self._client.places()
        return [
            Arrival(letter, name, read_message(letter.raw).subject, places[name].folder, self._score(letter))
            for letter, name in zip(letters, names, strict=True)
        ]

    def drag_home(self, arrival: Arrival) -> Label | None:
        """The user's correction. Returns what the agent learned from it."""
        self._client.drag(self._client.places()[arrival.name], HOME_OF[arrival.letter.label])
        self._sorter.run_pass()
        key = identify(RawMessage(arrival.letter.raw)).key
        lesson = self._sorter.state.lessons.active_for([key]).get(key)
        return lesson.label if lesson and lesson.source == Source.USER else None

    def start_folder(self, letters: Sequence[Letter]) -> int:
        """These arrive, and the user drags them to a new folder. Returns how many lessons that gave."""
        arrivals = self.deliver(letters)
        self._client.create(RECEIPTS)
        for arrival in arrivals:
            self._client.drag(self._client.places()[arrival.name], RECEIPTS)
        return sum(entry.event == Event.FILED for entry in self._sorter.run_pass().entries)

    def filing_reason(self, arrival: Arrival) -> str | None:
        entries = self._sorter.state.activity.about(identify(RawMessage(arrival.letter.raw)).key)
        return entries[0].filing_reason if entries else None

    def reasons(self, arrival: Arrival) -> list[str]:
        """The strongest of what speaks against its sender."""
        message = ParsedMessage(read_message(arrival.letter.raw))
        score = self._sorter.tools.filter().decide(message, explain=True).score
        opinions = score.opinions if score else []
        clues = [clue for opinion in opinions if opinion.name == "identity" for clue in opinion.clues]
        return [clue.text for clue in clues if clue.log_odds > 0][:3]

    def _score(self, letter: Letter) -> float | None:
        entries = self._sorter.state.activity.about(identify(RawMessage(letter.raw)).key)
        return entries[0].score if entries else None


@contextmanager
def start_playback(progress: Progress) -> Iterator[Playback]:
    with tempfile.TemporaryDirectory(prefix="hamkeep-demo-") as folder, throwaway_server() as server:
        settings = (
            f'state_dir = "state"\n[accounts.demo]\nhost = "{HOST}"\nport = {server.port}\n'
            f'security = "none"\nusername = "{USERNAME}"\nfile_into = ["{RECEIPTS}"]\n'
        )
        account = parse_config(settings, Path(folder) / "config.toml").accounts["demo"]
        with MailClient(server) as client, Sorter(account, Credential(server.password)) as sorter:
            yield Playback(client, sorter, server.port, progress)
