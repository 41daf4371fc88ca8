"""The enabled classifiers, taught and asked together."""

import logging
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hamkeep.api import Document, Label, Objection, State
from hamkeep.training.arrays import Floats
from hamkeep.training.blend import ClassifierMetadata
from hamkeep.training.features import Case
from hamkeep.training.guarded import GuardedClassifier
from hamkeep.training.registry import Recipe

#: Each classifier's log-odds, or None where it abstains.
Scores = Mapping[str, float | None]
logger = logging.getLogger(__name__)


class Ensemble:
    def __init__(self, recipes: Mapping[str, Recipe]) -> None:
        self.classifiers = [GuardedClassifier(name, recipe) for name, recipe in recipes.items()]
        self.metadata = [ClassifierMetadata(each.initial_trust, each.needs_spam) for each in self.classifiers]
        self._owners: list[GuardedClassifier] = []  # of tables: the others read one of theirs
        for each in self.classifiers:
            if not any(map(each.share_tables, self._owners)):
                self._owners.append(each)

    def scores_of_each(self, documents: Sequence[Document]) -> Sequence[Scores]:
        """Return each message's scores, by the classifiers' names."""
        columns = {each.name: each.score_all(documents) for each in self.classifiers}
        return [{name: column[row] for name, column in columns.items()} for row in range(len(documents))]

    def score_all(self, documents: Sequence[Document]) -> Floats:
        """Return a row for each message and a column for each classifier, with 0 for abstaining."""
        columns = [[score or 0.0 for score in each.score_all(documents)] for each in self.classifiers]
        return np.array(columns).reshape(len(self.classifiers), len(documents)).T.copy()

    def warnings(self, document: Document) -> list[str]:
        return [warning for each in self.classifiers for warning in each.warnings(document)]

    def objections(self, document: Document) -> list[Objection]:
        return list(filter(None, [each.objection(document) for each in self.classifiers]))

    def learn_all(self, cases: Sequence[Case]) -> None:
        for owner in self._owners:
            for lesson, document in cases:
                owner.learn(document, lesson.label)

    def learn_correction(self, document: Document, label: Label) -> None:
        for owner in self._owners:
            owner.learn_correction(document, label)

    def revise(self, lessons: Collection[tuple[Document, Label]]) -> None:
        """Let the classifiers that train to exhaustion go over the lessons again."""
        for owner in self._owners:
            if owner.revises and (revision := owner.revise(lessons)).unresolved:
                logger.warning(
                    "%s stopped training after %d passes: the labels of %d lessons contradict others",
                    *(owner.name, *revision),
                )

    @property
    def absent(self) -> list[str]:
        """The classifiers that failed to start or to load their state, and so abstain."""
        return [each.name for each in self.classifiers if not each.started]

    def export_state(self) -> tuple[State, list[str]]:
        """Return all that was learned, and the names of the classifiers that are not in it."""
        arrays: dict[str, NDArray[Any]] = {}
        absent = self.absent
        for owner in self._owners:
            if (state := owner.export_state()) is None:
                absent.append(owner.name)
            else:
                arrays |= {f"{owner.name}/{name}": array for name, array in state.items()}
        return arrays, absent

    @classmethod
    def from_state(cls, recipes: Mapping[str, Recipe], arrays: State, absent: Collection[str]) -> Self:
        ensemble = cls(recipes)
        for owner in ensemble._owners:
            if owner.name in absent or not owner.load_state(_within(arrays, f"{owner.name}/")):
                owner.withdraw()
        return ensemble


def _within(arrays: State, prefix: str) -> State:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
