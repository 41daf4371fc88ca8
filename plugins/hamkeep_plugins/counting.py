"""What the counting classifiers share: a table of counts, and the regimes by which lessons enter it."""

from abc import abstractmethod
from collections.abc import Collection
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeFloat

from hamkeep.api import Classifier, Document, Label, Options, Revision, Size, State

Slots = NDArray[np.intp]
Floats = NDArray[np.float64]
Regime = Literal["everything", "error", "exhaustion"]

HAM, SPAM = 0, 1
# Two lessons that contradict each other would be taught in turn for ever.
MOST_REPEATS = 5
MOST_PASSES = 20


class CountingOptions(Options):
    """Margins are in log-odds: ham is an error unless it scores below -`ham_margin`, and spam likewise."""

    training: Regime = "everything"
    ham_margin: NonNegativeFloat = 0.0
    spam_margin: NonNegativeFloat = 0.0


class CountingClassifier(Classifier):
    """Counts, for each hashed feature, the ham and the spam messages that held it."""

    _counts: NDArray[np.unsignedinteger[Any]]
    _messages: list[int]  # ham and spam counted, repeats included
    _repeated: int
    _scored: tuple[Document, float] | None  # a lesson is usually scored just before it is learned

    def __init__(self, options: CountingOptions, slot_bits: int) -> None:
        self._regime = options.training
        self._margins = {Label.HAM: options.ham_margin, Label.SPAM: options.spam_margin}
        self._shape = (1 << slot_bits, 2)
        self._clear()

    @abstractmethod
    def _slots(self, document: Document) -> Slots:
        """The rows of the table that hold this message's features."""

    @abstractmethod
    def _log_odds(self, document: Document) -> float:
        """The score, once both classes have been counted."""

    @property
    def _ready(self) -> bool:
        return all(self._messages)

    def score(self, document: Document) -> float | None:
        if not self._ready:
            return None
        if self._scored is None or self._scored[0] is not document:
            self._scored = document, self._log_odds(document)
        return self._scored[1]

    def learn(self, document: Document, label: Label) -> None:
        if self._regime == "everything" or self._lead(document, label) <= self._margins[label]:
            self._count(document, label)

    def unlearn(self, document: Document, label: Label) -> bool:
        if self._regime != "everything":
            return False  # this lesson helped to decide which later ones were errors
        column = column_of(label)
        self._counts[:, column][self._slots(document)] -= 1
        self._messages[column] -= 1
        self._scored = None
        return True

    @property
    def revises(self) -> bool:
        return self._regime == "exhaustion"

    def revise(self, lessons: Collection[tuple[Document, Label]]) -> Revision:
        """Start afresh, so that the result depends on the lessons alone and not on earlier revisions."""
        self._clear()
        repeats = [0] * len(lessons)
        passes, taught = 0, True
        while taught and passes < MOST_PASSES:
            passes, taught = passes + 1, False
            for number, (document, label) in enumerate(lessons):
                if repeats[number] < MOST_REPEATS and self._lead(document, label) <= self._margins[label]:
                    self._count(document, label)
                    self._repeated += repeats[number] > 0
                    repeats[number] += 1
                    taught = True
        doubtful = (lesson for lesson, count in zip(lessons, repeats, strict=True) if taught or count)
        return Revision(passes, unresolved=sum(self._lead(*lesson) <= 0 for lesson in doubtful))

    def size(self) -> Size:
        features = np.count_nonzero(self._counts[:, HAM] | self._counts[:, SPAM])
        return Size(sum(self._messages) - self._repeated, int(features))

    def export_state(self) -> State:
        return {"counts": self._counts, "messages": np.array([*self._messages, self._repeated])}

    def load_state(self, state: State) -> None:
        self._counts = state["counts"].reshape(self._shape)
        *self._messages, self._repeated = state["messages"].tolist()
        self._scored = None

    def _clear(self) -> None:
        self._counts = np.zeros(self._shape, np.uint16)
        self._messages = [0, 0]
        self._repeated = 0
        self._scored = None

    def _count(self, document: Document, label: Label) -> None:
        column = column_of(label)
        if self._messages[column] == 0xFFFF:  # more than a lesson log holds, but a corpus may
            self._counts = self._counts.astype(np.uint32)
        self._scored = None
        self._counts[:, column][self._slots(document)] += 1  # once, however often a slot is listed
        self._messages[column] += 1

    def _look_up(self, slots: Slots) -> tuple[Floats, Floats]:
        """The ham and the spam counts."""
        counts = self._counts.take(slots, axis=0).astype(np.float64)
        return counts[:, HAM], counts[:, SPAM]

    def _lead(self, document: Document, label: Label) -> float:
        """How far on the right side of even odds this message scores."""
        log_odds = self.score(document) or 0.0
        return log_odds if label == Label.SPAM else -log_odds


def strongest(evidence: Floats, limit: int) -> list[int]:
    """The places of the largest pushes either way, largest first, leaving out those that push nowhere."""
    order = np.argsort(-np.abs(evidence), kind="stable")[:limit]
    return [place for place in order.tolist() if evidence[place]]


def column_of(label: Label) -> int:
    return SPAM if label == Label.SPAM else HAM
