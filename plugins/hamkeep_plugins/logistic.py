"""Online logistic regression on three views of a message: its tokens, and the 4-grams of header and body.

Each view is a model of its own, trained by AdaGrad on its own errors, so that a view which is enough for
today's mail does not stop the others from learning. Their log-odds add up. A feature's input is the size of
its spam/ham log count ratio, which quiets the features that both classes share.

Good text around a pitch would outweigh it, so a long message is also scored by its most spam-like stretch.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from operator import mul
from typing import NamedTuple
from weakref import ref

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from hamkeep.api import Classifier, Clue, Document, Label, Options, State, hookimpl
from hamkeep_plugins.arrays import segment_sums
from hamkeep_plugins.logistic_views import (
    HEADER,
    SLOT_BITS,
    Features,
    Views,
    body_grams,
    pushes_by_fragment,
    stretch_views,
    whole_views,
)
from hamkeep_plugins.table import Slots, Table

Floats = NDArray[np.floating]

WEIGHT, SQUARED_STEPS, HAM, SPAM = range(4)
_SLOT_MASK = np.array((1 << SLOT_BITS) - 1, np.uint32)

# These were chosen on both public corpora, in several orders. None is sensitive to a factor of two.
# NumPy takes an array of no dimension faster than it takes a number.
_PSEUDO_COUNT = np.array(0.3, np.float32)
_LEAST_INPUT = np.array(0.4, np.float32)
_COUNT_WEIGHT = np.array(0.35, np.float32)  # of the count ratio, which steadies features with few errors
_FIRST_STEP = np.array(1e-5, np.float32)  # added to the squared steps, so that a tiny error moves little
_VIEW_WEIGHTS = (1.0, 0.55, 1.0)  # the header speaks twice, since its words are among the tokens
_CORRECTED = 12.0  # the log-odds on its own side to which a correction takes each view
_MOST_STEPS = 3.0  # of the usual size, where few features are left to carry a correction

_STRETCH = 500  # bytes
# Good mail has spam-like stretches too. So a stretch's log-odds are discounted, and steeply where they are
# less than sure. A smaller discount catches more padded spam, and ranks other mail worse.
_DISCOUNT, _SURE, _STEEPNESS = 8.0, 14.0, 2.0


class LogisticOptions(Options):
    rate: float = Field(default=1.2, gt=0, le=10)


class _Weighing(NamedTuple):
    """What the model makes of the features of one or more messages, laid end to end."""

    slots: Slots
    rows: Floats
    inputs: Floats
    pushes: Floats  # before scaling
    # For each view of each message:
    sizes: list[int]
    scales: list[float]
    log_odds: list[float]


class _Scoring(NamedTuple):
    """A message's score, and the stretch of its text that gave it, if one did."""

    score: float
    stretch: bytes = b""
    discount: float = 0.0


