"""One score from the classifiers that learn: a logistic regression on what lessons scored as new mail.

Classifiers agree on nearly all mail, so the regression alone would need thousands of lessons to tell them
apart. It therefore starts from shares that follow how well each has ranked the mail so far. The two classes
count equally, so the fused log-odds do not depend on how much of each happened to be in the folders.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hamkeep.training.arrays import Floats, Mask
from hamkeep.training.suspects import estimate_wrong_labels

_TYPICAL_LOG_ODDS = 3.0  # what a typical score is presumed to be worth
_PULL_TO_SHARES = 1.5
_PULL_TO_SIZE = 0.2
_PULL_TO_NO_BIAS = 0.3
_STEPS = 10
_TYPICAL_INPUT = math.asinh(2)


class Fusion(NamedTuple):
    """Each score is measured against the size of a typical one and squashed, since some run to thousands."""

    typical: tuple[float, ...]
    weights: tuple[float, ...]  # never negative
    bias: float

    def contributions(self, scores: Sequence[float | None]) -> list[float]:
        """What each score adds to the bias, in log-odds."""
        return [
            weight * math.asinh(2 * (score or 0.0) / typical) / _TYPICAL_INPUT
            for weight, score, typical in zip(self.weights, scores, self.typical, strict=True)
        ]

    def fuse_all(self, scores: Floats) -> Floats:
        fused: Floats = _inputs(scores, np.array(self.typical)) @ np.array(self.weights) + self.bias
        return fused


def fit_fusion(scores: Floats, spam: Mask, trust: Floats) -> Fusion:
    """`scores` has a column for each classifier, and `trust` is their `initial_trust`."""
    rarer = min(spam.sum(), (~spam).sum())
    if rarer < 2 or not len(trust):
        return Fusion((20.0,) * len(trust), tuple((trust / trust.sum()).tolist()), 0.0)

    # A handful of scores says little about the next, which must not seem huge beside them.
    typical = np.array([_typical_size(column) for column in scores.T]) * (1 + (6 / rarer) ** 2)
    errors = np.array([_misranked(column, spam) for column in scores.T])
    trust = trust * (errors + 0.01 / math.sqrt(rarer)) ** -3
    inputs, shares = _inputs(scores, typical), trust / trust.sum()
    wrong = estimate_wrong_labels(inputs @ shares, spam)
    *weights, bias = _regress(inputs, spam, np.where(spam, wrong.spam, wrong.ham), shares).tolist()
    return Fusion(tuple(typical.tolist()), tuple(weights), bias)


def _typical_size(scores: Floats) -> float:
    sizes = np.sort(np.abs(scores[scores != 0]))
    return max(float(sizes[len(sizes) // 2]), 1e-100) if len(sizes) else 1.0


def _inputs(scores: Floats, typical: Floats) -> Floats:
    return np.arcsinh(2 * scores / typical) / _TYPICAL_INPUT


def _misranked(scores: Floats, spam: Mask) -> float:
    """The share of ham and spam pairs that are in the wrong order, a tie counting half."""
    ham_scores, spam_scores = np.sort(scores[~spam]), np.sort(scores[spam])
    below = spam_scores.searchsorted(ham_scores, "left") + spam_scores.searchsorted(ham_scores, "right")
    return float(below.mean()) / (2 * len(spam_scores))


def _regress(inputs: Floats, spam: Mask, wrong: Floats, shares: Floats) -> Floats:
    """The weights and then the bias, by Newton's method, holding at zero those that would turn negative."""
    count = len(shares)
    inputs = np.column_stack([inputs, np.ones(len(inputs))])
    emphasis = 2 * np.where(spam, 1 - spam.mean(), spam.mean())
    signs = np.where(spam, 1.0, -1.0)

    off_shares = np.eye(count) - shares[:, None]
    pull = np.diag([_PULL_TO_SIZE] * count + [_PULL_TO_NO_BIAS])
    pull[:count, :count] += _PULL_TO_SHARES * off_shares.T @ off_shares
    prior = np.append(shares * _TYPICAL_LOG_ODDS, 0.0)

    weights = prior.copy()
    for _ in range(_STEPS):
        right = 0.5 + 0.5 * np.tanh(signs * (inputs @ weights) / 2)
        # A lesson far on the wrong side more likely has a wrong label, and must not flatten the whole fit.
        credible = right * (1 - wrong) / (right * (1 - wrong) + (1 - right) * wrong)
        slope = inputs.T @ (emphasis * signs * (right - credible)) + pull @ (weights - prior)
        curve = (inputs.T * (emphasis * right * (1 - right))) @ inputs + pull
        free = np.append((weights[:-1] > 0) | (slope[:-1] < 0), True)
        step = np.linalg.solve(curve[np.ix_(free, free)], slope[free])
        weights[free] -= step / max(1.0, np.abs(step).max() / 2)
        weights[:-1] = np.maximum(weights[:-1], 0)
    return weights
