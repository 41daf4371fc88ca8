"""From the classifiers' scores to one score, with the cutoffs that hold for the message."""

from collections.abc import Sequence
from functools import partial

from hamkeep.api import Document
from hamkeep.config.settings import FilterSettings
from hamkeep.filter.cutoffs import Cutoffs, choose_cutoffs
from hamkeep.filter.decision import Opinion, Score
from hamkeep.training.ensemble import Scores
from hamkeep.training.model import Model

_CLUES = 10  # of each classifier


def score_all(
    model: Model, settings: FilterSettings, documents: Sequence[Document], *, explain: bool
) -> list[Score]:
    cutoffs = choose_cutoffs(model.calibration, settings)
    return list(
        map(partial(_score, model, cutoffs, explain), documents, model.ensemble.scores_of_each(documents))
    )


def _score(model: Model, cutoffs: Cutoffs, explain: bool, document: Document, scores: Scores) -> Score:
    fusion, given = model.calibration.fusion, list(scores.values())
    abstained = all(score is None or not weight for score, weight in zip(given, fusion.weights, strict=True))
    sender_score = None if abstained else model.ensemble.sender_score(scores)
    return Score(
        log_odds=0.0 if abstained else fusion.fuse(given),
        ham_cutoff=cutoffs.ham,
        spam_cutoff=cutoffs.spam_for(sender_score),
        usual_spam_cutoff=cutoffs.spam,
        sender_score=sender_score,
        objection=model.ensemble.objection(document),
        by_classifier=scores,
        opinions=_opinions(model, document, given) if explain else (),
        abstained=abstained,
    )


def _opinions(model: Model, document: Document, scores: Sequence[float | None]) -> list[Opinion]:
    fusion, opinions = model.calibration.fusion, []
    total = sum(fusion.weights) or 1.0
    for classifier, score, weight, contribution in zip(
        model.ensemble.classifiers, scores, fusion.weights, fusion.contributions(scores), strict=True
    ):
        clues = classifier.clues(document, _CLUES) if weight and score is not None else []
        opinions.append(Opinion(classifier.name, score, weight / total, clues, contribution))
    return opinions
