"""What was learned from other people's mail, and ships as numbers. tests/tools/fit_knowledge writes it."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hamkeep.api import Document, Hashes
from hamkeep_plugins.arrays import distinct

WORDS_FILE, WEIGHTS_FILE = (Path(__file__).with_name(name) for name in ("words.npy", "weights.json"))
#: A row for each token: the top half of its hash, and its weight in each of two logistic regressions.
WORD = np.dtype([("key", "<u4"), ("spam", "<f2"), ("bulk", "<f2")])
#: The inputs of the regression that are not traits.
WORDING, EXCUSED, BIAS = "wording", "excused", "bias"

_WORDS_READ = 400  # filler after a pitch must not drown it
_HALF = np.array(32, np.uint64)


class Wording(NamedTuple):
    spam: float  # how much it reads like spam in general; 0 if no word is known
    bulk: float  # from 0 for a person's letter to 1 for an advert or a notice


class Vocabulary:
    def __init__(self, rows: NDArray[np.void], bulk_bias: float) -> None:
        self.rows, self.bulk_bias = rows, bulk_bias
        self._keys = np.ascontiguousarray(rows["key"])
        self._weights = np.column_stack([rows["spam"], rows["bulk"]]).astype(np.float32)

    def read(self, document: Document) -> Wording:
        keys, scale = features_of(document)
        places = self._keys.searchsorted(keys)
        known = places.compress(self._keys.take(places, mode="clip") == keys)
        spam, bulk = (self._weights.take(known, axis=0).sum(axis=0) * scale).tolist()
        return Wording(spam, 0.5 + 0.5 * math.tanh((bulk + self.bulk_bias) / 2))


@dataclass(frozen=True)
class Knowledge:
    vocabulary: Vocabulary
    #: Of each input, in log-odds: in a person's letter, and in bulk mail.
    weights: Mapping[str, tuple[float, float]]
    #: The share of good mail that has each trait which speaks for spam.
    usual_shares: Mapping[str, float]

    def weight(self, name: str, bulk: float) -> float:
        in_letter, in_bulk = self.weights[name]
        return in_letter + bulk * (in_bulk - in_letter)


def features_of(document: Document) -> tuple[NDArray[np.uint32], float]:
    """Return the keys of its first words and its traits, and what each counts for: less in a long text."""
    words = document.words.hashes[:_WORDS_READ]
    keys = distinct(keys_of(np.concatenate([words, document.traits.hashes])))
    return keys, 1 / math.sqrt(len(keys) + 1)


def keys_of(hashes: Hashes) -> NDArray[np.uint32]:
    return (hashes >> _HALF).astype(np.uint32)


@cache
def shipped() -> Knowledge:
    numbers = json.loads(WEIGHTS_FILE.read_bytes())
    vocabulary = Vocabulary(np.load(WORDS_FILE), numbers["bulk_bias"])
    return Knowledge(vocabulary, numbers["weights"], numbers["usual_shares"])
