"""Robinson's ratings, combined by Fisher's method, as in bogofilter and SpamBayes."""

from collections.abc import Mapping

import numpy as np

from hamkeep.api import Classifier, hookimpl
from hamkeep_plugins.chi_square import log_tails
from hamkeep_plugins.counts import Floats
from hamkeep_plugins.rating import Deviation, RatingClassifier, RatingOptions, Strength, log_sums


class FisherOptions(RatingOptions):
    # A higher min_dev helps mail with many header tokens and hurts short mail; this one serves both.
    strength: Strength = 0.2
    min_dev: Deviation = 0.375


class Fisher(RatingClassifier):
    options_type = FisherOptions

    def _combine(self, ratings: Floats, sizes: list[int]) -> list[float]:
        return list(map(_log_odds, *log_sums(ratings, sizes), sizes))


def _log_odds(ham_sum: float, spam_sum: float, size: int) -> float:
    """Return a message's score, given its two `log_sums` and how many ratings it has."""
    if not size:
        return 0.0
    p, not_p = log_tails(-2 * ham_sum, 2 * size)
    q, not_q = log_tails(-2 * spam_sum, 2 * size)
    # The score (1 + Q - P) / 2 rounds to 0 or 1 for most mail. Its odds, (Q + (1 - P)) / (P + (1 - Q)),
    # are sums of tails, with no subtraction to lose them.
    return float(np.logaddexp(q, not_p) - np.logaddexp(p, not_q))


@hookimpl
def hamkeep_classifiers() -> Mapping[str, type[Classifier]]:
    return {"fisher": Fisher}
