"""The online and the replay protocol, for each classifier alone and for their fusion."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hamkeep.config.settings import ClassifierOptions, FilterSettings
from hamkeep.errors import UsageError
from hamkeep.filter.decision import Decision
from hamkeep.lab.account import Judged, SimulatedAccount
from hamkeep.lab.corpus import Corpus, Scored
from hamkeep.lab.holdout import Deck
from hamkeep.lab.metrics import Estimate, Tally, at_false_positives, roc_error
from hamkeep.lab.replay import FOUND_AT_FIRST, User, replay
from hamkeep.lab.situations import play_out
from hamkeep.terms import Progress, no_progress
from hamkeep.training.fitting import append_lessons, fit_model
from hamkeep.training.order import fittings
from hamkeep.training.readiness import MINIMUM_LESSONS
from hamkeep.training.registry import recipes

FUSION = "fusion"
ONLINE = "online"


@dataclass(frozen=True)
class Result:
    roc_error: Estimate
    tally: Tally
    missed_at_equal_false_positives: int


@dataclass(frozen=True)
class Evaluation:
    protocol: str
    scored: Scored
    equal_false_positives: int  # what the budget allows of the ham that was scored
    results: Mapping[str, Result]
    dragged_senders: Tally | None = None  # the next good mail of senders that the user dragged to Spam


def line_ups(settings: FilterSettings) -> dict[str, FilterSettings]:
    """Each classifier as the only one enabled, and last, if there are several, all of them."""
    alone = {name: settings.model_copy(update={"classifiers": (name,)}) for name in settings.classifiers}
    return alone | {FUSION: settings} if len(alone) > 1 else alone


def measured_score(name: str, decision: Decision) -> float:
    """Return the fusion's log-odds, or a classifier's own before any calibration. Abstaining is even odds."""
    if (score := decision.score) is None:
        return 0.0
    return score.log_odds if name == FUSION else score.by_classifier.get(name) or 0.0


def evaluate_online(
    corpus: Corpus, settings: FilterSettings, options: ClassifierOptions, progress: Progress = no_progress
) -> Evaluation:
    """Start empty; score each message, then learn its label. Verdicts count once the agent would sort."""
    corpus.require(1, "measuring")
    deck = Deck(corpus, progress)
    outcomes = {
        name: list(_online(deck, line_up, options, _titled(progress, name)))
        for name, line_up in line_ups(settings).items()
    }
    ham, spam = (~corpus.is_spam).cumsum(), corpus.is_spam.cumsum()
    still_learning = int((np.minimum(ham, spam) < MINIMUM_LESSONS).sum()) + 1
    return _measure(ONLINE, corpus, outcomes, settings, uncounted=still_learning)


def _online(
    deck: Deck, settings: FilterSettings, options: ClassifierOptions, progress: Progress
) -> Iterator[Judged]:
    """The model is at each step the one that the agent would have after these lessons."""
    everything = np.arange(len(deck.is_spam))
    lessons, account = deck.active(everything), SimulatedAccount(settings)
    fit = partial(fit_model, read=deck.read, recipes=recipes(settings.classifiers, options))
    model, fitted_at = fit([]), set(fittings(lessons[:-1]))
    for position, message in enumerate(
        progress(deck.documents(everything), "Scoring and learning", len(lessons))
    ):
        lesson = lessons[position]
        yield Judged(position, lesson.label, account.filter(model).decide(message))
        account.teach([(position, message, lesson.label, lesson.source)], lesson.at)
        if position + 1 in fitted_at:
            model = fit(lessons[: position + 1])
        else:
            model = append_lessons(model, [lesson], deck.read)


def evaluate_replay(
    corpus: Corpus,
    user: User,
    settings: FilterSettings,
    options: ClassifierOptions,
    progress: Progress = no_progress,
    seed: int = 0,
) -> Evaluation:
    """Each line-up has a replay of its own, since what it learns depends on its own verdicts."""
    if len(set(corpus.is_spam[FOUND_AT_FIRST:])) < 2:
        raise UsageError(
            f"{corpus.name}: {len(corpus.examples):,} messages; a replay learns from the first "
            f"{FOUND_AT_FIRST} and needs both ham and spam after them"
        )
    outcomes = {
        name: replay(corpus.mail, user, line_up, options, _titled(progress, name), seed=seed)
        for name, line_up in line_ups(settings).items()
    }
    return _measure(user, corpus, outcomes, settings)


def evaluate_situation(
    corpus: Corpus,
    situation: str,
    settings: FilterSettings,
    options: ClassifierOptions,
    progress: Progress = no_progress,
    seed: int = 0,
) -> Evaluation:
    aftermaths = {
        name: play_out(situation, corpus.mail, line_up, options, seed)
        for name, line_up in progress(line_ups(settings).items(), "Replaying")
    }
    outcomes = {name: aftermath.outcomes for name, aftermath in aftermaths.items()}
    *_, main = aftermaths.values()
    return replace(
        _measure(situation, corpus, outcomes, settings), dragged_senders=tally(main.dragged_senders)
    )


def tally(outcomes: Iterable[Judged]) -> Tally:
    return Tally.of((outcome.label, outcome.verdict) for outcome in outcomes)


def _titled(progress: Progress, name: str) -> Progress:
    return lambda items, description, total=None: progress(items, f"{description}: {name}", total)


def _measure(
    protocol: str,
    corpus: Corpus,
    outcomes: Mapping[str, Sequence[Judged]],
    settings: FilterSettings,
    uncounted: int = 0,  # the first outcomes, whose scores count but whose verdicts do not
) -> Evaluation:
    series = {name: np.full(len(corpus.examples), np.nan) for name in outcomes}
    for name, scores in series.items():
        for outcome in outcomes[name]:
            scores[outcome.position] = measured_score(name, outcome.decision)
    scored = Scored(corpus.is_spam, series)
    is_spam, _ = scored.tested(scored.main)
    allowed = int(settings.false_positive_budget * (~is_spam).sum())
    results = {
        name: Result(
            roc_error(*scored.tested(name)),
            tally(outcomes[name][uncounted:]),
            at_false_positives(*scored.tested(name), allowed).false_negatives,
        )
        for name in scored.series
    }
    return Evaluation(protocol, scored, allowed, results)
