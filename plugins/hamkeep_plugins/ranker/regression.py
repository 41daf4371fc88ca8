"""An online softmax regression on a message's terms, which learns what tells the folders apart."""

import numpy as np

from hamkeep_plugins.ranker.features import Floats
from hamkeep_plugins.ranker.tables import SLOT_BITS, Terms, with_room

EVIDENCE = ("regression_score", "regression_share", "regression_log_share")

_BITS = 19
_RATE = 1.5
_FIELD_WEIGHTS = np.array([0.8, 0.7, 1.5, 0.3], np.float32)
_LEAST_ERROR = 0.02  # smaller ones would fill the table with noise
_MARGIN = 1024


class Regression:
    """A term's weight for folder N lies N places after its slot, so the table need not grow with folders."""

    def __init__(self) -> None:
        self.weights = np.zeros((1 << _BITS) + _MARGIN, np.float32)

    def scores(self, terms: Terms, folders: int) -> Floats:
        step = self.weights.itemsize
        windows: Floats = np.ndarray((1 << _BITS, folders), np.float32, self.weights, strides=(step, step))
        scores: Floats = _inputs(terms) @ windows[terms.slots >> SLOT_BITS - _BITS]
        return scores

    def evidence(self, scores: Floats) -> Floats:
        """Return a row for each of EVIDENCE."""
        shares = softmax(scores)
        return np.array([scores / 3, shares, np.log(shares + 5e-5) / 3])

    def learn(self, terms: Terms, scores: Floats, folder: int) -> None:
        self.weights = with_room(self.weights, (1 << _BITS) + folder, _MARGIN)
        errors = -softmax(with_room(scores, folder, 1))
        errors[folder] += 1
        slots, steps = terms.slots >> SLOT_BITS - _BITS, _RATE * _inputs(terms)
        (wrong,) = (np.abs(errors) > _LEAST_ERROR).nonzero()
        self.weights[slots[:, None] + wrong] += steps[:, None] * errors.take(wrong)


def softmax(scores: Floats) -> Floats:
    powers: Floats = np.exp(scores - scores.max())
    powers /= powers.sum()
    return powers


def _inputs(terms: Terms) -> Floats:
    """Each field is scaled apart, or the text would drown the rest."""
    lengths = np.sqrt(np.vecdot(terms.shares, terms.shares) + np.float32(1e-9))
    inputs: Floats = _FIELD_WEIGHTS / lengths @ terms.shares
    return inputs
