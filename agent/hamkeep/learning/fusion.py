"""One score from several classifiers: a logistic regression on their track record."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hamkeep.learning.track import Floats, Trials


class Fusion(NamedTuple):
    weights: tuple[float, ...]
    bias: float

    def fuse(self, scores: Sequence[float | None]) -> float:
        pairs = zip(self.weights, scores, strict=True)
        return self.bias + sum(weight * math.asinh(score or 0.0) for weight, score in pairs)

    def fuse_all(self, scores: Floats) -> Floats:
        return np.arcsinh(scores) @ np.array(self.weights) + self.bias


def fit_fusion(trials: Trials) -> Fusion:
    members = trials.scores.shape[1]
    inputs = np.column_stack([np.arcsinh(trials.scores[-4000:]), np.ones(len(trials.spam[-4000:]))])
    spam = trials.spam[-4000:]
    prior = np.array([2 / max(members, 1)] * members + [0.0])
    weights = prior.copy()
    for _ in range(8):
        chance = 0.5 + 0.5 * np.tanh(inputs @ weights / 2)
        slope = inputs.T @ (chance - spam) + 4 * (weights - prior)
        curve = (inputs.T * (chance * (1 - chance) + 0.005)) @ inputs + 4 * np.eye(members + 1)
        free = np.append((weights[:-1] > 0) | (slope[:-1] < 0), True)
        weights[free] -= np.linalg.solve(curve[np.ix_(free, free)], slope[free])
        weights[:-1] = np.maximum(weights[:-1], 0)
    return Fusion(tuple(weights[:-1].tolist()), float(weights[-1]))
