"""What the lessons say of each sender, and the inferred lessons that the user's word overrules."""

import math
from collections import defaultdict
from collections.abc import Iterable
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from hamkeep.api import Document, Hashes, Label, State
from hamkeep.training.reading import Case

_ROUTE_BYTES = 128
_ROW = np.dtype(
    [
        ("sender", "<u8"),
        ("number", "<i8"),
        ("at", "<f8"),
        ("says", "u1"),
        ("route", f"V{_ROUTE_BYTES}"),
        ("strong", "u1"),
        ("inferred", "u1"),
    ]
)
_HAM, _SPAM = 1, 2  # bits, for sets of labels
_BITS = {Label.HAM: _HAM, Label.SPAM: _SPAM}
_LABELS = {bit: label for label, bit in _BITS.items()}
# Shares in common. Most pairs of one sender's messages have more of their route, and most forgeries less.
_SAME_ROUTE = 0.36
_ALIKE_HEADERS, _ALIKE_WORDS = 0.5, 0.2


class _Record(NamedTuple):
    # Of the latest explicit lesson:
    number: int = -1
    at: float = math.nan
    says: int = 0  # its label; both, and so no word, if one command or pass gave both
    route: bytes = bytes(_ROUTE_BYTES)
    # The labels of all lessons:
    strong: int = 0
    inferred: int = 0


class Senders:
    """It goes by the lessons' numbers, so the order in which they are noted makes no difference."""

    def __init__(self) -> None:
        self._records: dict[int, _Record] = {}

    def label_of(self, document: Document) -> Label | None:
        """The user's latest word on its sender. Without one, ham if they have only ever kept its mail."""
        record = self._records.get(_sender_of(document))
        if record is None or _failed_dmarc(document):
            return None
        # If it also sends good mail, what the user called spam may have been a forgery.
        in_two_minds = record.says == _SPAM and (record.strong | record.inferred) & _HAM
        if in_two_minds and not _same_route(record.route, _route_of(document)):
            return None
        return Label.HAM if (record.says, record.inferred) == (0, _HAM) else _LABELS.get(record.says)

    def note(self, case: Case) -> bool:
        """Returns whether this may change which inferred lessons are overruled."""
        lesson, document = case
        sender, bit = _sender_of(document), _BITS[lesson.label]
        if not sender or (bit == _SPAM and _failed_dmarc(document)):
            return False  # a forgery says nothing of the address's owner
        old = self._records.get(sender, _Record())
        if lesson.source.inferred:
            self._records[sender] = old._replace(inferred=old.inferred | bit)
            return _LABELS.get(old.says) not in (None, lesson.label)
        new = old._replace(strong=old.strong | bit, says=old.says | bit * (lesson.at == old.at))
        if lesson.number > old.number:
            says = new.says if lesson.at == old.at else bit
            new = new._replace(number=lesson.number, at=lesson.at, says=says, route=_route_of(document))
        self._records[sender] = new
        return bool(old.inferred) and (old.inferred | old.says) != bit

    def word_on(self, document: Document) -> Label | None:
        """The user's latest word on the address, whoever may have used it."""
        return _LABELS.get(self._records.get(_sender_of(document), _Record()).says)

    def export_state(self) -> State:
        return {"senders": np.array([(sender, *record) for sender, record in self._records.items()], _ROW)}

    def load_state(self, state: State) -> None:
        self._records = {sender: _Record(*record) for sender, *record in state["senders"].tolist()}


class Corrections:
    """The explicit lessons, against which inferred lessons from the same senders are held."""

    def __init__(self, strong: Iterable[Case]) -> None:
        self._senders = Senders()
        self._spam: dict[int, list[tuple[Hashes, Hashes]]] = defaultdict(list)
        for case in strong:
            self._senders.note(case)
            lesson, document = case
            if lesson.label == Label.SPAM and not _failed_dmarc(document):
                tokens = document.header_words.distinct, document.words.distinct
                self._spam[_sender_of(document)].append(tokens)

    def overrule(self, case: Case) -> bool:
        """One address may send both adverts and receipts, so spam speaks only for mail like it."""
        lesson, document = case
        if not lesson.source.inferred or self._senders.word_on(document) in (None, lesson.label):
            return False
        if lesson.label == Label.SPAM:
            return not _failed_dmarc(document)
        return any(
            _overlap(headers, document.header_words.distinct) >= _ALIKE_HEADERS
            and _overlap(words, document.words.distinct) >= _ALIKE_WORDS
            for headers, words in self._spam[_sender_of(document)]
        )


def _sender_of(document: Document) -> int:
    """0 if there is none."""
    address = document.sender.encode(errors="replace")
    return int.from_bytes(blake2b(address, digest_size=8).digest()) if address else 0


def _failed_dmarc(document: Document) -> bool:
    return document.origin.authentication.dmarc == "fail"


def _route_of(document: Document) -> bytes:
    """A bit for each word of the header, which tells of the software and the relays that carried it."""
    bits = np.zeros(8 * _ROUTE_BYTES, np.bool_)
    bits[document.header_words.hashes % len(bits)] = True
    return np.packbits(bits).tobytes()


def _same_route(one: bytes, other: bytes) -> bool:
    ours, theirs = int.from_bytes(one), int.from_bytes(other)
    return (ours & theirs).bit_count() >= _SAME_ROUTE * (ours | theirs).bit_count()


def _overlap(ours: Hashes, theirs: Hashes) -> float:
    shared = len(np.intersect1d(ours, theirs, assume_unique=True))
    return shared / max(1, len(ours) + len(theirs) - shared)
