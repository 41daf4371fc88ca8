"""Weighs each folder's evidence. One small network serves every folder, so it can judge one that is new.

Its weights were fitted on other mailboxes, by tests/tools/fit_filer.
"""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hamkeep.api import State
from hamkeep_plugins.ranker.features import Floats
from hamkeep_plugins.ranker.memory import EVIDENCE
from hamkeep_plugins.ranker.regression import softmax

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
# The steps of adaptation are AdaGrad's, but old ones fade, so that it can follow a change of habits.
_RATE, _LEAST_SQUARES, _FADING = 0.05, 5.0, 0.9993


class Weights(NamedTuple):
    inputs: Floats  # a row for each hidden unit, and a column for each of EVIDENCE
    biases: Floats
    outputs: Floats


class Ranking(NamedTuple):
    signals: Floats  # a row for each hidden unit and each of EVIDENCE, and a column for each folder
    shares: Floats  # the probability of each folder, if it is one of them
    known: float  # the probability that it is one of them


class Network:
    """The order of the folders adapts to the mailbox. Whether a message belongs in any does not.

    Lessons cannot show that: after a bulk drag, say, every one of them has belonged in a folder.
    """

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        # For each signal: what this mailbox adds to its weight, and the sum of its squared gradients.
        self._adaptation = np.zeros((2, sum(weights.inputs.shape)), np.float32)

    def rank(self, evidence: Floats, in_use: NDArray[np.bool_]) -> Ranking:
        inputs, biases, outputs = self._weights
        hidden = np.maximum(inputs @ evidence + biases[:, None], 0)
        scores = np.where(in_use, outputs @ hidden, np.float32(-np.inf))
        odds = float(np.exp(np.minimum(scores, 30)).sum())
        signals = np.concatenate([hidden, evidence])
        return Ranking(signals, softmax(scores + self._adaptation[0] @ signals), odds / (1 + odds))

    def learn(self, ranking: Ranking, folder: int) -> None:
        """Take a step of gradient descent. A folder's first lesson is not for this: it was not ranked."""
        gradient = ranking.signals[:, folder] - ranking.signals @ ranking.shares
        self._adaptation *= _FADING
        weights, squares = self._adaptation
        squares += gradient * gradient
        weights += _RATE * gradient / np.sqrt(squares + _LEAST_SQUARES)

    def export_state(self) -> State:
        return {"adaptation": self._adaptation}

    def load_state(self, state: State) -> None:
        self._adaptation = state["adaptation"]


@cache
def shipped() -> Weights:
    numbers = json.loads(WEIGHTS_FILE.read_bytes())
    inputs = np.array([numbers["inputs"][name] for name in EVIDENCE], np.float32).T.copy()
    return Weights(inputs, np.array(numbers["biases"], np.float32), np.array(numbers["outputs"], np.float32))
