"""Robinson's ratings, combined by their geometric means, as in b8."""

import math
from collections.abc import Mapping

import numpy as np
from pydantic import NonNegativeInt

from hamkeep.api import Classifier, hookimpl
from hamkeep_plugins.counts import Floats
from hamkeep_plugins.rating import RatingClassifier, RatingOptions


class GeometricOptions(RatingOptions):
    most_tokens: NonNegativeInt = 30  # b8's 15 are too few once headers are tokens as well


class Geometric(RatingClassifier):
    options_type = GeometricOptions

    def _combine(self, ratings: Floats) -> float:
        if not len(ratings):
            return 0.0
        p = -math.expm1(np.log(1 - ratings).sum() / len(ratings))
        q = -math.expm1(np.log(ratings).sum() / len(ratings))
        # The score (1 + (P - Q) / (P + Q)) / 2 is P / (P + Q).
        return math.log(p / q)


@hookimpl
def hamkeep_classifiers() -> Mapping[str, type[Classifier]]:
    return {"geometric": Geometric}
