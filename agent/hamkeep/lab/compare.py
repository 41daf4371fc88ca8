"""Greg Louis's comparison of classifiers: equal false positives, and then the false negatives of each."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hamkeep.config.settings import ClassifierOptions, FilterSettings
from hamkeep.lab.account import SimulatedAccount
from hamkeep.lab.corpus import Corpus, Scored
from hamkeep.lab.evaluation import line_ups, measured_score
from hamkeep.lab.holdout import Deck, Positions
from hamkeep.lab.metrics import Confusion, Estimate, Scores, cutoff_losing
from hamkeep.log_odds import to_log_odds
from hamkeep.terms import Progress, no_progress
from hamkeep.training.fitting import fit_model
from hamkeep.training.registry import recipes

_DEAL = (0, 1, 2, 0, 3, 1, 0, 2, 3)  # a third to train on, and three runs
# Louis's filters printed a score between 0 and 1, so ham that scored 1.000000 was beyond any cutoff.
HIGHEST_CUTOFF = 0.999999
GREY_AREA = (0.01, 0.99)

_Entry = tuple[str, FilterSettings, ClassifierOptions]


@dataclass(frozen=True)
class Contestant:
    fewest_false_positives: int  # at HIGHEST_CUTOFF
    grey_share: float  # of the mail, scoring within GREY_AREA


@dataclass(frozen=True)
class Match:
    """The percentage of spam that each misses, with cutoffs that all lose this many ham."""

    false_positives: int
    false_negatives_percent: Mapping[str, Estimate]


@dataclass(frozen=True)
class Comparison:
    scored: Scored
    contestants: Mapping[str, Contestant]
    louis: Match  # at the fewest false positives that all can reach
    budget: Match  # at those that the budget allows, with cutoffs on the log-odds


def compare(
    corpus: Corpus, settings: FilterSettings, options: ClassifierOptions, progress: Progress = no_progress
) -> Comparison:
    corpus.require(len(_DEAL), "a comparison")
    deck = Deck(corpus, progress)
    training, *runs = deck.deal(_DEAL)
    lessons = [lesson._replace(at=0) for lesson in deck.active(training)]  # all in one command
    tested = np.concatenate(runs)
    series = {}
    for title, (name, line_up, own_options) in progress(_entries(settings, options).items(), "Comparing"):
        model = fit_model(lessons, deck.read, recipes(line_up.classifiers, own_options))
        decisions = SimulatedAccount(line_up).filter(model).decide_all(deck.documents(tested))
        series[title] = np.full(len(deck.is_spam), np.nan)
        series[title][tested] = [measured_score(name, decision) for decision in decisions]
    scored = Scored(deck.is_spam, series)
    contestants = {title: _contestant(scored, title) for title in series}
    reachable = max(contestant.fewest_false_positives for contestant in contestants.values())
    allowed = int(settings.false_positive_budget * (~deck.is_spam[tested]).sum())
    return Comparison(scored, contestants, _match(scored, runs, reachable), _match(scored, runs, allowed))


def mean_limits(figures: NDArray[np.float64]) -> float:
    """Half the 95% interval of a row's mean, from a row for each contestant and three runs in columns.

    Some runs are harder for everyone. That is no doubt about a contestant, so the error is what a two-way
    analysis of variance leaves. A lone contestant has only its own spread to go by.
    """
    contestants, runs = figures.shape
    residuals = figures - figures.mean(axis=1, keepdims=True)
    if contestants > 1:
        residuals -= residuals.mean(axis=0)
    freedom = max(contestants - 1, 1) * (runs - 1)
    return _student_95(freedom) * math.sqrt((residuals**2).sum() / freedom / runs)


def _entries(settings: FilterSettings, options: ClassifierOptions) -> dict[str, _Entry]:
    """The line-ups, with the chain rule on both of the ratings that Louis tried."""
    entries: dict[str, _Entry] = {}
    for name, line_up in line_ups(settings).items():
        if name == "chain" and dict(recipes([name], options)[name].options)["rating"] != "graham":
            entries["chain on p(w)"] = (name, line_up, {name: {**options.get(name, {}), "rating": "graham"}})
        entries[name] = (name, line_up, options)
    return entries


def _contestant(scored: Scored, title: str) -> Contestant:
    is_spam, scores = scored.tested(title)
    low, high = map(to_log_odds, GREY_AREA)
    return Contestant(
        Confusion.of(is_spam, scores, to_log_odds(HIGHEST_CUTOFF)).false_positives,
        float(((scores > low) & (scores < high)).mean()),
    )


def _match(scored: Scored, runs: list[Positions], false_positives: int) -> Match:
    def missed(scores: Scores, cutoff: float) -> list[float]:
        outcomes = [Confusion.of(scored.is_spam[run], scores[run], cutoff) for run in runs]
        return [100 * run.false_negatives / (run.false_negatives + run.true_positives) for run in outcomes]

    figures = np.array(
        [
            missed(scores, cutoff_losing(*scored.tested(title), false_positives))
            for title, scores in scored.series.items()
        ]
    )
    doubt = mean_limits(figures)
    means = zip(scored.series, figures.mean(axis=1).tolist(), strict=True)
    return Match(
        false_positives,
        {title: Estimate(mean, max(mean - doubt, 0), min(mean + doubt, 100)) for title, mean in means},
    )


def _student_95(freedom: int) -> float:
    """Student's two-sided 95% point. Even degrees of freedom have a finite series, which spares SciPy."""
    low, high = 0.0, math.pi / 2
    for _ in range(50):
        angle = (low + high) / 2
        terms = np.cumprod([1, *((k - 1) / k * math.cos(angle) ** 2 for k in range(2, freedom, 2))])
        low, high = (angle, high) if math.sin(angle) * terms.sum() < 0.95 else (low, angle)
    return math.sqrt(freedom) * math.tan(low)
