"""What each classifier said of lessons that it had not learned, and what follows from that."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from hamkeep.api import Label, State
from hamkeep.store.records import Lesson
from hamkeep.terms import Source
from hamkeep.training.arrays import Floats, Mask
from hamkeep.training.fusion import ClassifierMetadata, Fusion, fit_fusion, is_ham_alone
from hamkeep.training.suspects import WrongLabels, estimate_wrong_labels


class Calibration(NamedTuple):
    fusion: Fusion
    wrong: WrongLabels
    good: Floats  # the fused log-odds of the ham whose label is believed
    bad: Floats  # and of the spam; none while good mail alone must set the cutoffs
    doubt: float  # 0 if every label is believed

    def contradicts(self, lessons: Sequence[Lesson], scores: Floats) -> Mask:
        return self.wrong.contradict(self.fusion.fuse_all(scores), are_spam(lessons))

    def export_state(self) -> State:
        typical, weights, bias = self.fusion
        figures = np.array([bias, self.doubt, *self.wrong])
        return {
            "fusion": np.array([typical, weights]),
            "figures": figures,
            "good": self.good,
            "bad": self.bad,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        (typical, weights), (bias, doubt, *wrong) = state["fusion"].tolist(), state["figures"].tolist()
        fusion = Fusion(tuple(typical), tuple(weights), bias)
        return cls(fusion, WrongLabels(*wrong), state["good"], state["bad"], doubt)


def calibrate(
    lessons: Sequence[Lesson], scores: Floats, metadata: Sequence[ClassifierMetadata]
) -> Calibration:
    """`scores` has a row for each lesson and a column for each classifier, with 0 where it abstained."""
    spam = are_spam(lessons)
    fusion = fit_fusion(scores, spam, metadata)
    fused = fusion.fuse_all(scores)
    wrong = estimate_wrong_labels(fused, spam)
    # What the user moved is believed however it scores. A whole folder given to `train` may hold some spam.
    moved = np.array([lesson.source == Source.USER for lesson in lessons], bool)
    doubted = wrong.contradict(fused, spam) & ~moved
    good, bad = fused[~spam & ~doubted], fused[spam & ~doubted]
    # Greater with the share of labels in doubt, and where there is little spam to judge them by.
    doubt = doubted.sum() / max(1, len(lessons)) + math.sqrt(doubted.sum()) / max(1, len(bad))
    return Calibration(fusion, wrong, good, bad[:0] if is_ham_alone(spam) else bad, float(doubt))


def are_spam(lessons: Sequence[Lesson]) -> Mask:
    return np.array([lesson.label == Label.SPAM for lesson in lessons], bool)
