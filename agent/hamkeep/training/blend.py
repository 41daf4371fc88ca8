"""One probability from two kinds of evidence: the mailbox's own lessons, and knowledge of mail in general.

Classifiers that learn from one mailbox take whatever is unlike its good mail for spam, and any advert for
good if it gets many. So their fused score counts only as far as it lies outside the range that any honest
stranger might get. The score of the classifiers that need no spam always counts.
"""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from hamkeep.api import State
from hamkeep.training.arrays import Floats, Mask
from hamkeep.training.fusion import Fusion, fit_fusion
from hamkeep.training.readiness import MINIMUM_HAM_ALONE, MINIMUM_LESSONS

WEIGHTS_FILE = Path(__file__).with_name("blend.json")
_MOST_STRANGERS = 0.85  # the share of them that score under the top of their range
_NARROWEST = (-1.5, 2.5)  # in log-odds. Real strangers vary more than those that ship


class ClassifierMetadata(NamedTuple):
    """What a classifier says of itself."""

    initial_trust: float
    needs_spam: bool


class BlendWeights(NamedTuple):
    """Of a logistic regression on `blend_inputs`. tests/tools/fit_knowledge fits them."""

    general: float
    learned: float
    bias: float


class Blend(NamedTuple):
    """Scores come in the order of the classifiers, with 0 or None where one abstains."""

    fusion: Fusion  # its weights are 0 for the classifiers that need no spam, and for all without spam
    general_trust: tuple[float, ...]  # 0 for those that need spam
    strangers: tuple[float, float] = _NARROWEST  # the range of their fused scores

    def log_odds_of_all(self, scores: Floats) -> Floats:
        """Return each row's log-odds."""
        learned, general = self.fusion.fuse_all(scores), self.general_scores(scores)
        blended = blend_inputs(general, learned, self.strangers) @ np.array(shipped_weights())
        return np.where((general != 0) & ~(scores * self.fusion.weights).any(axis=1), general, blended)

    def general_scores(self, scores: Floats) -> Floats:
        """Return each row's mean by the classifiers that need no spam, or 0 if they all abstain."""
        return np.asarray(self._general_terms(scores).sum(axis=1))

    def _general_terms(self, scores: Floats) -> Floats:
        trust = (scores != 0) * self.general_trust
        return np.asarray(scores * trust / np.maximum(trust.sum(axis=1, keepdims=True), 1e-300))

    def weights(self) -> list[float]:
        """Return each classifier's say in a typical verdict. They add up to 1, unless none has any."""
        fitted, learned, general = shipped_weights(), np.array(self.fusion.weights), self.general_trust
        says = fitted.learned * learned / (learned.sum() or 1)
        says += fitted.general * np.array(general) / (sum(general) or 1)
        return list((says / (says.sum() or 1)).tolist())

    def contributions(self, scores: Sequence[float | None]) -> list[float]:
        """Return what each score adds to the log-odds. The rest is the same for most mail."""
        (general,) = self._general_terms(np.array([[score or 0.0 for score in scores]]))
        learned = np.array(self.fusion.contributions(scores))
        if not learned.any():
            return list(general.tolist())
        learned += self.fusion.bias * np.array(self.fusion.weights) / sum(self.fusion.weights)
        fused, fitted = learned.sum(keepdims=True), shipped_weights()
        counted = blend_inputs(general.sum(keepdims=True), fused, self.strangers)[0, 1] / (fused[0] or 1)
        return list((general * fitted.general + learned * counted * fitted.learned).tolist())

    def export_state(self) -> State:
        typical, weights, bias = self.fusion
        rows = np.array([typical, weights, self.general_trust])
        return {"blend": rows, "offsets": np.array([bias, *self.strangers])}

    @classmethod
    def from_state(cls, state: State) -> Self:
        typical, weights, trust = map(tuple, state["blend"].tolist())
        bias, low, high = state["offsets"].tolist()
        return cls(Fusion(typical, weights, bias), trust, (low, high))


def fit_blend(scores: Floats, spam: Mask, metadata: Sequence[ClassifierMetadata]) -> Blend:
    """`scores` are those that the lessons got as new mail, a row each."""
    trust = np.array([each.initial_trust for each in metadata])
    learns = np.array([each.needs_spam for each in metadata], bool)
    typical, weights, bias = np.ones(len(trust)), np.zeros(len(trust)), 0.0
    too_few = min(spam.sum(), (~spam).sum()) < MINIMUM_LESSONS
    ham_alone = (~spam).sum() >= MINIMUM_HAM_ALONE and not learns.all()
    if not (too_few and (ham_alone or scores[:, ~learns].any())):
        typical[learns], weights[learns], bias = fit_fusion(scores[:, learns], spam, trust[learns])
    fusion = Fusion(tuple(typical.tolist()), tuple(weights.tolist()), bias)
    return Blend(fusion, tuple((trust * ~learns).tolist()))


def strangers_range(fused: Floats) -> tuple[float, float]:
    """Return the range in which good mail from strangers scores, given the fused scores of some."""
    low, high = _NARROWEST
    return low, max(float(np.quantile(fused, _MOST_STRANGERS)), high)


def blend_inputs(general: Floats, learned: Floats, strangers: tuple[float, float]) -> Floats:
    """Return a row for each message, with a column for each of `BlendWeights`."""
    # Without a general score, nothing else could judge a stranger.
    allowed_for = np.where(general != 0, learned.clip(*strangers), 0)
    return np.array([general, learned - allowed_for, np.ones(len(general))]).T


@cache
def shipped_weights() -> BlendWeights:
    return BlendWeights(**json.loads(WEIGHTS_FILE.read_bytes()))
