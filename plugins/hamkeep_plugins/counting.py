"""What the counting classifiers share: the regimes by which lessons enter their counts."""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from typing import Literal
from weakref import ref

import numpy as np
from pydantic import NonNegativeFloat

from hamkeep.api import Classifier, Document, Label, Options, Revision, Size, State
from hamkeep_plugins.counts import Counts
from hamkeep_plugins.table import Slots

Regime = Literal["everything", "error", "exhaustion"]

# Two lessons that contradict each other would be taught in turn for ever.
MOST_REPEATS = 5
MOST_PASSES = 20


class CountingOptions(Options):
    """Margins are in log-odds: ham is an error unless it scores below -`ham_margin`, and spam likewise."""

    training: Regime = "everything"
    ham_margin: NonNegativeFloat = 0.0
    spam_margin: NonNegativeFloat = 0.0


class CountingClassifier(Classifier):
    def __init__(self, options: CountingOptions, slot_bits: int) -> None:
        self._regime = options.training
        self._margins = {Label.HAM: options.ham_margin, Label.SPAM: options.spam_margin}
        self._counts = Counts(slot_bits)
        self._repeated = 0
        # Training on errors needs a lesson's score, which has often just been given.
        self._scores: dict[ref[Document], float] = {}
        self._scored_at = self._counts.changes

    @abstractmethod
    def _slots(self, document: Document) -> Slots:
        """The rows of the table that hold this message's features."""

    @abstractmethod
    def _log_odds(self, documents: Sequence[Document]) -> list[float]:
        """Return the score of each message, once both classes have been counted."""

    @property
    def _ready(self) -> bool:
        return all(self._counts.messages)

    def score(self, document: Document) -> float | None:
        return self.score_all([document])[0]

    def score_all(self, documents: Sequence[Document]) -> Sequence[float | None]:
        if not (self._ready and documents):
            return [None] * len(documents)
        scores = self._log_odds(documents)
        if self._regime != "everything":
            self._scores = dict(zip(map(ref, documents), scores, strict=True))
            self._scored_at = self._counts.changes
        return scores

    def learn(self, document: Document, label: Label) -> None:
        if self._regime == "everything" or self._lead(document, label) <= self._margins[label]:
            self._counts.add(self._slots(document), label)

    @property
    def revises(self) -> bool:
        return self._regime == "exhaustion"

    def revise(self, lessons: Collection[tuple[Document, Label]]) -> Revision:
        """Start afresh, so that the result depends on the lessons alone and not on earlier revisions."""
        self._counts.clear()
        self._repeated = 0
        repeats = [0] * len(lessons)
        passes, taught = 0, True
        while taught and passes < MOST_PASSES:
            passes, taught = passes + 1, False
            for number, (document, label) in enumerate(lessons):
                if repeats[number] < MOST_REPEATS and self._lead(document, label) <= self._margins[label]:
                    self._counts.add(self._slots(document), label)
                    self._repeated += repeats[number] > 0
                    repeats[number] += 1
                    taught = True
        doubtful = (lesson for lesson, count in zip(lessons, repeats, strict=True) if taught or count)
        return Revision(passes, unresolved=sum(self._lead(*lesson) <= 0 for lesson in doubtful))

    def size(self) -> Size:
        return Size(sum(self._counts.messages) - self._repeated, self._counts.features)

    def export_state(self) -> State:
        return {**self._counts.export_state(), "repeated": np.array([self._repeated])}

    def load_state(self, state: State) -> None:
        self._counts.load_state(state)
        (self._repeated,) = state["repeated"].tolist()

    def _lead(self, document: Document, label: Label) -> float:
        """How far on the right side of even odds this message scores."""
        known = self._scores.get(ref(document)) if self._scored_at == self._counts.changes else None
        log_odds = known or self.score(document) or 0.0
        return log_odds if label == Label.SPAM else -log_odds
