"""The track record: what each classifier said of each lesson before it learned it.

The fusion and the cutoffs are both worked out from it, so they have no state of their own.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hamkeep.api import Label
from hamkeep.terms import Source

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
_WARM_UP = 10
_SOURCES = {source: code for code, source in enumerate(Source)}


class Trials(NamedTuple):
    scores: Floats  # a row for each lesson, a column for each classifier; 0 where it abstained
    spam: Mask
    sources: Floats

    def given_by(self, *sources: Source) -> Mask:
        given: Mask = np.logical_or.reduce([self.sources == _SOURCES[source] for source in sources])
        return given

    def where(self, chosen: Mask) -> "Trials":
        return Trials(self.scores[chosen], self.spam[chosen], self.sources[chosen])

    def recent(self, most: int) -> Mask:
        """Of each class the last `most`, without the first ones, when the classifiers knew least."""
        kept = np.zeros(len(self.spam), np.bool_)
        for places in (np.flatnonzero(self.spam), np.flatnonzero(~self.spam)):
            early = max(len(places) // 5, min(len(places) // 2, _WARM_UP))
            kept[places[max(early, len(places) - most) :]] = True
        return kept


class Track:
    def __init__(self, classifiers: int) -> None:
        self._rows = np.zeros((64, classifiers + 2))
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def add(self, scores: Sequence[float | None], label: Label, source: Source) -> None:
        if self._count == len(self._rows):
            self._rows = np.concatenate([self._rows, np.zeros((self._count + 64, self._rows.shape[1]))])
        self._rows[self._count] = (label == Label.SPAM, _SOURCES[source], *(score or 0.0 for score in scores))
        self._count += 1

    def first(self, count: int) -> Trials:
        rows = self._rows[:count]
        return Trials(rows[:, 2:], rows[:, 0] > 0, rows[:, 1])

    def export_state(self) -> Floats:
        return self._rows[: self._count]

    def load_state(self, rows: NDArray[Any]) -> None:
        self._rows, self._count = rows, len(rows)
