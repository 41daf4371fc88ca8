"""What follows from the scores that lessons got before they were learned."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np

from hamkeep.api import Label, State
from hamkeep.store.records import Lesson
from hamkeep.terms import Source
from hamkeep.training.arrays import Floats, Mask
from hamkeep.training.blend import Blend, ClassifierMetadata, fit_blend, strangers_range
from hamkeep.training.suspects import WrongLabels, estimate_wrong_labels


class Calibration(NamedTuple):
    blend: Blend
    wrong: WrongLabels
    good: Floats  # the log-odds of the ham whose label is believed, the highest first

    def contradicts(self, lessons: Sequence[Lesson], scores: Floats) -> Mask:
        """Return which labels are likelier wrong than right. General knowledge may only bear one out."""
        spam, general = are_spam(lessons), self.blend.general_scores(scores)
        in_favour = np.where(spam, general.clip(min=0), general.clip(max=0))
        return self.wrong.contradict(_by_the_others(self.blend, scores) + in_favour, spam)

    def good_log_odds(self, share: float) -> float:
        """Return the log-odds that this share of the good mail exceeded as new mail, ignoring one outlier."""
        rank = 1 + int(len(self.good) * share)
        return float(self.good[rank]) if rank < len(self.good) else -math.inf

    def export_state(self) -> State:
        return {**self.blend.export_state(), "wrong": np.array(self.wrong), "good": self.good}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(Blend.from_state(state), WrongLabels(*state["wrong"].tolist()), state["good"])


def calibrate(
    lessons: Sequence[Lesson],
    scores: Floats,
    metadata: Sequence[ClassifierMetadata],
    score_strangers: Callable[[], Floats] | None = None,
) -> Calibration:
    """`scores` has a row for each lesson and a column for each classifier, with 0 where it abstained.

    `score_strangers` gives such rows for good mail from strangers, if the blend has a use for them.
    """
    spam = are_spam(lessons)
    blend = fit_blend(scores, spam, metadata)
    if score_strangers and any(blend.fusion.weights) and any(blend.general_trust):
        blend = blend._replace(strangers=strangers_range(blend.fusion.fuse_all(score_strangers())))
    calibration = Calibration(blend, estimate_wrong_labels(_by_the_others(blend, scores), spam), np.empty(0))
    # What the user moved is believed however it scores. A whole folder given to `train` may hold some spam.
    moved = np.array([lesson.source == Source.USER for lesson in lessons], bool)
    good = scores[~spam & (moved | ~calibration.contradicts(lessons, scores))]
    return calibration._replace(good=np.sort(blend.log_odds_of_all(good))[::-1])


def are_spam(lessons: Sequence[Lesson]) -> Mask:
    return np.array([lesson.label == Label.SPAM for lesson in lessons], bool)


def _by_the_others(blend: Blend, scores: Floats) -> Floats:
    """Return the log-odds by the other lessons alone, or by general knowledge while they hold no spam."""
    return blend.fusion.fuse_all(scores) if any(blend.fusion.weights) else blend.general_scores(scores)
