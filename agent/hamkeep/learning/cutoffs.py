"""Where ham ends and where spam begins, from the scores that mail got before it was learned.

One in a thousand cannot be measured on a few hundred messages. The spam cutoff therefore starts where
well-calibrated log-odds would keep the budget, and leaves that place only as far as the account's ham shows.
"""

import math
from typing import NamedTuple

import numpy as np

from hamkeep.config.settings import FilterSettings
from hamkeep.learning.judgement import to_log_odds
from hamkeep.learning.track import Floats, Mask, Trials
from hamkeep.terms import Source, Verdict

_WINDOW = 6000  # lessons of each class; more for a budget too small to show in so few

# With true log-odds, a cutoff at ln(1 / budget) would keep the budget even if all spam scored right on it.
# The constants here were set on both public corpora, in several orders.
_SPAM_NEAR_CUTOFF = 0.075
# Ham that is lost in a Spam folder which nobody opens never enters the record, so the record flatters.
# Aiming below the budget, and limiting how far the cutoff can fall, keeps it from ratcheting down.
_AIM = 0.7
_MOST_FALL = 1.6
_LOWEST_SPAM_CUTOFF = 0.5
_TAIL = 12  # the fewest top scores from which the tail is estimated
_ODD_ONES = 2  # so many ham may outscore the cutoff without raising it: a rescued newsletter or two
_SPARED, _SPARED_AT_FIRST = 0.045, 0.19  # shares of spam that may go to Unsure for caution's sake
_SOME_HAM = 300
_SPAM_WINDOW = 1000
_RISE_AT_FIRST, _MOST_RISE = 0.6, 1.1
_SURE = 2.0
_GREY = 0.4  # of a typical score

_HAM_CUTOFF = -1.6  # a spam left in the inbox counts as much as five good messages in Unsure
_HAM_IN_UNSURE = 0.02  # the share beyond which the ham cutoff rises
_HAM_WINDOW = 300
_HIGHEST_HAM_CUTOFF = 0.0


class Cutoffs(NamedTuple):
    """In log-odds."""

    ham: float
    spam: float

    def verdict(self, log_odds: float) -> Verdict:
        if log_odds >= self.spam:
            return Verdict.SPAM
        return Verdict.UNSURE if log_odds > self.ham else Verdict.HAM


def choose_cutoffs(fused: Floats, trials: Trials, settings: FilterSettings) -> Cutoffs:
    """`fused` holds the log-odds that today's fusion gives each trial. A fixed cutoff always holds."""
    if settings.spam_cutoff:
        spam = to_log_odds(settings.spam_cutoff)
    else:
        # With and without the spam that nobody reviewed, so that it can only raise the cutoff.
        budget, seen = settings.false_positive_budget, _reviewed(trials)
        spam = max(_spam_cutoff(fused, trials, budget), _spam_cutoff(fused[seen], trials.where(seen), budget))
    if settings.ham_cutoff:
        ham = to_log_odds(settings.ham_cutoff)
        return Cutoffs(ham, max(ham, spam))
    return Cutoffs(min(_ham_cutoff(fused, trials), spam), spam)


def _spam_cutoff(fused: Floats, trials: Trials, budget: float) -> float:
    recent = trials.recent(max(_WINDOW, round(3 / budget)))
    fused, trials = fused[recent], trials.where(recent)
    possible_ham, sure_ham = _ham_scores(fused, trials)
    presumed = math.log(_SPAM_NEAR_CUTOFF / budget)
    enough = -math.inf if _is_clear_cut(fused, trials) else _high_estimate(possible_ham, budget * _AIM)
    needed = _ranked(sure_ham, max(_ODD_ONES, round(len(sure_ham) * budget)))

    # The budget is a ceiling: more caution is worth a little spam in Unsure, above all at first.
    inexperience = _SOME_HAM / (_SOME_HAM + len(sure_ham))
    spared = _SPARED + _SPARED_AT_FIRST * inexperience
    cheap = _quantile(fused[trials.recent(_SPAM_WINDOW) & trials.spam], spared)
    cautious = min(cheap, presumed + _MOST_RISE, enough + 2 * _MOST_RISE)
    usual = min(presumed + _RISE_AT_FIRST * inexperience**2, enough)
    return max(usual, cautious, needed, presumed - _MOST_FALL, _LOWEST_SPAM_CUTOFF)


def _ham_cutoff(fused: Floats, trials: Trials) -> float:
    recent = trials.recent(_WINDOW)
    fused, trials = fused[recent], trials.where(recent)
    later = trials.recent(max(_HAM_WINDOW, int((~trials.spam).sum()) // 2))
    _, ham = _ham_scores(fused[later], trials.where(later))
    crowded = _ranked(ham, max(1, int(len(ham) * _HAM_IN_UNSURE)))
    return min(max(_HAM_CUTOFF, crowded), _HIGHEST_HAM_CUTOFF)


def _ham_scores(fused: Floats, trials: Trials) -> tuple[Floats, Floats]:
    """Highest first: without what is surely spam under a wrong label, and without what may be.

    Such spam scores like any spam, so what lies above the median spam is about half of it. A label that the
    user gave by a move is believed.
    """
    typical_spam = max(_quantile(fused[trials.spam], 0.5), _SURE)
    ranked = np.flatnonzero(~trials.spam)[np.argsort(-fused[~trials.spam], kind="stable")]
    ham, fallible = fused[ranked], ~trials.given_by(Source.USER)[ranked]
    surely_spam = fallible & (ham > typical_spam)
    maybe_spam = fallible & (ham > 0) & (np.cumsum(fallible) <= 3 * surely_spam.sum())
    return ham[~surely_spam], ham[~maybe_spam]


def _is_clear_cut(fused: Floats, trials: Trials) -> bool:
    """Whether the two classes are so unlike that nothing falls between them, bar a few corrections."""
    seen = _reviewed(trials)
    grey = seen & (np.abs(fused) < _GREY * _quantile(np.abs(fused), 0.5))
    corrected = (grey & trials.given_by(Source.USER)).sum()
    right = seen & (np.where(trials.spam, fused, -fused) >= _SURE)
    fewest_right = min((right & trials.spam).sum(), (right & ~trials.spam).sum())
    strays = grey.sum() - min(corrected, _ODD_ONES)
    return bool((strays == 0 and fewest_right >= 4) or (strays == 1 and fewest_right >= 9))


def _high_estimate(ham: Floats, share: float) -> float:
    """The score that this share of ham exceeds if the tail is exponential, plus 1.5 standard errors."""
    top = max(_TAIL, round(3 * share * len(ham)))
    if len(ham) <= 2 * top:
        return math.inf
    decay = float(ham[:top].mean() - ham[top])
    reach = math.log(top / len(ham) / share)
    return float(ham[top]) + decay * (reach + 1.5 * math.sqrt((1 + reach**2) / top))


def _reviewed(trials: Trials) -> Mask:
    return ~trials.given_by(Source.VERDICT, Source.PROVIDER)


def _ranked(scores: Floats, rank: int) -> float:
    return float(scores[rank]) if rank < len(scores) else -math.inf


def _quantile(scores: Floats, share: float) -> float:
    return _ranked(np.sort(scores), int(len(scores) * share))
