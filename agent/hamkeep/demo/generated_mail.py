"""Made-up mail, the same for the same seed. Every domain and network address in it is a reserved one."""

import random
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import format_datetime, parseaddr
from html import escape
from importlib.resources import files
from string import Template
from textwrap import fill

import tomli

from hamkeep.api import Label

RECIPIENT = "sam@example.org"
_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")
_NAMES = ("Alex", "Maya", "Jonas", "Fatima", "Leo", "Ingrid", "Ravi", "Chloe")
_FAREWELLS = ("Thanks,", "Best wishes,", "Regards,", "Speak soon,")


@dataclass(frozen=True)
class Topic:
    label: str
    senders: Sequence[str]
    subjects: Sequence[str]
    sentences: Sequence[str]
    headers: Mapping[str, str] = field(default_factory=dict)
    html: bool = False
    unfamiliar: bool = False


TOPICS = {
    name: Topic(**table)
    for name, table in tomli.loads(files(__package__).joinpath("topics.toml").read_text("utf-8")).items()
}


class MailGenerator:
    """Messages as a server holds them: with CRLF line ends, and a Received and Message-ID of their own."""

    def __init__(self, seed: int = 0, recipient: str = RECIPIENT) -> None:
        self._random = random.Random(seed)
        self._recipient = recipient

    def ham(self, date: datetime | None = None) -> bytes:
        return self.message(self._familiar_topic(Label.HAM), date)

    def spam(self, date: datetime | None = None) -> bytes:
        return self.message(self._familiar_topic(Label.SPAM), date)

    def message(
        self, topic: str, date: datetime | None = None, headers: Mapping[str, str] | None = None
    ) -> bytes:
        """A message on one of `TOPICS`, dated now by default. `headers` replace or add to its own."""
        chosen = TOPICS[topic]
        sender = self._compose(self._random.choice(chosen.senders))
        name, address = parseaddr(sender)
        domain = address.partition("@")[2]
        when = format_datetime(date or datetime.now(UTC))
        fields = {
            "Return-Path": f"<{address}>",
            "Received": self._received(chosen, domain, when),
            "Message-ID": f"<{self._random.getrandbits(80):020x}@{domain}>",
            "Date": when,
            "From": sender,
            "To": self._recipient,
            "Subject": self._compose(self._random.choice(chosen.subjects)),
            **chosen.headers,
            "MIME-Version": "1.0",
            "Content-Type": f"text/{'html' if chosen.html else 'plain'}; charset=utf-8",
            **(headers or {}),
        }
        head = "".join(f"{key}: {value}\n" for key, value in fields.items())
        return f"{head}\n{self._body(chosen, name, domain)}\n".replace("\n", "\r\n").encode()

    def _familiar_topic(self, label: Label) -> str:
        return self._random.choice(
            [name for name, topic in TOPICS.items() if topic.label == label and not topic.unfamiliar]
        )

    def _received(self, topic: Topic, domain: str, when: str) -> str:
        # A regular sender keeps its server; most spam comes from somewhere new each time.
        roaming = topic.label == Label.SPAM and not topic.unfamiliar
        host = self._random.randrange(1, 255) if roaming else sum(domain.encode()) % 254 + 1
        return (
            f"from mail.{domain} (mail.{domain} [198.51.100.{host}])\n"
            f"\tby mx.example.org with ESMTPS id {self._random.getrandbits(48):012X}\n"
            f"\tfor <{self._recipient}>; {when}"
        )

    def _body(self, topic: Topic, name: str, domain: str) -> str:
        sentences = self._random.sample(topic.sentences, self._random.randint(4, 5))
        paragraphs = [self._compose(" ".join(part), domain) for part in (sentences[:2], sentences[2:])]
        if topic.html:
            markup = "\n".join(
                f"<p>{fill(escape(paragraph), break_on_hyphens=False)}</p>" for paragraph in paragraphs
            )
            linked = re.sub(r"https://[\w./-]+", r'<a href="\g<0>">\g<0></a>', markup)
            return f"<html><body>\n{linked}\n<p>{escape(name)}</p>\n</body></html>"
        greeting = f"{self._random.choice(('Hi', 'Hello', 'Dear'))} Sam,"
        return "\n\n".join([greeting, *map(fill, paragraphs), f"{self._random.choice(_FAREWELLS)}\n{name}"])

    def _compose(self, pattern: str, domain: str = "") -> str:
        chosen = re.sub(r"\{([^{}]*)\}", lambda choices: self._random.choice(choices[1].split("|")), pattern)
        return Template(chosen).substitute(
            day=self._random.choice(_DAYS),
            name=self._random.choice(_NAMES),
            number=self._random.randrange(1000, 10000),
            price=f"${self._random.randrange(5, 200)}.{self._random.choice(('00', '50', '99'))}",
            link=f"https://www.{domain}/{self._random.getrandbits(24):06x}",
        )
