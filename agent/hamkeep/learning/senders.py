"""The user's latest word on each sender, and the weak lessons that it overrules."""

import math
from collections import defaultdict
from collections.abc import Iterable
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from hamkeep.api import Document, Hashes, Label, State
from hamkeep.learning.reading import Case
from hamkeep.mail.tokens import whole_tokens

_ROW = np.dtype([("sender", "<u8"), ("number", "<i8"), ("at", "<f8"), ("says", "u1"), ("weak", "u1")])
_BITS = {Label.HAM: 1, Label.SPAM: 2}  # for sets of labels
_LABELS = {bit: label for label, bit in _BITS.items()}
(_FORGED,) = whole_tokens(["auth:dmarc=fail"]).hashes
# The shares of their header words, and of their words, that two messages of one kind have in common.
_ALIKE_HEADERS, _ALIKE_WORDS = 0.5, 0.2


class _Record(NamedTuple):
    number: int = -1  # of the latest strong lesson
    at: float = math.nan
    says: int = 0  # the strong labels of that time: both, and so no word, if one command or pass gave both
    weak: int = 0  # the labels of the weak lessons


class Senders:
    """It goes by the lessons' numbers, so the order in which they are noted makes no difference."""

    def __init__(self) -> None:
        self._records: dict[int, _Record] = {}

    def word_on(self, document: Document) -> Label | None:
        return _LABELS.get(self._records.get(_sender_of(document), _Record()).says)

    def note(self, case: Case) -> bool:
        """Returns whether this may change which weak lessons are overruled."""
        lesson, bit = case.lesson, _BITS[case.lesson.label]
        if not (sender := _sender_of(case.document)):
            return False
        old = self._records.get(sender, _Record())
        if lesson.source.weak:
            self._records[sender] = old._replace(weak=old.weak | bit)
            return _LABELS.get(old.says) not in (None, lesson.label)
        if lesson.at == old.at:
            self._records[sender] = old._replace(number=max(lesson.number, old.number), says=old.says | bit)
        elif lesson.number > old.number:
            self._records[sender] = _Record(lesson.number, lesson.at, bit, old.weak)
        return bool(old.weak) and (old.weak | old.says) != bit

    def export_state(self) -> State:
        return {"senders": np.array([(sender, *record) for sender, record in self._records.items()], _ROW)}

    def load_state(self, state: State) -> None:
        self._records = {sender: _Record(*record) for sender, *record in state["senders"].tolist()}


class Corrections:
    """The strong lessons, against which weak lessons from the same senders are held."""

    def __init__(self, strong: Iterable[Case]) -> None:
        self._senders = Senders()
        self._spam: dict[int, list[tuple[Hashes, Hashes]]] = defaultdict(list)
        for case in strong:
            self._senders.note(case)
            lesson, document = case
            if lesson.label == Label.SPAM:
                self._spam[_sender_of(document)].append(
                    (document.header_words.distinct, document.words.distinct)
                )

    def overrule(self, case: Case) -> bool:
        """An address can be forged, or send both adverts and receipts: spam speaks only for mail like it."""
        lesson, document = case
        if not lesson.source.weak or self._senders.word_on(document) in (None, lesson.label):
            return False
        return lesson.label == Label.SPAM or any(
            _overlap(headers, document.header_words.distinct) >= _ALIKE_HEADERS
            and _overlap(words, document.words.distinct) >= _ALIKE_WORDS
            for headers, words in self._spam[_sender_of(document)]
        )


def _sender_of(document: Document) -> int:
    """0 if there is none, or if the message failed DMARC: a forgery says nothing of the address's owner."""
    if not document.sender or _FORGED in document.traits.hashes:
        return 0
    return int.from_bytes(blake2b(document.sender.encode(errors="replace"), digest_size=8).digest())


def _overlap(ours: Hashes, theirs: Hashes) -> float:
    shared = len(np.intersect1d(ours, theirs, assume_unique=True))
    return shared / max(1, len(ours) + len(theirs) - shared)
