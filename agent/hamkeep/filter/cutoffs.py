"""The action of least expected cost, as two cutoffs on the log-odds that a message is spam."""

import math
from typing import NamedTuple

from hamkeep.config.settings import FilterSettings
from hamkeep.log_odds import to_log_odds
from hamkeep.training.calibration import Calibration

# Costs, where a spam left in the inbox is 1.
_HAM_IN_UNSURE = 1.0  # it is seen late, and must be dragged back
_SPAM_IN_UNSURE = 1 / 3
_FRAUD_IN_INBOX = 15.0  # a spam that has drawn a warning
# Good mail in Spam costs this much more than in Unsure, divided by the budget: 26 in all by default. That
# keeps the budget, because little mail scores near the cutoff.
_LOSS_TIMES_BUDGET = 0.025


class Cutoffs(NamedTuple):
    ham: float
    spam: float


def choose_cutoffs(settings: FilterSettings, calibration: Calibration, *, warned: bool) -> Cutoffs:
    """Return the log-odds at which each two actions cost the same. A cutoff that the user fixed holds."""
    in_inbox = _FRAUD_IN_INBOX if warned else 1.0
    ham = math.log(_HAM_IN_UNSURE / (in_inbox - _SPAM_IN_UNSURE))
    spam = math.log1p(_LOSS_TIMES_BUDGET / settings.false_positive_budget / _SPAM_IN_UNSURE)
    # In case the odds are wrong for this mailbox, the budget is also checked on its own good mail. Half of
    # it is left for the good mail that was set aside.
    spam = max(spam, calibration.good_log_odds(settings.false_positive_budget / 2))
    if settings.spam_cutoff:
        spam = to_log_odds(settings.spam_cutoff)
    if settings.ham_cutoff:
        ham = to_log_odds(settings.ham_cutoff)
        return Cutoffs(ham, max(ham, spam))
    return Cutoffs(min(ham, spam), spam)
