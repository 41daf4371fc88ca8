"""A plugin's classifier, held so that its faults stay its own."""

import math
from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

import numpy as np

from hamkeep.api import Classifier, Clue, Document, Label, Objection, Revision, State
from hamkeep.batching import batches
from hamkeep.training.faults import attempt, report
from hamkeep.training.registry import Recipe

T = TypeVar("T")
_BATCH = 16  # more is no quicker, and takes more memory
_LOUDEST = 1e100  # so that arithmetic on scores cannot overflow


class GuardedClassifier:
    """One that fails to start abstains from everything."""

    def __init__(self, name: str, recipe: Recipe) -> None:
        def start() -> tuple[Classifier, float]:
            classifier = recipe.kind(recipe.options)
            return classifier, max(1e-9, min(float(classifier.initial_trust), 1e9))  # NaN too gives the least

        self.name = name
        self.needs_spam = recipe.kind.needs_spam
        self._classifier, self.initial_trust = self._attempt("start", start, None) or (_Absent(), 1.0)

    @property
    def started(self) -> bool:
        return not isinstance(self._classifier, _Absent)

    def withdraw(self) -> None:
        """Abstain from now on."""
        self._classifier = _Absent()

    def share_tables(self, other: "GuardedClassifier") -> bool:
        return self._attempt(
            "share tables", lambda: bool(self._classifier.share_tables(other._classifier)), False
        )

    def score_all(self, documents: Sequence[Document]) -> list[float | None]:
        return [self._bounded(score) for batch in batches(documents, _BATCH) for score in self._scores(batch)]

    def _scores(self, documents: Sequence[Document]) -> list[float | None]:
        """If a batch fails, each message is scored alone, so that one does not silence the others."""

        def ask_all() -> list[float | None]:
            scores = self._classifier.score_all(documents)
            return [_as_float(score) for score, _ in zip(scores, documents, strict=True)]

        def ask(document: Document) -> float | None:
            return self._attempt("score", lambda: _as_float(self._classifier.score(document)), None)

        return self._attempt("score", ask_all, None) or list(map(ask, documents))

    def _bounded(self, score: float | None) -> float | None:
        if score is None or math.isfinite(score):
            return score and max(-_LOUDEST, min(score, _LOUDEST))
        report(self.name, "score", f"it returned {score}")
        return None

    def clues(self, document: Document, limit: int) -> list[Clue]:
        def ask() -> list[Clue]:
            clues = self._classifier.clues(document, limit)
            return [Clue(str(text), float(push)) for text, push in clues if math.isfinite(push)][:limit]

        return self._attempt("give clues", ask, [])

    def objection(self, document: Document) -> Objection | None:
        def ask() -> Objection | None:
            found = self._classifier.objection(document)
            return found and Objection(Label(found.label), str(found.reason))

        return self._attempt("object", ask, None)

    def warnings(self, document: Document) -> list[str]:
        return self._attempt("warn", lambda: [str(each) for each in self._classifier.warnings(document)], [])

    def learn(self, document: Document, label: Label) -> None:
        self._attempt("learn", lambda: self._classifier.learn(document, label), None)

    def learn_correction(self, document: Document, label: Label) -> None:
        self._attempt("learn", lambda: self._classifier.learn_correction(document, label), None)

    @property
    def revises(self) -> bool:
        return self._attempt("revise", lambda: bool(self._classifier.revises), False)

    def revise(self, lessons: Collection[tuple[Document, Label]]) -> Revision:
        return self._attempt("revise", lambda: Revision(*self._classifier.revise(lessons)), Revision(0, 0))

    def export_state(self) -> State | None:
        return self._attempt("export its state", lambda: checked_state(self._classifier.export_state()), None)

    def load_state(self, state: State) -> bool:
        def ask() -> bool:
            self._classifier.load_state(state)
            return True

        return self._attempt("load its state", ask, False)

    def _attempt(self, task: str, call: Callable[[], T], otherwise: T) -> T:
        return attempt(self.name, task, call, otherwise)


def checked_state(state: State) -> State:
    """Return what a plugin exported, as arrays that a checkpoint can hold."""
    arrays = {name: np.asarray(array) for name, array in state.items()}
    if any(array.dtype.hasobject for array in arrays.values()):
        raise TypeError("state must be arrays of numbers")
    return arrays


def _as_float(score: float | None) -> float | None:
    return None if score is None else float(score)


class _Absent(Classifier):
    def __init__(self) -> None:
        pass

    def score(self, document: Document) -> float | None:
        return None

    def clues(self, document: Document, limit: int) -> list[Clue]:
        return []

    def learn(self, document: Document, label: Label) -> None:
        pass

    def export_state(self) -> State:
        return {}

    def load_state(self, state: State) -> None:
        pass
