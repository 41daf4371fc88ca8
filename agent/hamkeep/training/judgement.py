"""What the model says of a message."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hamkeep.api import Clue, Label
from hamkeep.terms import Verdict

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    log_odds: float
    score: float
    sender_label: Label | None = None  # what the user has shown its sender's mail to be
    rule: str | None = None  # in words, if something overruled the score
    unaided: float | None = None  # the log-odds by the classifiers that need no spam


@dataclass(frozen=True)
class Opinion:
    """One classifier's part in a judgement. The weights of all of them add up to 1."""

    name: str
    log_odds: float | None
    weight: float
    clues: list[Clue]  # none if it has no say
    contribution: float  # to the judgement's log-odds


@dataclass(frozen=True)
class Explanation:
    judgement: Judgement
    ham_cutoff: float
    spam_cutoff: float
    opinions: list[Opinion]
    usual_spam_cutoff: float  # before the look of the sender moved it


def to_score(log_odds: float) -> float:
    odds = math.exp(-abs(log_odds))
    return (1 if log_odds > 0 else odds) / (1 + odds)


def to_log_odds(score: float) -> float:
    return math.log(score / (1 - score))
