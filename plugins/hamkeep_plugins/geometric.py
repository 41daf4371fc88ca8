"""Robinson's ratings, combined by their geometric means, as in b8."""

import math
from collections.abc import Mapping

from pydantic import NonNegativeInt

from hamkeep.api import Classifier, hookimpl
from hamkeep_plugins.counts import Floats
from hamkeep_plugins.rating import RatingClassifier, RatingOptions, log_sums


class GeometricOptions(RatingOptions):
    most_tokens: NonNegativeInt = 30  # b8's 15 are too few once headers are tokens as well


class Geometric(RatingClassifier):
    options_type = GeometricOptions

    def _combine(self, ratings: Floats, sizes: list[int]) -> list[float]:
        return list(map(_log_odds, *log_sums(ratings, sizes), sizes))


def _log_odds(ham_sum: float, spam_sum: float, size: int) -> float:
    """Return a message's score, given its two `log_sums` and how many ratings it has."""
    if not size:
        return 0.0
    p, q = -math.expm1(ham_sum / size), -math.expm1(spam_sum / size)
    # The score (1 + (P - Q) / (P + Q)) / 2 is P / (P + Q).
    return math.log(p / q)


@hookimpl
def hamkeep_classifiers() -> Mapping[str, type[Classifier]]:
    return {"geometric": Geometric}
