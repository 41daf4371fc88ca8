"""Online logistic regression on three views of a message: its tokens, and the 4-grams of header and body.

Each view is a model of its own, trained by AdaGrad on its own errors, so that a view which is enough for
today's mail does not stop the others from learning. Their log-odds add up. A feature's input is the size of
its spam/ham log count ratio, which quiets the features that both classes share.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from hamkeep.api import Classifier, Clue, Document, Label, Options, State, hookimpl
from hamkeep_plugins.logistic_views import SLOT_BITS, VIEW_STARTS, Features, distinct_features, fragments

Floats = NDArray[np.float32]

WEIGHT, SQUARED_STEPS, HAM, SPAM = range(4)
# A slot's four numbers lie together and move as one 16-byte item: one cache miss a feature.
_ROW = np.complex128
_SLOT_MASK = np.uint32((1 << SLOT_BITS) - 1)

_PSEUDO_COUNT = 0.3
_LEAST_INPUT = 0.5
_FIRST_STEP = 1e-5  # added to the squared steps, so that a tiny error moves an unseen feature little


class LogisticOptions(Options):
    rate: float = Field(default=0.7, gt=0, le=10)


class _Reading(NamedTuple):
    document: Document
    features: Features
    slots: NDArray[np.intp]
    rows: Floats
    inputs: Floats
    sizes: list[int]  # of the views that have features
    scales: Floats  # what brings each view's inputs to unit length
    log_odds: Floats


class Logistic(Classifier):
    options_type = LogisticOptions

    def __init__(self, options: LogisticOptions) -> None:
        self._rate = options.rate
        self._table = np.zeros(1 << SLOT_BITS, _ROW)
        self._messages = [0, 0]
        self._last: _Reading | None = None  # a lesson is scored just before it is learned

    def score(self, document: Document) -> float | None:
        reading = self._read(document)
        return sum(reading.log_odds.tolist()) if reading.sizes and all(self._messages) else None

    def clues(self, document: Document, limit: int) -> Sequence[Clue]:
        """All of them add up to the score. A feature's push is shared among the fragments that hold it."""
        if self.score(document) is None:
            return []
        reading = self._read(document)
        texts, held = zip(*fragments(document), strict=True)
        places = reading.features.searchsorted(np.concatenate(held))
        pushes = reading.rows[:, WEIGHT] * reading.inputs * reading.scales.repeat(reading.sizes)
        shares = pushes[places] / np.bincount(places)[places]
        owners = np.arange(len(held)).repeat([len(features) for features in held])
        totals: dict[str, float] = Counter()
        for text, push in zip(texts, np.bincount(owners, shares, len(texts)).tolist(), strict=True):
            totals[text] += push
        clues = [Clue(text, push) for text, push in totals.items() if push]
        return sorted(clues, key=lambda clue: -abs(clue.log_odds))[:limit]

    def learn(self, document: Document, label: Label) -> None:
        _, _, slots, rows, inputs, sizes, scales, log_odds = self._read(document)
        self._last = None
        spam = label == Label.SPAM
        errors = (0.5 if spam else -0.5) - 0.5 * np.tanh(log_odds / 2)
        steps = inputs * (errors * scales).repeat(sizes)
        squared = rows[:, SQUARED_STEPS] + steps * steps
        rows[:, SQUARED_STEPS] = squared
        rows[:, WEIGHT] += self._rate * steps / np.sqrt(squared + _FIRST_STEP)
        rows[:, SPAM if spam else HAM] += 1
        self._table.put(slots, rows.view(_ROW))
        self._messages[spam] += 1

    def export_state(self) -> State:
        return {"table": self._table.view(np.float32), "messages": np.array(self._messages)}

    def load_state(self, state: State) -> None:
        self._table = state["table"].view(_ROW)
        self._messages = state["messages"].tolist()
        self._last = None

    def _read(self, document: Document) -> _Reading:
        if self._last and self._last.document is document:
            return self._last
        features = distinct_features(document)
        slots = (features & _SLOT_MASK).astype(np.intp)
        rows = self._table.take(slots).view(np.float32).reshape(-1, 4)

        ham, spam = self._messages
        inputs = np.log((rows[:, SPAM] + _PSEUDO_COUNT) / (rows[:, HAM] + _PSEUDO_COUNT))
        inputs -= math.log((spam + 1) / (ham + 1))
        np.abs(inputs, out=inputs)
        inputs += _LEAST_INPUT

        edges = sorted({*features.searchsorted(VIEW_STARTS).tolist(), len(features)})
        starts = np.array(edges[:-1], np.intp)
        sizes = [end - start for start, end in pairwise(edges)]
        scales = np.add.reduceat(inputs * inputs, starts) ** -0.5
        log_odds = np.add.reduceat(inputs * rows[:, WEIGHT], starts) * scales
        self._last = _Reading(document, features, slots, rows, inputs, sizes, scales, log_odds)
        return self._last


@hookimpl
def hamkeep_classifiers() -> Mapping[str, type[Classifier]]:
    return {"logistic": Logistic}
