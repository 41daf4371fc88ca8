"""Where the bars of the two pictures go, in percent of the room that each has."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from hamkeep.api import Clue
from hamkeep.app.sums import Sum, sum_from_score
from hamkeep.web import wording

_MARGIN = 0.15  # of the scale, at each end
_THINNEST = 0.6  # percent, so that a small share still shows
_CLUES_SHOWN = 6


class Span(NamedTuple):
    start: float
    size: float


class Step(NamedTuple):
    name: str
    amount: float  # in log-odds, to two decimals
    span: Span
    clues: tuple[Clue, ...] = ()


@dataclass(frozen=True)
class Waterfall:
    """Each step begins where the last one ended, so the last ends at the total."""

    steps: list[Step]
    total: float
    total_at: float
    ham_cutoff: float
    spam_cutoff: float
    ham_until: float
    spam_from: float
    silent: list[str]  # the classifiers that added nothing


def waterfall(total: Sum) -> Waterfall | None:
    if not total.cutoffs:
        return None
    parts = sorted((part for part in total.parts if part.matters), key=lambda part: -abs(part.contribution))
    amounts, end = [round(part.contribution, 2) for part in parts], round(total.log_odds, 2)
    amounts.insert(0, round(end - sum(amounts), 2))  # it takes the rounding, so the printed figures add up
    stops = [sum(amounts[:count]) for count in range(len(amounts) + 1)]
    ham, spam = (sum_from_score(cutoff).log_odds for cutoff in (total.cutoffs.ham, total.cutoffs.spam))
    lowest, highest = min(*stops, ham), max(*stops, spam)

    def at(value: float) -> float:
        return round(100 * (_MARGIN + (1 - 2 * _MARGIN) * (value - lowest) / (highest - lowest or 1)), 2)

    names = ["Where all mail starts", *(wording.classifier(part.name) for part in parts)]
    clues = [(), *(part.clues[:_CLUES_SHOWN] for part in parts)]
    spans = [
        Span(at(min(ends)), max(round(at(max(ends)) - at(min(ends)), 2), _THINNEST))
        for ends in pairwise(stops)
    ]
    silent = [wording.classifier(part.name) for part in total.parts if not part.matters]
    steps = list(map(Step, names, amounts, spans, clues))
    return Waterfall(steps, end, at(end), ham, spam, at(ham), at(spam), silent)


class Bar(NamedTuple):
    day: int
    series: int
    across: Span
    down: Span


@dataclass(frozen=True)
class Columns:
    bars: list[Bar]
    highest: int


def columns(days: Sequence[Sequence[int]]) -> Columns:
    """Each day's counts, stacked from the bottom."""
    highest, width, bars = max(map(sum, days)), 100 / len(days), []
    for day, counts in enumerate(days):
        across, top = Span(round((day + 0.15) * width, 2), round(0.7 * width, 2)), 100.0
        for series, count in enumerate(counts):
            if count:
                top -= (height := 100 * count / highest)
                bars.append(Bar(day, series, across, Span(round(top, 2), round(height, 2))))
    return Columns(bars, highest)
