"""The online and the replay protocol, for each classifier alone and for their fusion."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hamkeep.api import Document, Label
from hamkeep.config.settings import ClassifierOptions, FilterSettings
from hamkeep.errors import UsageError
from hamkeep.lab.corpus import Corpus, Scored
from hamkeep.lab.metrics import Estimate, Tally, at_false_positives, roc_error
from hamkeep.lab.replay import FOUND_AT_FIRST, User, replay
from hamkeep.learning.judgement import Judgement
from hamkeep.learning.learner import MINIMUM_LESSONS
from hamkeep.learning.model import Model
from hamkeep.learning.registry import create_classifiers
from hamkeep.mail.document import build_documents
from hamkeep.terms import Progress, Verdict, no_progress

FUSION = "fusion"
ONLINE = "online"
_REVISE_AFTER_GROWTH = 1.2  # the agent revises at each maintenance; after each message would be quadratic

Outcomes = list[tuple[Label, Verdict]]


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


def line_ups(settings: FilterSettings) -> dict[str, FilterSettings]:
    """Each classifier as the only one enabled, and last, if there are several, all of them."""
    alone = {name: settings.model_copy(update={"classifiers": (name,)}) for name in settings.classifiers}
    return alone | {FUSION: settings} if len(alone) > 1 else alone


def new_model(settings: FilterSettings, options: ClassifierOptions) -> Model:
    return Model(create_classifiers(settings.classifiers, options), settings)


def measured_score(name: str, scores: Mapping[str, float | None], judgement: Judgement | None) -> float:
    """The fusion's log-odds, or a classifier's own before any calibration. Abstaining is even odds."""
    if name == FUSION:
        return judgement.log_odds if judgement else 0.0
    return scores.get(name) or 0.0


def evaluate_online(
    corpus: Corpus, settings: FilterSettings, options: ClassifierOptions, progress: Progress = no_progress
) -> Evaluation:
    """Start empty; score each message, then learn its label. Verdicts count once the agent would sort."""
    corpus.require(1, "measuring")
    models = {name: new_model(line_up, options) for name, line_up in line_ups(settings).items()}
    series = {name: np.zeros(len(corpus.examples)) for name in models}
    outcomes: dict[str, Outcomes] = {name: [] for name in models}
    revising = [model for model in models.values() if model.revises]
    lessons: list[tuple[Document, Label]] = []
    learned: Counter[Label] = Counter()
    revised = 0
    documents = build_documents(example.extract for example in corpus.examples)
    for position, document in enumerate(progress(documents, "Scoring and learning", len(corpus.examples))):
        label = corpus.examples[position].label
        sorting = min(learned[Label.HAM], learned[Label.SPAM]) >= MINIMUM_LESSONS
        for name, model in models.items():
            scores = model.scores(document)
            judgement = model.fuse(scores)
            series[name][position] = measured_score(name, scores, judgement)
            if sorting:
                outcomes[name].append((label, judgement.verdict))
            model.learn(document, label, scores=scores)
        learned[label] += 1
        if revising:
            lessons.append((document, label))
            if sorting and len(lessons) >= revised * _REVISE_AFTER_GROWTH:
                revised = len(lessons)
                for model in revising:
                    model.revise(lessons)
    return _measure(ONLINE, Scored(corpus.is_spam, series), outcomes, settings)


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
    mail = [(example.label, example.extract) for example in corpus.examples]
    series, outcomes = {}, {}
    for name, line_up in line_ups(settings).items():
        delivered = replay(mail, user, line_up, options, _titled(progress, name), seed=seed)
        series[name] = np.full(len(mail), np.nan)
        for outcome in delivered:
            series[name][outcome.position] = measured_score(name, outcome.scores, outcome.judgement)
        outcomes[name] = [
            (outcome.label, outcome.judgement.verdict if outcome.judgement else Verdict.HAM)
            for outcome in delivered
        ]
    return _measure(user, Scored(corpus.is_spam, series), outcomes, settings)


def _titled(progress: Progress, name: str) -> Progress:
    return lambda items, description, total=None: progress(items, f"{description}: {name}", total)


def _measure(
    protocol: str,
    scored: Scored,
    outcomes: Mapping[str, Sequence[tuple[Label, Verdict]]],
    settings: FilterSettings,
) -> Evaluation:
    is_spam, _ = scored.tested(scored.main)
    allowed = int(settings.false_positive_budget * (~is_spam).sum())
    results = {
        name: Result(
            roc_error(*scored.tested(name)),
            Tally.of(outcomes[name]),
            at_false_positives(*scored.tested(name), allowed).false_negatives,
        )
        for name in scored.series
    }
    return Evaluation(protocol, scored, allowed, results)
