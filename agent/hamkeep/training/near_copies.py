"""Telling when a lesson says what many have said already, so that a flood of them counts as a few."""

import zlib
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hamkeep.api import Document, Label, State
from hamkeep.training.readiness import MINIMUM_LESSONS

_SLOT_BITS = 18
_PHRASE = 4  # words. Unrelated messages share hardly any phrase of this length
_SAMPLED = 16  # the phrases with the lowest hashes, which near-copies largely agree on
_WORDS_READ = 300
_ENOUGH = MINIMUM_LESSONS  # near-copies
_MIXER = np.array(0x9E3779B97F4A7C15, np.uint64)


class NearCopies:
    """Counts how many lessons have had each sampled phrase."""

    def __init__(self, counts: NDArray[np.uint8] | None = None) -> None:
        self._counts = np.zeros(1 << _SLOT_BITS, np.uint8) if counts is None else counts

    def admit(self, document: Document, label: Label) -> bool:
        """Count the lesson and return True, unless enough like it have been admitted."""
        # Each writer of good mail must become known, so theirs is compared only with their own.
        group = zlib.crc32(document.origin.writer.encode(errors="replace")) if label == Label.HAM else 1
        slots = (_sampled_phrases(document) ^ np.uint64(group)) & np.uint64((1 << _SLOT_BITS) - 1)
        counts = self._counts[slots]
        if 2 * np.count_nonzero(counts >= _ENOUGH) > len(counts):
            return False
        self._counts[slots] = np.minimum(counts + 1, _ENOUGH)
        return True

    def export_state(self) -> State:
        return {"near_copies": self._counts}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state["near_copies"])


def _sampled_phrases(document: Document) -> NDArray[np.uint64]:
    words = document.words.hashes[:_WORDS_READ]
    count = max(len(words) - _PHRASE + 1, 0)
    phrases = words[:count].copy()
    for offset in range(1, _PHRASE):
        phrases *= _MIXER
        phrases += words[offset : offset + count]
    phrases.sort()
    return phrases[:_SAMPLED]
