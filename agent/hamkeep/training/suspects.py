"""Finding the lessons whose label the other lessons contradict.

Spam that was filed as ham scores, as new mail, just as the spam that was filed rightly. So the share of wrong
labels shows in how far each class reaches into the other, and from that follows which labels to doubt.
"""

import math
from typing import NamedTuple

import numpy as np

from hamkeep.training.arrays import Floats, Mask

# Even tidy folders hold a few wrong labels. Near a half, there is no telling which are the right ones.
_FEWEST_WRONG, _MOST_WRONG = 0.004, 0.4
_MOST_OF_THE_WAY = 0.85  # from the typical score of one class to that of the other


class WrongLabels(NamedTuple):
    """As a share of the lessons with each label."""

    ham: float
    spam: float

    def contradict(self, log_odds: Floats, spam: Mask) -> Mask:
        """Whether each label is more likely wrong than right, by Bayes' rule."""
        return np.where(spam, log_odds < -_odds_right(self.spam), log_odds > _odds_right(self.ham))


def estimate_wrong_labels(scores: Floats, spam: Mask) -> WrongLabels:
    return WrongLabels(_intruders(scores[~spam], scores[spam]), _intruders(-scores[spam], -scores[~spam]))


def _intruders(own: Floats, other: Floats) -> float:
    """The share of `own` that belongs to `other`, which scores higher."""
    if not len(own) or len(other) < 3:
        return _FEWEST_WRONG
    # An intruder outscores three picked from `other` one time in four. Mail that is merely hard to judge
    # all but never does.
    below, taken = np.sort(other).searchsorted(own)[:, None], np.arange(3)
    by_rank = 4 * ((below - taken) / (len(other) - taken)).prod(axis=1).mean()
    # Where all of `other` scores alike, intruders can lie right beside it and outscore none.
    start, end = np.median(own), np.median(other)
    by_distance = (own > start + _MOST_OF_THE_WAY * (end - start)).mean()
    return min(max(float(by_rank), float(by_distance), _FEWEST_WRONG), _MOST_WRONG)


def _odds_right(wrong: float) -> float:
    return math.log((1 - wrong) / wrong)