class Logistic(Classifier):
    options_type = LogisticOptions
    # On both public corpora it makes under half the errors of the best counting classifier.
    initial_trust = 10.0

    def __init__(self, options: LogisticOptions) -> None:
        self._rate = options.rate
        self._table = Table(SLOT_BITS, 4, np.float32)
        self._messages = [0, 0]
        self._scorings: dict[ref[Document], _Scoring | None] = {}  # of the last batch, for its clues

    def score(self, document: Document) -> float | None:
        return self.score_all([document])[0]

    def score_all(self, documents: Sequence[Document]) -> Sequence[float | None]:
        scorings = self._score_each(documents)
        self._scorings = dict(zip(map(ref, documents), scorings, strict=True))
        return [scoring.score if scoring else None for scoring in scorings]

    def clues(self, document: Document, limit: int) -> Sequence[Clue]:
        """All of them add up to the score, but for the correction for the mix of lessons."""
        if (scoring := self._scorings.get(ref(document)) or self._score_each([document])[0]) is None:
            return []
        whole = whole_views(document)
        views = stretch_views(document, whole.header, scoring.stretch) if scoring.stretch else whole
        weighing = self._weigh([views])
        pushes = weighing.pushes * np.array([*map(mul, _VIEW_WEIGHTS, weighing.scales)]).repeat(views.sizes)
        totals: dict[str, float] = defaultdict(float)
        if scoring.stretch:
            totals["(the rest of the text)"] = -scoring.discount
        for text, push in pushes_by_fragment(views, pushes, 3 * limit):
            totals[text] += push
        return list(map(Clue._make, sorted(totals.items(), key=lambda clue: -abs(clue[1]))[:limit]))

    def learn(self, document: Document, label: Label) -> None:
        slots, rows, inputs, _, sizes, scales, log_odds = self._weigh([whole_views(document)])
        spam = label == Label.SPAM
        errors = [spam - 0.5 - 0.5 * math.tanh(odds / 2) for odds in log_odds]
        steps = np.array(list(map(mul, errors, scales)), np.float32).repeat(sizes)
        steps *= inputs
        squared = steps * steps
        squared += rows[:, SQUARED_STEPS]
        rows[:, SQUARED_STEPS] = squared
        squared += _FIRST_STEP
        steps *= self._rate
        steps /= np.sqrt(squared, out=squared)
        rows[:, WEIGHT] += steps
        rows[:, SPAM if spam else HAM] += 1
        self._write(slots, rows)
        self._messages[spam] += 1

    def learn_correction(self, document: Document, label: Label) -> None:
        """Only through the features that the other class has never shown, so that its mail stays put.

        `learn` moves every feature, and relies on the other class's lessons to move the shared ones back.
        """
        spam, views = label == Label.SPAM, whole_views(document)
        slots = _slots(views.features)
        rows = self._table.read(slots)
        own = rows[:, HAM if spam else SPAM] == 0
        rows[:, SPAM if spam else HAM] += own
        self._write(slots, rows)

        weighing, sign = self._weigh([views]), 1 if spam else -1
        reaches = segment_sums(weighing.inputs * own, views.sizes)
        steps = []
        for log_odds, scale, reach in zip(weighing.log_odds, weighing.scales, reaches, strict=True):
            shortfall = max(0.0, _CORRECTED - sign * (log_odds - self._balance))
            steps.append(sign * min(shortfall / (scale * reach + 1e-9), _MOST_STEPS * self._rate))
        weighing.rows[:, WEIGHT] += own * np.repeat(steps, views.sizes)
        self._write(slots, weighing.rows)

    def export_state(self) -> State:
        return {**self._table.export_state(), "messages": np.array(self._messages)}

    def load_state(self, state: State) -> None:
        self._table.load_state(state)
        self._messages = state["messages"].tolist()
        self._scorings.clear()

    @property
    def _balance(self) -> float:
        ham, spam = self._messages
        return math.log((spam + 1) / (ham + 1))

    def _write(self, slots: Slots, rows: Floats) -> None:
        self._table.write(slots, rows)
        self._scorings.clear()

    def _score_each(self, documents: Sequence[Document]) -> list[_Scoring | None]:
        """Return each one's score as a whole or by its most spam-like stretch, whichever is higher."""
        if not all(self._messages):
            return [None] * len(documents)
        texts = [self._worst_stretch(document.text.encode()) for document in documents]
        wholes = list(map(whole_views, documents))
        by_view = self._log_odds_by_view(wholes)
        scorings = [
            _Scoring(self._combine(log_odds)) if len(whole.features) else None
            for whole, log_odds in zip(wholes, by_view, strict=True)
        ]
        # The header is the same for a stretch as for the whole, so it is not weighed again.
        stretches = {
            number: stretch_views(documents[number], b"", text) for number, text in enumerate(texts) if text
        }
        for number, log_odds in zip(stretches, self._log_odds_by_view(list(stretches.values())), strict=True):
            log_odds[HEADER] = by_view[number][HEADER]
            score = self._combine(log_odds)
            discount = _DISCOUNT + _STEEPNESS * max(_SURE - score, 0)
            if score - discount > self._combine(by_view[number]):
                scorings[number] = _Scoring(score - discount, texts[number], discount)
        return scorings

    def _log_odds_by_view(self, batch: Sequence[Views]) -> list[list[float]]:
        log_odds = self._weigh(batch).log_odds if batch else []
        return [log_odds[start : start + 3] for start in range(0, len(log_odds), 3)]

    def _combine(self, log_odds: Sequence[float]) -> float:
        # Each view has learned how common spam is. Left in, that would count thrice, and drift with the mix.
        return sum(map(mul, _VIEW_WEIGHTS, log_odds)) - sum(_VIEW_WEIGHTS) * self._balance

    def _worst_stretch(self, text: bytes) -> bytes:
        """Return the most spam-like stretch of a long text, or nothing if none leans that way."""
        if len(text) <= 2 * _STRETCH:
            return b""
        _, pushes = self._inputs_and_pushes(self._table.read(_slots(body_grams(text))))
        running = np.add.accumulate(pushes)
        by_start = running[_STRETCH:] - running[:-_STRETCH]
        start = int(by_start.argmax())
        return text[start : start + _STRETCH] if by_start[start] > 0 else b""

    def _inputs_and_pushes(self, rows: Floats) -> tuple[Floats, Floats]:
        """Return each feature's input, and how far it pushes its view's log-odds before scaling."""
        balance = self._balance
        counted = rows[:, SPAM] + _PSEUDO_COUNT
        counted /= rows[:, HAM] + _PSEUDO_COUNT
        np.log(counted, out=counted)
        ratios = counted - balance
        inputs = np.abs(ratios)
        inputs += _LEAST_INPUT
        # Only what the raw and the balanced ratio agree on. Where spam is scarce, the balanced one alone
        # would take every rare word for spam's.
        lower, upper = (ratios, counted) if balance > 0 else (counted, ratios)
        zeros = np.zeros(len(upper), np.float32)  # faster than a plain 0
        pushes = np.maximum(lower, np.minimum(upper, zeros, out=upper), out=upper)
        pushes *= _COUNT_WEIGHT
        pushes += np.multiply(inputs, rows[:, WEIGHT], out=lower)
        return inputs, pushes

    def _weigh(self, batch: Sequence[Views]) -> _Weighing:
        slots = _slots(np.concatenate([views.features for views in batch]))
        sizes = [size for views in batch for size in views.sizes]
        rows = self._table.read(slots)
        inputs, pushes = self._inputs_and_pushes(rows)
        scales = list(map(_scale, segment_sums(inputs * inputs, sizes)))
        log_odds = list(map(mul, scales, segment_sums(pushes, sizes)))
        return _Weighing(slots, rows, inputs, pushes, sizes, scales, log_odds)


def _slots(features: Features) -> Slots:
    return (features & _SLOT_MASK).astype(np.intp)


def _scale(squared_length: float) -> float:
    """Return the factor to about unit length, or less for a long message, whose features overlap more."""
    return 0.05 * math.pow(400 / (squared_length + 10), 0.625)


@hookimpl
def hamkeep_classifiers() -> Mapping[str, type[Classifier]]:
    return {"logistic": Logistic}
