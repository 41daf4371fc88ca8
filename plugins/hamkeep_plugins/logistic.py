"""Online logistic regression on three views of a message: its tokens, and the 4-grams of header and body.

Each view is a model of its own, trained by AdaGrad on its own errors, so that a view which is enough for
today's mail does not stop the others from learning. Their log-odds add up. A feature's input is the size of
its spam/ham log count ratio, which quiets the features that both classes share.

Good text around a pitch would outweigh it, so a long message is also scored by its most spam-like stretch.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from operator import mul
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from hamkeep.api import Classifier, Clue, Document, Label, Options, State, hookimpl
from hamkeep_plugins.logistic_views import (
    SLOT_BITS,
    VIEW_STARTS,
    Features,
    Views,
    body_grams,
    fragments,
    stretch_views,
    whole_views,
)
from hamkeep_plugins.table import Table

Floats = NDArray[np.floating]

WEIGHT, SQUARED_STEPS, HAM, SPAM = range(4)
_SLOT_MASK = np.uint32((1 << SLOT_BITS) - 1)

# These were chosen on both public corpora, in several orders. None is sensitive to a factor of two.
_PSEUDO_COUNT = 0.3
_LEAST_INPUT = 0.4
_COUNT_WEIGHT = 0.35  # of the count ratio itself, which steadies features that have seen few errors
_FIRST_STEP = 1e-5  # added to the squared steps, so that a tiny error moves an unseen feature little
_VIEW_WEIGHTS = (1.0, 0.55, 1.0)  # the header speaks twice, since its words are among the tokens
_CORRECTED = 9.0  # the log-odds on its own side to which a correction takes each view
_MOST_STEPS = 3.0  # of the usual size, where few features are left to carry a correction

_STRETCH = 500  # bytes
# Good mail has spam-like stretches too. So a stretch's log-odds are discounted, and steeply where they are
# less than sure. A smaller discount catches more padded spam, and ranks other mail worse.
_DISCOUNT, _SURE, _STEEPNESS = 8.0, 14.0, 2.0


class LogisticOptions(Options):
    rate: float = Field(default=1.2, gt=0, le=10)


class _Reading(NamedTuple):
    document: Document
    views: Views
    slots: NDArray[np.intp]
    rows: Floats
    inputs: Floats
    pushes: Floats  # before scaling
    # For each view:
    sizes: list[int]
    scales: list[float]
    log_odds: list[float]


class Logistic(Classifier):
    options_type = LogisticOptions
    # On both public corpora it makes under half the errors of the best counting classifier.
    initial_trust = 10.0

    def __init__(self, options: LogisticOptions) -> None:
        self._rate = options.rate
        self._table = Table(SLOT_BITS, 4, np.float32)
        self._messages = [0, 0]
        self._last: _Reading | None = None  # a lesson is scored just before it is learned

    def score(self, document: Document) -> float | None:
        whole = self._read(document)
        if not (len(whole.slots) and all(self._messages)):
            return None
        reading, discount = self._deciding(whole)
        return self._log_odds(reading) - discount

    def clues(self, document: Document, limit: int) -> Sequence[Clue]:
        """All of them add up to the score, but for the correction for the mix of lessons.

        A feature's push goes to the first fragment that holds it.
        """
        if self.score(document) is None:
            return []
        reading, discount = self._deciding(self._read(document))
        pushes = reading.pushes * np.repeat(np.multiply(_VIEW_WEIGHTS, reading.scales), reading.sizes)
        totals: dict[str, float] = defaultdict(float)
        if discount:
            totals["(the rest of the text)"] = -discount
        for features, owners, spell in fragments(reading.views):
            distinct, first = np.unique(features, return_index=True)
            by_owner = np.bincount(owners[first], pushes[reading.views.features.searchsorted(distinct)])
            for owner in np.argsort(-np.abs(by_owner), kind="stable")[: 3 * limit].tolist():
                if push := float(by_owner[owner]):
                    totals[spell(owner)] += push
        return sorted(map(Clue._make, totals.items()), key=lambda clue: -abs(clue.log_odds))[:limit]

    def learn(self, document: Document, label: Label) -> None:
        reading = self._read(document)
        _, _, _, rows, inputs, _, sizes, scales, log_odds = reading
        spam = label == Label.SPAM
        errors = [spam - 0.5 - 0.5 * math.tanh(odds / 2) for odds in log_odds]
        steps = inputs * np.array(list(map(mul, errors, scales)), np.float32).repeat(sizes)
        squared = rows[:, SQUARED_STEPS] + steps * steps
        rows[:, SQUARED_STEPS] = squared
        rows[:, WEIGHT] += self._rate * steps / np.sqrt(squared + _FIRST_STEP)
        rows[:, SPAM if spam else HAM] += 1
        self._write(reading)
        self._messages[spam] += 1

    def learn_correction(self, document: Document, label: Label) -> None:
        """Only through the features that the other class has never shown, so that its mail stays put.

        `learn` moves every feature, and relies on the other class's lessons to move the shared ones back.
        """
        spam = label == Label.SPAM
        reading = self._read(document)
        own = reading.rows[:, HAM if spam else SPAM] == 0
        reading.rows[:, SPAM if spam else HAM] += own
        self._write(reading)

        reading, sign = self._read(document), 1 if spam else -1
        reaches = _sums(reading.inputs * own, list(pairwise(accumulate(reading.sizes, initial=0))))
        steps = []
        for log_odds, scale, reach in zip(reading.log_odds, reading.scales, reaches, strict=True):
            shortfall = max(0.0, _CORRECTED - sign * (log_odds - self._balance))
            steps.append(sign * min(shortfall / (scale * reach + 1e-9), _MOST_STEPS * self._rate))
        reading.rows[:, WEIGHT] += own * np.repeat(steps, reading.sizes)
        self._write(reading)

    def export_state(self) -> State:
        return {**self._table.export_state(), "messages": np.array(self._messages)}

    def load_state(self, state: State) -> None:
        self._table.load_state(state)
        self._messages = state["messages"].tolist()
        self._last = None

    @property
    def _balance(self) -> float:
        ham, spam = self._messages
        return math.log((spam + 1) / (ham + 1))

    def _write(self, reading: _Reading) -> None:
        self._last = None
        self._table.write(reading.slots, reading.rows)

    def _log_odds(self, reading: _Reading) -> float:
        # Each view has learned how common spam is. Left in, that would count thrice, and drift with the mix.
        return sum(map(mul, _VIEW_WEIGHTS, reading.log_odds)) - sum(_VIEW_WEIGHTS) * self._balance

    def _deciding(self, whole: _Reading) -> tuple[_Reading, float]:
        """The whole message or its most spam-like stretch, whichever scores higher after its discount."""
        document = whole.document
        text = document.text.encode()
        if len(text) <= 2 * _STRETCH:
            return whole, 0
        _, pushes = self._inputs_and_pushes(self._table.read(_slots(body_grams(text))))
        running = pushes.cumsum()
        by_start = running[_STRETCH:] - running[:-_STRETCH]
        start = int(by_start.argmax())
        if by_start[start] <= 0:
            return whole, 0
        views = stretch_views(document, whole.views.header, text[start : start + _STRETCH])
        stretch = self._weigh(document, views)
        log_odds = self._log_odds(stretch)
        discount = _DISCOUNT + _STEEPNESS * max(_SURE - log_odds, 0)
        return (stretch, discount) if log_odds - discount > self._log_odds(whole) else (whole, 0)

    def _read(self, document: Document) -> _Reading:
        if not (self._last and self._last.document is document):
            self._last = self._weigh(document, whole_views(document))
        return self._last

    def _inputs_and_pushes(self, rows: Floats) -> tuple[Floats, Floats]:
        counted = np.log((rows[:, SPAM] + _PSEUDO_COUNT) / (rows[:, HAM] + _PSEUDO_COUNT))
        ratios = counted - self._balance
        inputs = np.abs(ratios)
        inputs += _LEAST_INPUT
        # Only what the raw and the balanced ratio agree on. Where spam is scarce, the balanced one alone
        # would take every rare word for spam's.
        lower, upper = (ratios, counted) if self._balance > 0 else (counted, ratios)
        agreed = np.maximum(lower, np.minimum(upper, 0))
        return inputs, inputs * rows[:, WEIGHT] + _COUNT_WEIGHT * agreed

    def _weigh(self, document: Document, views: Views) -> _Reading:
        features = views.features
        slots = _slots(features)
        rows = self._table.read(slots)
        inputs, pushes = self._inputs_and_pushes(rows)
        spans = list(pairwise([*features.searchsorted(VIEW_STARTS).tolist(), len(features)]))
        scales = [_scale(squares) for squares in _sums(inputs * inputs, spans)]
        log_odds = list(map(mul, scales, _sums(pushes, spans)))
        sizes = [end - start for start, end in spans]
        return _Reading(document, views, slots, rows, inputs, pushes, sizes, scales, log_odds)


def _slots(features: Features) -> NDArray[np.intp]:
    return (features & _SLOT_MASK).astype(np.intp)


def _sums(values: Floats, spans: list[tuple[int, int]]) -> list[float]:
    sums = iter(np.add.reduceat(values, [start for start, end in spans if start < end]).tolist())
    return [next(sums) if start < end else 0.0 for start, end in spans]


def _scale(squared_length: float) -> float:
    """To about unit length. Long messages come out a little shorter, since their features overlap more."""
    return 0.05 * math.pow(400 / (squared_length + 10), 0.625)


@hookimpl
def hamkeep_classifiers() -> Mapping[str, type[Classifier]]:
    return {"logistic": Logistic}
