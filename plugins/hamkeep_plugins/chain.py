"""The Bayes chain rule: each token's rating updates the odds in turn, starting from the share of spam."""

import math
from collections.abc import Mapping

from pydantic import NonNegativeInt

from hamkeep.api import Classifier, hookimpl
from hamkeep_plugins.arrays import segment_sums
from hamkeep_plugins.counts import Floats
from hamkeep_plugins.rating import RatingClassifier, RatingOptions, log_odds_of


class ChainOptions(RatingOptions):
    # The rule takes tokens as independent. Over all of them, length outweighs evidence.
    most_tokens: NonNegativeInt = 30


class Chain(RatingClassifier):
    options_type = ChainOptions

    def _combine(self, ratings: Floats, sizes: list[int]) -> list[float]:
        ham, spam = self._counts.messages
        return [math.log(spam / ham) + evidence for evidence in segment_sums(log_odds_of(ratings), sizes)]


@hookimpl
def hamkeep_classifiers() -> Mapping[str, type[Classifier]]:
    return {"chain": Chain}
