"""Where the inbox ends and Spam begins, from the held-out scores of the lessons. All is in log-odds."""

import math
from typing import NamedTuple

import numpy as np

from hamkeep.config.settings import FilterSettings
from hamkeep.log_odds import to_log_odds
from hamkeep.training.arrays import Floats
from hamkeep.training.calibration import Calibration
from hamkeep.training.readiness import MINIMUM_HAM_ALONE

_HAM_IN_UNSURE = 0.02
_LOWEST_HAM_CUTOFF = -1.6  # a spam left in the inbox counts as much as five good messages in Unsure
# Odds of 1 / budget would keep the budget even if all spam scored right on the cutoff. This share does.
_SPAM_NEAR_CUTOFF = 0.05
_ENOUGH_HAM, _ENOUGH_SPAM = 400, 40  # with fewer lessons, the odds must be longer in proportion
_PER_DOUBT_SQUARED = 35.0  # what is set aside may be good after all, so mail like it goes to Unsure
_SPAM_SPARED = 0.06  # the share that may go to Unsure for caution's sake
_LEEWAY = 1.4  # how far spam can raise the cutoff, and clear-cut good mail lower it
_MOST_SHIFT = 3.0  # how far the sender score can shift a message's spam cutoff
_DECEIT = 2.0  # the sender score past which a sender is not merely untidy
_HAM_IN_UNSURE_WITHOUT_SPAM, _MARGIN_WITHOUT_SPAM = 0.035, 3.5


class Cutoffs(NamedTuple):
    """`spam` is for a sender who looks neither way, and the other two bound it for the rest."""

    ham: float
    spam: float
    lowest_spam: float
    highest_spam: float

    def spam_for(self, sender_score: float | None) -> float:
        """Return the spam cutoff: higher for a sender who looks genuine, lower for a deceptive one."""
        shift = min(sender_score or 0.0, 0.0) + max((sender_score or 0.0) - _DECEIT, 0.0)
        return min(max(self.spam - shift, self.lowest_spam), self.highest_spam)


def choose_cutoffs(calibration: Calibration, settings: FilterSettings) -> Cutoffs:
    """Return the cutoffs that suit the lessons. One that the user has fixed always holds."""
    good, bad = np.sort(calibration.good)[::-1], np.sort(calibration.bad)
    if len(good) < (2 if len(bad) else MINIMUM_HAM_ALONE // 2):
        ham, *spam = Cutoffs(0.0, math.inf, math.inf, math.inf)
    elif len(bad):
        ham, *spam = _from_both_classes(good, bad, calibration.doubt, settings.false_positive_budget)
    else:
        ham, *spam = _from_ham_alone(good, settings.false_positive_budget)
    if settings.spam_cutoff:
        spam = [to_log_odds(settings.spam_cutoff)] * 3
    if settings.ham_cutoff:
        ham = to_log_odds(settings.ham_cutoff)
        return Cutoffs(ham, *[max(ham, each) for each in spam])
    return Cutoffs(min(ham, *spam), *spam)


def _from_ham_alone(good: Floats, budget: float) -> Cutoffs:
    """Unsure begins above nearly all good mail, and Spam far above that. `good` has the highest first."""
    edge, floor = float(good[int(len(good) * _HAM_IN_UNSURE_WITHOUT_SPAM)]), _floor(budget)
    # With nothing else to go by, even one outlier counts: its like must not be lost.
    spam = max(edge + _MARGIN_WITHOUT_SPAM, float(good[int(len(good) * budget)]) + 1, floor)
    return Cutoffs(min(max(edge, 0.0), floor), spam, spam, spam)


def _from_both_classes(good: Floats, bad: Floats, doubt: float, budget: float) -> Cutoffs:
    """`good` has the highest score first, and `bad` the lowest."""
    ham = min(max(good[int(len(good) * _HAM_IN_UNSURE)], _LOWEST_HAM_CUTOFF), 0.0)

    # Start where true odds keep the budget. Go higher for few lessons, or where that costs little spam.
    scarcity = 1 + max(_ENOUGH_HAM / len(good), _ENOUGH_SPAM / len(bad))
    spared = float(bad[int(len(bad) * _SPAM_SPARED)])
    cautious = max(_fair_odds(budget) + math.log(scarcity), min(spared, _fair_odds(budget) + _LEEWAY))
    # It need not be far above all good mail, but it rises while labels are in doubt.
    far_above_ham = good[0] + (good[0] - good[len(good) // 2]) * math.sqrt(scarcity)
    spam = max(min(cautious, far_above_ham), _floor(budget)) + _PER_DOUBT_SQUARED * doubt**2
    # It is at least the score that the budget's share of good mail exceeds, ignoring one outlier.
    within_budget = float(good[1 + int(len(good) * budget)])
    spam = max(float(spam), within_budget)

    lowest = max(spam - _MOST_SHIFT, within_budget, _floor(budget))
    highest = min(spam + _MOST_SHIFT, max(spam, cautious, spared))
    return Cutoffs(float(ham), spam, lowest, highest)


def _fair_odds(budget: float) -> float:
    return math.log1p(_SPAM_NEAR_CUTOFF / budget)


def _floor(budget: float) -> float:
    """The lowest that the spam cutoff can be."""
    return max(_fair_odds(budget) - _LEEWAY, 0.0)
