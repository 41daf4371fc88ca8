"""Where ham ends and where spam begins, from the scores that mail got before it was learned."""

from typing import NamedTuple

import numpy as np

from hamkeep.config.settings import FilterSettings
from hamkeep.learning.judgement import to_log_odds
from hamkeep.learning.track import Floats, Trials
from hamkeep.terms import Verdict


class Cutoffs(NamedTuple):
    """In log-odds."""

    ham: float
    spam: float

    def verdict(self, log_odds: float) -> Verdict:
        if log_odds >= self.spam:
            return Verdict.SPAM
        return Verdict.UNSURE if log_odds > self.ham else Verdict.HAM


def choose_cutoffs(fused: Floats, trials: Trials, settings: FilterSettings) -> Cutoffs:
    recent = fused[~trials.spam][len(fused[~trials.spam]) // 4 :]
    spam = max(2.0, float(np.quantile(recent, 1 - settings.false_positive_budget)) if len(recent) else 0)
    ham = -1.5
    if settings.spam_cutoff:
        spam = to_log_odds(settings.spam_cutoff)
    if settings.ham_cutoff:
        ham = to_log_odds(settings.ham_cutoff)
        spam = max(spam, ham)
    return Cutoffs(min(ham, spam), spam)
