"""How a score came about: a baseline and one contribution for each classifier, which add up."""

import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from hamkeep.api import Clue
from hamkeep.log_odds import to_log_odds, to_score

NEGLIGIBLE = 0.005  # log-odds
_MOST_STRETCH = 4.0  # about what the fusion makes of a squashed score; beyond it lies the baseline's part


class Cutoffs(NamedTuple):
    """As scores."""

    ham: float
    spam: float


@dataclass(frozen=True)
class Part:
    """One classifier's."""

    name: str
    log_odds: float | None  # its own, or None if it abstained
    weight: float  # all of them add up to 1
    contribution: float  # to the sum, in log-odds
    clues: tuple[Clue, ...]  # strongest first; none if it has no say

    @property
    def matters(self) -> bool:
        """Whether it moved the sum enough to show in two decimals."""
        return abs(self.contribution) >= NEGLIGIBLE

    @property
    def score(self) -> float | None:
        return None if self.log_odds is None else to_score(self.log_odds)


@dataclass(frozen=True)
class Sum:
    log_odds: float = 0.0
    score: float | None = None  # None if no model judged the message
    parts: tuple[Part, ...] = ()  # none if the history has kept only the score
    cutoffs: Cutoffs | None = None  # likewise
    estimated: bool = False  # the contributions were not recorded, and are shared out by weight
    warnings: tuple[str, ...] = ()

    @property
    def baseline(self) -> float:
        """Before any classifier has spoken: the part that is the same for most mail."""
        return self.log_odds - sum(part.contribution for part in self.parts)


def sum_from_score(score: float | None) -> Sum:
    if score is None:
        return Sum()
    return Sum(to_log_odds(min(max(score, sys.float_info.min), math.nextafter(1, 0))), score)


def sum_from_explanation(stored: Mapping[str, Any]) -> Sum:
    """From an `Explanation` as the history holds it. Version 0.1.0 recorded no contributions."""
    log_odds, opinions = stored["judgement"]["log_odds"], stored["opinions"]
    estimated = any("contribution" not in opinion for opinion in opinions)
    contributions = _estimate(opinions, log_odds) if estimated else [one["contribution"] for one in opinions]
    cutoffs, warnings = Cutoffs(stored["ham_cutoff"], stored["spam_cutoff"]), stored.get("warnings", ())
    parts = tuple(map(_part, opinions, contributions))
    return Sum(log_odds, stored["judgement"]["score"], parts, cutoffs, estimated, tuple(warnings))


def _part(opinion: Mapping[str, Any], contribution: float) -> Part:
    has_say = opinion["weight"] and opinion["log_odds"] is not None
    clues = tuple(map(Clue._make, opinion["clues"])) if has_say else ()
    return Part(opinion["name"], opinion["log_odds"], opinion["weight"], contribution or 0.0, clues)


def _estimate(opinions: Sequence[Mapping[str, Any]], log_odds: float) -> list[float]:
    """Squashed and weighed as the fusion does it, and stretched towards the total if they point that way."""
    squashed = [opinion["weight"] * math.asinh(opinion["log_odds"] or 0.0) for opinion in opinions]
    total = sum(squashed)
    stretch = min(log_odds / total, _MOST_STRETCH) if total * log_odds > 0 else 1.0
    return [stretch * each for each in squashed]
