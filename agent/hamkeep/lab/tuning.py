"""b8's and Piwinger's grids: choose a classifier's options on one part of the mail, and confirm on another.

The best of fifty settings always beats the current one on the mail that picked it. Only a gain that is still
clear on mail that had no say in the choice is recommended.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import product
from typing import Any

import numpy as np

from hamkeep.api import Label, Revision, Size
from hamkeep.errors import UsageError
from hamkeep.lab.corpus import Corpus, Scored
from hamkeep.lab.holdout import Deck, Positions
from hamkeep.lab.metrics import Confusion, Estimate, Scores, roc_error, roc_gain
from hamkeep.log_odds import to_log_odds
from hamkeep.terms import Progress, no_progress
from hamkeep.training.registry import create_classifiers, installed

Table = Mapping[str, Any]

STRENGTHS = (0.01, 0.03, 0.1, 0.3, 0.6, 1.0)
MIN_DEVS = (0.0, 0.2, 0.4)
HAM_CUTOFFS = (0.5, 0.4, 0.3, 0.2, 0.1)
SPAM_CUTOFFS = (0.5, 0.6, 0.7, 0.8, 0.9)
REGIMES = ("error", "exhaustion")

_DEAL = (0, 1, 0, 2)  # half to train on, a quarter to choose by, a quarter to confirm by
_FEWEST = 20  # of each class
_CURVE_STEPS = 6


class Grid(StrEnum):
    B8 = "b8"
    PIWINGER = "piwinger"

    @property
    def cutoff(self) -> float:
        """The score above which its study called a message spam."""
        return 0.7 if self == Grid.B8 else 0.5

    @property
    def settings(self) -> Sequence[Table]:
        if self == Grid.B8:
            return [{"rating": "sharp", "min_dev": min_dev} for min_dev in MIN_DEVS] + [
                {"rating": "robinson", "strength": strength, "min_dev": min_dev}
                for strength, min_dev in product(STRENGTHS, MIN_DEVS)
            ]
        return [{"training": "everything"}] + [
            {"training": regime, "ham_margin": margin(ham), "spam_margin": margin(spam)}
            for regime, ham, spam in product(REGIMES, HAM_CUTOFFS, SPAM_CUTOFFS)
        ]

    def suits(self, classifier: str) -> bool:
        known = installed()[classifier].options_type.model_fields
        return all(key in known for setting in self.settings for key in setting)


@dataclass(frozen=True)
class Cell:
    """One setting, trained on one part of the mail and measured on another."""

    setting: Table
    scores: Scores
    roc_error: Estimate
    confusion: Confusion
    revision: Revision
    size: Size | None


@dataclass(frozen=True)
class RankSum:
    """Whether one class's scores differ between sharp ratings and Robinson's, by Wilcoxon's test."""

    sharp_median: float
    robinson_median: float
    p_value: float


@dataclass(frozen=True)
class Search:
    grid: Grid
    cells: Sequence[Cell]
    best: Cell
    current_confirmed: Cell
    best_confirmed: Cell
    gain: Estimate  # in 1-ROCA%, on the confirming part
    ratings: Scored | None  # the best sharp and the best Robinson setting, on the choosing part
    rank_sums: Mapping[Label, RankSum]

    @property
    def confirmed(self) -> bool:
        return self.gain.low > 0

    def cell(self, **setting: object) -> Cell:
        return next(cell for cell in self.cells if cell.setting == setting)

    def margin_rows(self, regime: str) -> list[list[Cell]]:
        """Piwinger's table: a row for each ham cutoff, and a column for each spam cutoff."""
        return [
            [
                self.cell(training=regime, ham_margin=margin(ham), spam_margin=margin(spam))
                for spam in SPAM_CUTOFFS
            ]
            for ham in HAM_CUTOFFS
        ]


@dataclass(frozen=True)
class Tuning:
    classifier: str
    parts: Mapping[str, int]
    searches: Sequence[Search]
    changes: Table  # the confirmed settings; empty if the current ones are as good
    scored: Scored  # the confirming part, for each grid's best setting and the current one


def margin(training_cutoff: float) -> float:
    return round(abs(to_log_odds(training_cutoff)), 3)


