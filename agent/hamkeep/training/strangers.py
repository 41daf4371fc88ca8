"""Fictional good mail from people and firms that no mailbox knows, to see what a model makes of strangers."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from hamkeep.api import Document
from hamkeep.mail.document import parse_all
from hamkeep.mail.extract import read_message
from hamkeep.mail.sources import read_path

MAIL_FILE = Path(__file__).with_name("strangers.mbox")


@cache
def strangers() -> Sequence[Document]:
    return list(parse_all(read_message(mail.raw) for mail in read_path(str(MAIL_FILE))))
