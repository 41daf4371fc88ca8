"""Documents to try a plugin on."""

from datetime import UTC, datetime, timedelta
from itertools import cycle, islice

from hamkeep.api import Document, Label
from hamkeep.demo.generated_mail import TOPICS, MailGenerator
from hamkeep.mail.document import ParsedMessage
from hamkeep.mail.extract import read_message
from hamkeep.training.filing_model import INBOX

Lessons = list[tuple[Document, Label]]
FilingLessons = list[tuple[Document, str]]
_START = datetime(2026, 1, 1, tzinfo=UTC)

_ODD_MAIL = (
    b"",
    b"Subject: only a header\r\n",
    b"\r\nonly a body",
    b"From: a@\r\nSubject: =?utf-8?q?=FF?=\r\n\r\n\x00\xff\xfe\x1b[2J",
    "Subject: 今すぐ\r\nContent-Type: text/plain; charset=utf-8\r\n\r\n無料 бесплатно مجاني 🎁".encode(),
    b"Content-Type: application/pdf; name=a.pdf\r\nContent-Transfer-Encoding: base64\r\n\r\nJVBERg==",
    b"Content-Type: text/html\r\n\r\n<a href='http://['></a><a href=''>.</a><img src=x>",
    b"Subject: long\r\n\r\n" + b"FREE " * 20_000,
    b"Subject: varied\r\n\r\n" + b" ".join(b"w%x" % number for number in range(10_000)),
)


def make_document(message: str | bytes) -> Document:
    """A message (headers, a blank line, a body) as hamkeep would hand it to a plugin."""
    return ParsedMessage(read_message(message.encode() if isinstance(message, str) else message))


def generated_lessons(count: int, seed: int) -> Lessons:
    """Ham and spam by turns."""
    mail = MailGenerator(seed)
    lessons = []
    for number in range(count):
        write, label = (mail.spam, Label.SPAM) if number % 2 else (mail.ham, Label.HAM)
        lessons.append((make_document(write(_START + timedelta(hours=number))), label))
    return lessons


def generated_filing_lessons(count: int, seed: int) -> FilingLessons:
    """Good mail on each topic by turns. The first topic stays in the inbox, and each other has a folder."""
    mail = MailGenerator(seed)
    topics = [name for name, topic in TOPICS.items() if topic.label == Label.HAM]
    return [
        (
            make_document(mail.message(topic, _START + timedelta(hours=number))),
            INBOX if topic == topics[0] else topic,
        )
        for number, topic in enumerate(islice(cycle(topics), count))
    ]


def odd_documents() -> list[Document]:
    return [make_document(raw) for raw in _ODD_MAIL]
