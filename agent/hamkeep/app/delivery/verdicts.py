"""The verdict on a message at delivery, with no more than the mail server may know."""

import math
import re
from typing import NamedTuple

from hamkeep.app.delivery.open_accounts import OpenAccounts
from hamkeep.config import Account, Config
from hamkeep.filter.arrival import receive_all
from hamkeep.filter.decision import Decision
from hamkeep.mail.document import parse_all
from hamkeep.mail.envelope import as_delivered
from hamkeep.mail.extract import read_message
from hamkeep.mail.raw_message import RawMessage
from hamkeep.mail.verdict_fields import sign
from hamkeep.store.contacts import Contacts
from hamkeep.store.readers import HealthReader
from hamkeep.store.sqlite_file import has_database
from hamkeep.terms import Verdict

SPAM_POINTS = 5
_POINTS = {Verdict.HAM: (-5, 1), Verdict.UNSURE: (2, 4), Verdict.SPAM: (SPAM_POINTS, 10)}
_DETAIL = re.compile(r"\+[^@]*")  # RFC 5233: ann+shop@example.org is ann's
_SAMPLE = b"From: a@example.org\nContent-Type: text/html\n\n<a style='color:red' href='http://example.org'>a"


class Answer(NamedTuple):
    """It holds no reason and no clue: those tell whom the user knows, and what they have been sent."""

    verdict: Verdict
    folder: str | None  # where it belongs, if that is known and is not the inbox
    points: int
    signature: str


def recipient(config: Config, user: str) -> Account | None:
    """Return the one account with this name or address."""
    found = config.matching(user) or config.matching(_DETAIL.sub("", user, 1))
    return found[0] if len(found) == 1 else None


def answer_for(account: Account, accounts: OpenAccounts, raw: bytes) -> Answer | None:
    """Return None while the account is still learning."""
    if not has_database(account.directory):
        return None
    with accounts.using(account) as opened:
        if not (spam_filter := opened.filter()):
            return None
        message = RawMessage(as_delivered(raw))
        (parsed,) = receive_all(account, Contacts(opened.database), [message])
        decision = spam_filter.decide(parsed)
        verdict, folder = decision.verdict, decision.folder
        if verdict != Verdict.HAM:
            health = HealthReader(opened.database).read()
            folder = health.spam_folder if verdict == Verdict.SPAM else health.unsure_folder
        return Answer(verdict, folder, points(decision), sign(verdict, folder, message, opened.key))


def points(decision: Decision) -> int:
    """Return the score on SpamAssassin's scale: a point for each unit of log-odds, and 5 at the spam cutoff.

    They are whole and within the verdict's range, so they do not show whether a rule has decided.
    """
    lowest, highest = _POINTS[decision.verdict]
    above_cutoff = decision.score.log_odds - decision.score.spam_cutoff if decision.score else 0.0
    return math.floor(max(lowest, min(SPAM_POINTS + above_cutoff, highest)))


def load_libraries() -> None:
    """Parse a message, so that the first real one need not wait for what is loaded on demand."""
    list(parse_all([read_message(_SAMPLE)]))
