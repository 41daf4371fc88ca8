"""The mail that the demo plays: generated, or from a corpus."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from hamkeep.api import Label
from hamkeep.demo.generated_mail import TOPICS, MailGenerator
from hamkeep.demo.mail_client import UNSURE
from hamkeep.demo.playback import Arrival, Letter
from hamkeep.errors import UsageError
from hamkeep.mail.document import ParsedMessage
from hamkeep.mail.extract import read_message
from hamkeep.mail.fingerprint import identify
from hamkeep.mail.raw_message import RawMessage
from hamkeep.mail.sources import index_entries
from hamkeep.training.readiness import MINIMUM_LESSONS

_OLD = 150
_NEW_TOPICS = ("work", "pharmacy", "family", "phishing", "receipts", "lottery", "outreach")
_BOOKSHOP = b"From: Corner Books"
_MOST_FROM_CORPUS = 1500
_MOST_NEW = 200


class Script(NamedTuple):
    old: list[Letter]  # in the mailbox before the first run
    new: list[Letter]
    later: list[Letter]  # from which one like the corrected message is taken
    to_file: Sequence[Letter] = ()  # dragged to a new folder
    after_filing: Sequence[Letter] = ()  # one like those, and one that is not


def generated_script(seed: int = 0) -> Script:
    """The spam folder starts empty, as most people's does."""
    mail = MailGenerator(seed)
    start = datetime.now(UTC) - timedelta(days=10, hours=_OLD)
    old = [Letter(Label.HAM, mail.ham(start + timedelta(hours=hours))) for hours in range(_OLD)]
    new, later = (
        [Letter(Label(TOPICS[name].label), mail.message(name)) for name in _NEW_TOPICS] for _ in "12"
    )
    receipts = iter(partial(mail.message, "receipts"), None)
    *to_file, another = islice((Letter(Label.HAM, raw) for raw in receipts if _BOOKSHOP in raw), 4)
    return Script(old, new, later, to_file, [another, Letter(Label.HAM, mail.message("family"))])


def corpus_script(path: Path) -> Script:
    entries = index_entries(path)
    # An even sample, so that a corpus which lists all its ham first gives both classes to each part.
    sample = entries[:: max(1, len(entries) // _MOST_FROM_CORPUS)]
    distinct = {}
    for label, file in sample:
        raw = file.read_bytes()
        raw = raw.partition(b"\n")[2] if raw.startswith(b"From ") else raw  # an mbox's separator
        if raw.strip():
            distinct[identify(RawMessage(raw)).key] = Letter(label, raw)
    by_class = [[letter for letter in distinct.values() if letter.label == label] for label in Label]
    if (fewest := min(map(len, by_class))) < 3 * MINIMUM_LESSONS:
        raise UsageError(
            f"{path}: the demo needs {3 * MINIMUM_LESSONS} different messages of each class, "
            f"and found only {fewest} of one"
        )
    old, new, later = (_mixed([letters[part::3] for letters in by_class]) for part in range(3))
    return Script(old, new[:_MOST_NEW], new[_MOST_NEW:] + later)


def choose_correction(arrivals: Sequence[Arrival], later: Sequence[Letter]) -> tuple[Arrival, Letter] | None:
    """The misplaced message that has the closest look-alike still to come, and that look-alike.

    One that is plainly wrong comes before one in Unsure.
    """
    candidates = [(letter, _tokens(letter)) for letter in later]
    pairs = [
        ((arrival.folder != UNSURE, len(ours & theirs) / (len(ours | theirs) or 1)), arrival, letter)
        for arrival in arrivals
        if not arrival.is_home
        for ours in [_tokens(arrival.letter)]
        for letter, theirs in candidates
        if letter.label == arrival.letter.label
    ]
    return max(pairs, key=lambda pair: pair[0])[1:] if pairs else None


def _tokens(letter: Letter) -> set[int]:
    return set(ParsedMessage(read_message(letter.raw)).words.distinct.tolist())


def _mixed(classes: list[list[Letter]]) -> list[Letter]:
    spread = [(place / len(letters), letter) for letters in classes for place, letter in enumerate(letters)]
    return [letter for _, letter in sorted(spread, key=lambda pair: pair[0])]
