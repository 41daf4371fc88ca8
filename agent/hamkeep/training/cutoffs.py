"""Where the inbox ends and Spam begins, from the scores that lessons got as new mail.

Mail stays in the inbox up to the score that 98% of good mail stays under, held between 0.17 and 0.5. Spam
begins where true odds would keep the budget: later while there are few lessons or labels are in doubt, later
for a sender who looks genuine and sooner for one who does not. Good mail has the last word: the cutoff rises
to the score that the budget's share of it exceeds, and need never be far beyond all of it.

Until there is spam to learn from, good mail alone sets both.
"""

import math
from typing import NamedTuple

import numpy as np

from hamkeep.config.settings import FilterSettings
from hamkeep.terms import Verdict
from hamkeep.training.judgement import Floats, to_log_odds
from hamkeep.training.needs import MINIMUM_HAM_ALONE

_HAM_IN_UNSURE = 0.02
_LOWEST_HAM_CUTOFF = -1.6  # a spam left in the inbox counts as much as five good messages in Unsure
# Odds of 1 / budget would keep the budget even if all spam scored right on the cutoff. This share does.
_SPAM_NEAR_CUTOFF = 0.05
_ENOUGH_HAM, _ENOUGH_SPAM = 400, 40  # with fewer lessons, the odds must be longer in proportion
_DOUBT = 35.0  # what is set aside may be good after all, so mail like it goes to Unsure
_SPAM_SPARED = 0.06  # the share that may go to Unsure for caution's sake
_LEEWAY = 1.4  # log-odds: how far spam can raise the cutoff, and clear-cut good mail lower it
_SWAY = 3.0  # log-odds: how far the look of its sender can move a message's cutoff
_DECEIT = 2.0  # log-odds of a sender, past which it is not merely untidy
_HAM_IN_UNSURE_AT_FIRST, _FAR_BEYOND = 0.035, 3.5


class Cutoffs(NamedTuple):
    """In log-odds. `spam` is for a sender who looks neither way, and the other two bound it for the rest."""

    ham: float
    spam: float
    soonest: float
    latest: float

    def spam_for(self, unaided: float | None) -> float:
        """Words mistake any kind of mail that they have not met for spam. The look of its sender does not."""
        sway = min(unaided or 0.0, 0.0) + max((unaided or 0.0) - _DECEIT, 0.0)
        return min(max(self.spam - sway, self.soonest), self.latest)

    def verdict(self, log_odds: float, unaided: float | None = None) -> Verdict:
        if log_odds >= self.spam_for(unaided):
            return Verdict.SPAM
        return Verdict.UNSURE if log_odds > self.ham else Verdict.HAM


def choose_cutoffs(good: Floats, bad: Floats, doubt: float, settings: FilterSettings) -> Cutoffs:
    """From the log-odds of ham and of spam, in any order. A cutoff that the user has fixed always holds."""
    ham, *spam = _by_rule(np.sort(good)[::-1], np.sort(bad), doubt, settings.false_positive_budget)
    if settings.spam_cutoff:
        spam = [to_log_odds(settings.spam_cutoff)] * 3
    if settings.ham_cutoff:
        ham = to_log_odds(settings.ham_cutoff)
        return Cutoffs(ham, *[max(ham, each) for each in spam])
    return Cutoffs(min(ham, *spam), *spam)


def _by_rule(good: Floats, bad: Floats, doubt: float, budget: float) -> Cutoffs:
    if len(good) < (2 if len(bad) else MINIMUM_HAM_ALONE // 2):
        return Cutoffs(0.0, math.inf, math.inf, math.inf)
    odds = math.log1p(_SPAM_NEAR_CUTOFF / budget)
    lowest = max(odds - _LEEWAY, 0.0)
    if not len(bad):
        edge = float(good[int(len(good) * _HAM_IN_UNSURE_AT_FIRST)])
        # With nothing else to go by, even one odd message counts: its like must not be lost.
        spam = max(edge + _FAR_BEYOND, float(good[int(len(good) * budget)]) + 1, lowest)
        return Cutoffs(min(max(edge, 0.0), lowest), spam, spam, spam)

    ham = min(max(good[int(len(good) * _HAM_IN_UNSURE)], _LOWEST_HAM_CUTOFF), 0.0)
    scarcity = 1 + max(_ENOUGH_HAM / len(good), _ENOUGH_SPAM / len(bad))
    spared = float(bad[int(len(bad) * _SPAM_SPARED)])
    cautious = max(odds + math.log(scarcity), min(spared, odds + _LEEWAY))
    far_beyond = good[0] + (good[0] - good[len(good) // 2]) * math.sqrt(scarcity)
    over_budget = good[1 + int(len(good) * budget)]  # one odd message does not close the Spam folder
    spam = float(max(max(min(cautious, far_beyond), lowest) + _DOUBT * doubt**2, over_budget))
    soonest, latest = max(spam - _SWAY, over_budget, lowest), min(spam + _SWAY, max(spam, cautious, spared))
    return Cutoffs(float(ham), spam, float(soonest), latest)
