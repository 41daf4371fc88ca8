"""From the classifiers' scores to one score, with the cutoffs that hold for the message."""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from hamkeep.api import Document
from hamkeep.config.settings import FilterSettings
from hamkeep.filter.cutoffs import choose_cutoffs
from hamkeep.filter.decision import Opinion, Score
from hamkeep.training.model import Model

_CLUES = 10  # of each classifier


def score_all(
    model: Model, settings: FilterSettings, documents: Sequence[Document], *, explain: bool
) -> list[Score]:
    ensemble, blend = model.ensemble, model.calibration.blend
    by_name = ensemble.scores_of_each(documents)
    rows = np.array([[score or 0.0 for score in scores.values()] for scores in by_name])
    rows = rows.reshape(len(documents), len(ensemble.classifiers))
    all_log_odds, general_scores = blend.log_odds_of_all(rows).tolist(), blend.general_scores(rows).tolist()
    has_say = [
        bool(own or general) for own, general in zip(blend.fusion.weights, blend.general_trust, strict=True)
    ]
    cutoffs = cache(partial(choose_cutoffs, settings, model.calibration))

    results = []
    for document, scores, log_odds, general in zip(
        documents, by_name, all_log_odds, general_scores, strict=True
    ):
        given = list(scores.values())
        abstained = not any(say and score is not None for score, say in zip(given, has_say, strict=True))
        warnings = ensemble.warnings(document)
        score = Score(
            0.0 if abstained else log_odds,
            *cutoffs(warned=bool(warnings)),
            general_score=general or None,
            objections=ensemble.objections(document),
            by_classifier=scores,
            opinions=_opinions(model, document, given) if explain else (),
            abstained=abstained,
            warnings=warnings,
        )
        results.append(score)
    return results


def _opinions(model: Model, document: Document, scores: Sequence[float | None]) -> list[Opinion]:
    blend, opinions = model.calibration.blend, []
    for classifier, score, weight, contribution in zip(
        model.ensemble.classifiers, scores, blend.weights(), blend.contributions(scores), strict=True
    ):
        clues = classifier.clues(document, _CLUES) if weight and score is not None else []
        opinions.append(Opinion(classifier.name, score, weight, clues, contribution))
    return opinions
