"""The enabled classifiers, taught and asked together."""

import logging
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from hamkeep.api import Document, Label, Objection, State
from hamkeep.training.fusion import ClassifierMetadata
from hamkeep.training.guarded import GuardedClassifier
from hamkeep.training.judgement import Floats
from hamkeep.training.reading import Case
from hamkeep.training.registry import Recipe

#: Each classifier's log-odds, or None where it abstains.
Scores = Mapping[str, float | None]
logger = logging.getLogger(__name__)


class Ensemble:
    def __init__(self, recipes: Mapping[str, Recipe]) -> None:
        self.members = [GuardedClassifier(name, recipe) for name, recipe in recipes.items()]
        self.metadata = [
            ClassifierMetadata(member.initial_trust, member.needs_spam) for member in self.members
        ]
        self._owners: list[GuardedClassifier] = []  # of tables: the others read one of theirs
        for member in self.members:
            if not any(map(member.share_tables, self._owners)):
                self._owners.append(member)

    def scores(self, document: Document) -> Scores:
        return {member.name: member.score(document) for member in self.members}

    def scores_of_each(self, documents: Sequence[Document]) -> Sequence[Scores]:
        """One classifier at a time, so that it stays in the processor's cache."""
        rows: list[dict[str, float | None]] = [{} for _ in documents]
        for member in self.members:
            for row, document in zip(rows, documents, strict=True):
                row[member.name] = member.score(document)
        return rows

    def score_all(self, documents: Sequence[Document]) -> Floats:
        """A row for each, with 0 for abstaining."""
        rows = [[score or 0.0 for score in scores.values()] for scores in self.scores_of_each(documents)]
        return np.array(rows).reshape(len(documents), len(self.members))

    def unaided(self, scores: Scores) -> float | None:
        """The mean of the scores of the classifiers that need no spam."""
        given = [scores[member.name] for member in self.members if not member.needs_spam]
        counted = [score for score in given if score is not None]
        return sum(counted) / len(counted) if counted else None

    def objection(self, document: Document) -> Objection | None:
        return next(filter(None, (member.objection(document) for member in self.members)), None)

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

    def export_state(self) -> State | None:
        """None if a classifier cannot give its own."""
        arrays = {"started": np.array([member.started for member in self.members])}
        for owner in self._owners:
            if (state := owner.export_state()) is None:
                return None
            arrays |= {f"{owner.name}/{name}": array for name, array in state.items()}
        return arrays

    def load_state(self, arrays: State) -> bool:
        """Returns whether it could. A classifier that starts only now has learned nothing."""
        if arrays["started"].tolist() != [member.started for member in self.members]:
            return False
        return all(owner.load_state(_within(arrays, f"{owner.name}/")) for owner in self._owners)


def _within(arrays: State, prefix: str) -> State:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
