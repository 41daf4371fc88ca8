"""CRM114's Markovian classifier: phrases from a sliding window of five tokens, through the chain rule."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeFloat

from hamkeep.api import Classifier, Clue, Document, Tokens, hookimpl
from hamkeep_plugins.counting import CountingClassifier, CountingOptions, Regime, strongest
from hamkeep_plugins.counts import Floats
from hamkeep_plugins.remembering import remembered
from hamkeep_plugins.table import Slots, distinct

Phrases = NDArray[np.uint32]
Shapes = tuple[int, ...]

SLOT_BITS = 21
MOST_TOKENS = 1000  # evidence adds up with length, so more lets long mail outrank clear mail

# A shape is four bits: bit d - 1 says that the phrase holds the token d places before its last.
WEIGHTS = {
    "osb": {0b0001: 24, 0b0010: 14, 0b0100: 7, 0b1000: 4},
    "sbph": {shape: 4 ** shape.bit_count() for shape in range(16)},
}

_SHAPE_MASK = np.uint32(0b1111)
_SHIFT = np.uint32(32 - SLOT_BITS)
# A phrase's hash is the sum of its tokens' hashes, each times an odd number for its place in the window.
# Their low four bits are cleared and then mark the place, so that the sum ends in the phrase's shape.
_FACTORS = np.array([[1], [0x9E3779B1], [0x85EBCA77], [0xC2B2AE3D], [0x27D4EB2F]], np.uint32)
_MARKS = np.array([[0], [1], [2], [4], [8]], np.uint32)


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
        tokens = document.tokens
        runs = _runs(tokens, self._shapes)
        phrases = self._phrases(document)
        evidence = self._evidence(phrases)
        return [
            Clue(self._spell(tokens, runs, phrases[place]), float(evidence[place]))
            for place in strongest(evidence, limit)
        ]

    def _slots(self, document: Document) -> Slots:
        return _slots_of(self._phrases(document))

    def _log_odds(self, document: Document) -> float:
        return float(self._evidence(self._phrases(document)).sum())

    def _evidence(self, phrases: Phrases) -> Floats:
        """The log-odds of each phrase's local probability, 0.5 + (h - (T - h)) / (16 (T + 1))."""
        ham, spam = self._counts.look_up(_slots_of(phrases))
        weights = self._weights.take(phrases & _SHAPE_MASK)
        lean = weights * (spam - ham)
        even = 8 * (weights * (spam + ham) + 1)
        return np.log((even + lean) / (even - lean))

    def _spell(self, tokens: Tokens, runs: list[Phrases], phrase: np.uint32) -> str:
        """As in `cheap _ _ now`, where each blank is any one token."""
        start = next(int(found[0]) for run in runs if len(found := np.flatnonzero(run == phrase)))
        held = (*_distances(int(phrase & _SHAPE_MASK)), 0)
        reach = held[0]
        return " ".join(
            tokens.spell(start + step) if reach - step in held else "_" for step in range(reach + 1)
        )


@cache
def _distances(shape: int) -> tuple[int, ...]:
    """Farthest first."""
    return tuple(distance for distance in (4, 3, 2, 1) if shape >> (distance - 1) & 1)


def _runs(tokens: Tokens, shapes: Shapes) -> list[Phrases]:
    """For each shape, the phrase that starts at each position."""
    placed = (tokens.hashes[:MOST_TOKENS].astype(np.uint32) & ~_SHAPE_MASK) * _FACTORS + _MARKS
    runs = []
    for distances in map(_distances, shapes):
        reach = distances[0] if distances else 0
        run = placed[0, reach:]
        for distance in distances:
            run = run + placed[distance, reach - distance :][: len(run)]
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
