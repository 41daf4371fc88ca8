"""CRM114's Markovian classifier: phrases from a sliding window of five tokens, through the chain rule."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeFloat

from hamkeep.api import Classifier, Clue, Document, Tokens, hookimpl
from hamkeep_plugins.arrays import distinct, segment_sums, strongest
from hamkeep_plugins.counting import CountingClassifier, CountingOptions, Regime
from hamkeep_plugins.counts import Floats
from hamkeep_plugins.remembering import remembered
from hamkeep_plugins.table import Slots

Phrases = NDArray[np.uint32]
Shapes = tuple[int, ...]

SLOT_BITS = 21
MOST_TOKENS = 1000  # evidence adds up with length, so more lets long mail outrank clear mail

# A shape is four bits: bit d - 1 says that the phrase holds the token d places before its last.
WEIGHTS = {
    "osb": {0b0001: 24, 0b0010: 14, 0b0100: 7, 0b1000: 4},
    "sbph": {shape: 4 ** shape.bit_count() for shape in range(16)},
}

# NumPy takes these arrays of no dimension faster than it takes numbers.
_SHAPE_MASK, _TOKEN_MASK = np.array(0b1111, np.uint32), np.array(0xFFFFFFF0, np.uint32)
_SHIFT = np.array(32 - SLOT_BITS, np.uint32)
# A phrase's hash is the sum of its tokens' hashes, each times an odd number for its distance from the last.
# Their low four bits are cleared, so that the sum can be marked with the phrase's shape.
_FACTORS = [np.array(factor, np.uint32) for factor in (0x9E3779B1, 0x85EBCA77, 0xC2B2AE3D, 0x27D4EB2F)]
_MARKS = [np.array(shape, np.uint32) for shape in range(16)]


class MarkovOptions(CountingOptions):
    features: Literal["osb", "sbph"] = "osb"
    # The formula takes no account of how much of each class was learned, so learning everything favours
    # the commoner class and multiplies the error tenfold. The margins are CRM114's pR of 10.
    training: Regime = "error"
    ham_margin: NonNegativeFloat = 23.0
    spam_margin: NonNegativeFloat = 23.0


class Markov(CountingClassifier):
    options_type = MarkovOptions

    def __init__(self, options: MarkovOptions) -> None:
        super().__init__(options, SLOT_BITS)
        weights = WEIGHTS[options.features]
        self._weights = np.array([weights.get(shape, 0) for shape in range(16)], np.float64)
        self._shapes = tuple(weights)
        self._phrases = _phrase_reader(self._shapes)

    def clues(self, document: Document, limit: int) -> Sequence[Clue]:
        if not self._ready:
            return []
        tokens, phrases = document.tokens, self._phrases(document)
        evidence = self._evidence(phrases)
        places = strongest(evidence, limit)
        runs = dict(zip(self._shapes, _runs(tokens, self._shapes), strict=True))
        spellings = [_spell(tokens, runs, phrase) for phrase in phrases[places].tolist()]
        return list(map(Clue, spellings, evidence[places].tolist()))

    def _slots(self, document: Document) -> Slots:
        return _slots_of(self._phrases(document))

    def _log_odds(self, documents: Sequence[Document]) -> list[float]:
        batch = list(map(self._phrases, documents))
        return segment_sums(self._evidence(np.concatenate(batch)), list(map(len, batch)))

    def _evidence(self, phrases: Phrases) -> Floats:
        """Return the log-odds of each phrase's local probability, 0.5 + (h - (T - h)) / (16 (T + 1))."""
        ham, spam = self._counts.look_up(_slots_of(phrases))
        weights = self._weights.take((phrases & _SHAPE_MASK).astype(np.intp))
        # In place, since a batch's arrays would otherwise overflow the processor's cache.
        even = spam + ham
        even *= weights
        even += 1
        even *= 8
        lean = np.subtract(spam, ham, out=spam)
        lean *= weights
        odds = np.add(even, lean, out=ham)
        even -= lean
        odds /= even
        return np.log(odds, out=odds)


def _spell(tokens: Tokens, runs: Mapping[int, Phrases], phrase: int) -> str:
    """Return the phrase as in `cheap _ _ now`, where each blank is any one token."""
    shape = phrase & 0b1111
    start = int((runs[shape] == phrase).argmax())
    held = (*_distances(shape), 0)
    reach = held[0]
    return " ".join(
        [tokens.spell(start + step) if reach - step in held else "_" for step in range(reach + 1)]
    )


@cache
def _distances(shape: int) -> tuple[int, ...]:
    """Farthest first."""
    return tuple(distance for distance in (4, 3, 2, 1) if shape >> (distance - 1) & 1)


def _runs(tokens: Tokens, shapes: Shapes) -> list[Phrases]:
    """For each shape, the phrase that starts at each position."""
    hashes = tokens.hashes[:MOST_TOKENS].astype(np.uint32)
    hashes &= _TOKEN_MASK
    placed = [hashes, *[hashes * factor for factor in _FACTORS]]
    runs = []
    for shape in shapes:
        distances = _distances(shape)
        reach = distances[0] if distances else 0
        run = hashes[reach:] | _MARKS[shape]
        for distance in distances:
            start = reach - distance
            run += placed[distance][start : start + len(run)]
        runs.append(run)
    return runs


@cache
def _phrase_reader(shapes: Shapes) -> Callable[[Document], Phrases]:
    """It gives each of a message's phrases once."""
    return remembered(lambda document: distinct(np.concatenate(_runs(document.tokens, shapes))))


def _slots_of(phrases: Phrases) -> Slots:
    return (phrases >> _SHIFT).astype(np.intp)


@hookimpl
def hamkeep_classifiers() -> Mapping[str, type[Classifier]]:
    return {"markov": Markov}
