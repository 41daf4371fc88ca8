"""The measures of a filter. Throughout, `is_spam` holds the labels, and a higher score means spam."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hamkeep.api import Label
from hamkeep.terms import Verdict

Scores = NDArray[np.float64]
Truths = NDArray[np.bool_]

Z_95 = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% limits."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Tally:
    """Where mail went. Ham in Spam is lost; spam left in the inbox is missed."""

    ham: int
    spam: int
    ham_lost: int
    spam_missed: int
    ham_unsure: int
    spam_unsure: int

    @classmethod
    def of(cls, outcomes: Iterable[tuple[Label, Verdict]]) -> Self:
        counts = Counter(outcomes)
        return cls(
            ham=sum(counts[Label.HAM, verdict] for verdict in Verdict),
            spam=sum(counts[Label.SPAM, verdict] for verdict in Verdict),
            ham_lost=counts[Label.HAM, Verdict.SPAM],
            spam_missed=counts[Label.SPAM, Verdict.HAM],
            ham_unsure=counts[Label.HAM, Verdict.UNSURE],
            spam_unsure=counts[Label.SPAM, Verdict.UNSURE],
        )

    @property
    def rates(self) -> dict[str, float | None]:
        """Each as a share of its class, and `unsure` as a share of all mail."""
        return {
            "ham_lost": share(self.ham_lost, self.ham),
            "spam_missed": share(self.spam_missed, self.spam),
            "ham_unsure": share(self.ham_unsure, self.ham),
            "spam_unsure": share(self.spam_unsure, self.spam),
            "unsure": share(self.ham_unsure + self.spam_unsure, self.ham + self.spam),
        }


@dataclass(frozen=True)
class Confusion:
    """The outcome of one cutoff, with no Unsure. Spam is the positive class."""

    true_positives: int
    false_positives: int
    true_negatives: int
    false_negatives: int

    @classmethod
    def of(cls, is_spam: Truths, scores: Scores, cutoff: float = 0.0) -> Self:
        """Only a score above the cutoff counts as spam."""
        caught = scores > cutoff
        cells = (caught & is_spam, caught & ~is_spam, ~caught & ~is_spam, ~caught & is_spam)
        return cls(*(int(cell.sum()) for cell in cells))

    @property
    def errors(self) -> int:
        return self.false_positives + self.false_negatives

    @property
    def rates(self) -> dict[str, float | None]:
        """Recall is also called sensitivity, and precision the positive predictive value."""
        right = self.true_positives + self.true_negatives
        return {
            "accuracy": share(right, right + self.errors),
            "error_rate": share(self.errors, right + self.errors),
            "precision": share(self.true_positives, self.true_positives + self.false_positives),
            "recall": share(self.true_positives, self.true_positives + self.false_negatives),
            "specificity": share(self.true_negatives, self.true_negatives + self.false_positives),
            "negative_predictive_value": share(
                self.true_negatives, self.true_negatives + self.false_negatives
            ),
        }


def share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def roc_error(is_spam: Truths, scores: Scores) -> Estimate:
    """1-ROCA%: the percentage of ham and spam pairs in the wrong order, a tie counting half.

    The limits are DeLong's, taken on the logit scale so that they stay above zero. Both classes must occur.
    """
    by_ham, by_spam = _misplacements(is_spam, scores)
    error, variance = float(by_spam.mean()), _variance_of_mean(by_ham) + _variance_of_mean(by_spam)
    if not variance:
        # No spread to go by, as when every pair is in order: the rule of three, on the independent pairs.
        doubt = 3 / min(len(by_ham), len(by_spam))
        return Estimate(100 * error, 100 * max(error - doubt, 0), 100 * min(error + doubt, 1))
    factor = math.exp(Z_95 * math.sqrt(variance) / (error * (1 - error)))
    odds = error / (1 - error)
    return Estimate(100 * error, 100 * odds / (odds + factor), 100 * odds / (odds + 1 / factor))


def roc_gain(is_spam: Truths, scores: Scores, baseline: Scores) -> Estimate:
    """How much lower 1-ROCA% is for `scores` than for `baseline` on the same mail, by DeLong's test."""
    pairs = zip(_misplacements(is_spam, baseline), _misplacements(is_spam, scores), strict=True)
    by_ham, by_spam = (before - after for before, after in pairs)
    gain = 100 * float(by_spam.mean())
    doubt = 100 * Z_95 * math.sqrt(_variance_of_mean(by_ham) + _variance_of_mean(by_spam))
    return Estimate(gain, gain - doubt, gain + doubt)


def roc_curve(is_spam: Truths, scores: Scores) -> tuple[Scores, Scores]:
    """The shares of ham lost and of spam missed, with each distinct score as the cutoff."""
    cutoffs = np.unique(scores)
    ham, spam = np.sort(scores[~is_spam]), np.sort(scores[is_spam])
    return 1 - ham.searchsorted(cutoffs, "right") / len(ham), spam.searchsorted(cutoffs, "right") / len(spam)


def cutoff_losing(is_spam: Truths, scores: Scores, false_positives: int) -> float:
    """The lowest cutoff that leaves no more than this many ham above it."""
    ham = np.sort(scores[~is_spam])
    return float(ham[-1 - false_positives]) if false_positives < len(ham) else -math.inf


def at_false_positives(is_spam: Truths, scores: Scores, false_positives: int) -> Confusion:
    """The outcome of the best cutoff, in hindsight, that loses no more than this many ham."""
    return Confusion.of(is_spam, scores, cutoff_losing(is_spam, scores, false_positives))


def _misplacements(is_spam: Truths, scores: Scores) -> tuple[Scores, Scores]:
    """For each ham the share of the spam below it, and for each spam the share of the ham above it."""
    ham, spam = scores[~is_spam], scores[is_spam]
    return _share_below(ham, spam), _share_below(-spam, -ham)


def _share_below(scores: Scores, others: Scores) -> Scores:
    others = np.sort(others)
    return (others.searchsorted(scores, "left") + others.searchsorted(scores, "right")) / (2 * len(others))


def _variance_of_mean(values: Scores) -> float:
    return float(values.var(ddof=1)) / len(values) if np.ptp(values) else 0.0