class Tuner:
    def __init__(
        self, corpus: Corpus, classifier: str, current: Table, progress: Progress = no_progress
    ) -> None:
        corpus.require(_FEWEST, "tuning")
        self._classifier = classifier
        self._current = current
        self._progress = progress
        self._deck = Deck(corpus, progress)
        self._training, self._choosing, self._confirming = self._deck.deal(_DEAL)
        self._not_confirming = np.union1d(self._training, self._choosing)

    def tune(self, grids: Sequence[Grid]) -> Tuning:
        """Each grid starts from what the one before it confirmed."""
        changes: dict[str, Any] = {}
        searches = []
        for grid in grids:
            searches.append(search := self._search(grid, changes))
            if search.confirmed:
                changes = changes | dict(search.best.setting)
        series = {f"best of {search.grid}": search.best_confirmed.scores for search in searches}
        series["current"] = searches[0].current_confirmed.scores
        parts = {"training": self._training, "choosing": self._choosing, "confirming": self._confirming}
        sizes = {name: len(part) for name, part in parts.items()}
        return Tuning(self._classifier, sizes, searches, changes, self._scored(self._confirming, series))

    def learning_curves(self, changes: Table) -> dict[str, list[tuple[int, float]]]:
        """1-ROCA% on the confirming part, after learning ever more of the rest."""
        counts = sorted({max(len(self._not_confirming) >> step, 1) for step in range(_CURVE_STEPS)})
        settings: dict[str, Table] = {"current": {}} | ({"recommended": changes} if changes else {})
        return {
            name: [
                (
                    count,
                    self._try(setting, {}, self._not_confirming[:count], self._confirming).roc_error.value,
                )
                for count in counts
            ]
            for name, setting in settings.items()
        }

    def _search(self, grid: Grid, changes: Table) -> Search:
        cells = [
            self._try(setting, changes, self._training, self._choosing, grid.cutoff)
            for setting in self._progress(grid.settings, f"Trying the {grid} grid")
        ]
        best = _best(cells)
        before, after = (
            self._try(setting, changes, self._not_confirming, self._confirming, grid.cutoff)
            for setting in ({}, best.setting)
        )
        gain = roc_gain(self._deck.is_spam[self._confirming], after.scores, before.scores)
        ratings = self._best_ratings(cells) if grid == Grid.B8 else None
        return Search(grid, cells, best, before, after, gain, ratings, _rank_sums(ratings) if ratings else {})

    def _try(
        self, setting: Table, changes: Table, training: Positions, tested: Positions, cutoff: float = 0.5
    ) -> Cell:
        name = self._classifier
        classifier = create_classifiers([name], {name: {**self._current, **changes, **setting}})[name]
        lessons = self._deck.lessons(training)
        for lesson in lessons:
            classifier.learn(*lesson)
        revision = classifier.revise(lessons) if classifier.revises else Revision(passes=1, unresolved=0)
        scores = np.array([classifier.score(document) or 0.0 for document in self._deck.documents(tested)])
        is_spam = self._deck.is_spam[tested]
        confusion = Confusion.of(is_spam, scores, to_log_odds(cutoff))
        return Cell(setting, scores, roc_error(is_spam, scores), confusion, revision, classifier.size())

    def _best_ratings(self, cells: Sequence[Cell]) -> Scored:
        series = {
            rating: _best([cell for cell in cells if cell.setting["rating"] == rating]).scores
            for rating in ("sharp", "robinson")
        }
        return self._scored(self._choosing, series)

    def _scored(self, part: Positions, series: Mapping[str, Scores]) -> Scored:
        whole = {name: np.full(len(self._deck.is_spam), np.nan) for name in series}
        for name, scores in series.items():
            whole[name][part] = scores
        return Scored(self._deck.is_spam, whole)


def choose_grids(classifier: str, wanted: Grid | None) -> list[Grid]:
    if grids := [grid for grid in ([wanted] if wanted else Grid) if grid.suits(classifier)]:
        return grids
    suited = [name for name in installed() if (wanted or Grid.PIWINGER).suits(name)]
    raise UsageError(
        f"{classifier} lacks the options that this grid varies; tune one of: {', '.join(suited)}"
    )


def as_toml(keys: Sequence[str], table: Table) -> list[str]:
    heading = ".".join(key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _toml_value(key) for key in keys)
    return [f"[{heading}]", *(f"{key} = {_toml_value(value)}" for key, value in table.items())]


def _toml_value(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)  # the two agree on strings, numbers, booleans and lists


def _best(cells: Sequence[Cell]) -> Cell:
    """By ranking, since hamkeep sets its own cutoffs; the study's cutoff only breaks ties."""
    return min(cells, key=lambda cell: (cell.roc_error.value, cell.confusion.errors))


def _rank_sums(ratings: Scored) -> dict[Label, RankSum]:
    from scipy.stats import mannwhitneyu  # a second to import, and the report of an evaluation never needs it

    (is_spam, sharp), (_, robinson) = ratings.tested("sharp"), ratings.tested("robinson")
    return {
        label: RankSum(
            float(np.median(sharp[members])),
            float(np.median(robinson[members])),
            # With every score the same there is no variance, and no sign of a difference.
            float(np.nan_to_num(mannwhitneyu(sharp[members], robinson[members]).pvalue, nan=1.0)),
        )
        for label, members in ((Label.HAM, ~is_spam), (Label.SPAM, is_spam))
    }
