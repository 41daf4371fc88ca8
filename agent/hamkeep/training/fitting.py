"""Fitting a model to lessons: each is scored as new mail, and then learned or set aside.

The lessons are shuffled. The first few hundred are cross-validated, again and again while that changes which
are doubted. Each later one is scored just before it is learned, so a large log streams through once.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from hamkeep.api import Label
from hamkeep.batching import batches
from hamkeep.config.settings import FilterSettings
from hamkeep.store.records import Lesson
from hamkeep.terms import Progress, no_progress
from hamkeep.training.calibration import Calibration, are_spam, calibrate
from hamkeep.training.doubt import Contradiction
from hamkeep.training.ensemble import Ensemble
from hamkeep.training.judgement import Floats, Mask
from hamkeep.training.model import Model
from hamkeep.training.order import fitted_count, shuffled
from hamkeep.training.reading import Case, Read, Rereading
from hamkeep.training.registry import Recipe
from hamkeep.training.senders import Corrections, Senders

_SAMPLE, _LARGEST_SAMPLE = 256, 1024  # it is held in memory
_FEWEST_OF_A_CLASS = 24
_FOLDS = 4
_MOST_ROUNDS = 4
_BATCH = 16


def build_model(
    active: Sequence[Lesson],
    read: Read,
    recipes: Mapping[str, Recipe],
    settings: FilterSettings,
    progress: Progress = no_progress,
) -> Model:
    """The model of these lessons, from nothing."""
    strong = [lesson for lesson in active if not lesson.source.inferred]
    corrections = Corrections(read(strong) if len(strong) < len(active) else ())
    senders, suspects = Senders(), {}

    def not_overruled(cases: Iterable[Case]) -> Iterator[Case]:
        for case in cases:
            senders.note(case)
            if corrections.overrule(case):
                suspects[case.lesson.number] = Contradiction.CORRECTIONS
            else:
                yield case

    fitted = fitted_count(active)
    sample, rest = _split(shuffled(active[:fitted]))
    fitting = _Fitting(recipes)
    fitting.take_sample(list(not_overruled(read(sample))))
    fitting.take_rest(not_overruled(progress(read(rest), "Learning", len(rest))))
    fitting.panel.revise(Rereading(read, fitting.believed))
    model = Model(fitting.panel, fitting.calibration(), senders, suspects, settings)
    # The doubted get a second hearing from the finished model, as if they had only now been given.
    for case in not_overruled(read([*fitting.doubted, *active[fitted:]])):
        model.append(case)
    return model


class _Fitting:
    def __init__(self, recipes: Mapping[str, Recipe]) -> None:
        self.panel = Ensemble(recipes)
        self.believed: list[Lesson] = []
        self.doubted: list[Lesson] = []
        self._recipes = recipes
        self._scored: list[Lesson] = []
        self._scores: list[Floats] = []

    def take_sample(self, cases: Sequence[Case]) -> None:
        """In rounds, since wrong labels vouch for each other until they are left out."""
        lessons = [lesson for lesson, _ in cases]
        doubted = np.zeros(len(cases), bool)
        for _ in range(_MOST_ROUNDS):
            scores, before = self._cross_validate(cases, doubted), doubted
            doubted = calibrate(lessons, scores, self.panel.metadata).contradicts(lessons, scores)
            if (doubted != before).sum() <= len(cases) // 100:
                break
        self._take(cases, scores, doubted)

    def take_rest(self, cases: Iterable[Case]) -> None:
        calibrated = 0
        for batch in batches(cases, _BATCH):
            if len(self._scored) >= 1.5 * calibrated:
                calibration, calibrated = self.calibration(), len(self._scored)
            scores = self.panel.score_all([document for _, document in batch])
            self._take(batch, scores, calibration.contradicts([lesson for lesson, _ in batch], scores))

    def calibration(self) -> Calibration:
        """Without the earliest scores of a large class, which come from classifiers that knew little."""
        places, sizes = _within_classes(are_spam(self._scored))
        later = sizes - places <= np.maximum(_SAMPLE, sizes * 3 // 4)
        lessons = list(compress(self._scored, later))
        return calibrate(lessons, np.concatenate(self._scores)[later], self.panel.metadata)

    def _cross_validate(self, cases: Sequence[Case], doubted: Mask) -> Floats:
        # Each fold is a stretch of each class, so that one more lesson leaves the others in their folds.
        places, sizes = _within_classes(are_spam([lesson for lesson, _ in cases]))
        folds = places * _FOLDS // sizes
        scores = np.zeros((len(cases), len(self._recipes)))
        for fold in range(_FOLDS):
            panel, held_out = Ensemble(self._recipes), folds == fold
            panel.learn_all(list(compress(cases, ~held_out & ~doubted)))
            for lesson, document in compress(cases, ~held_out & doubted):
                if not lesson.source.inferred:
                    panel.learn_correction(document, lesson.label)
            scores[held_out] = panel.score_all([document for _, document in compress(cases, held_out)])
        return scores

    def _take(self, cases: Sequence[Case], scores: Floats, doubted: Mask) -> None:
        lessons = [lesson for lesson, _ in cases]
        self._scored += lessons
        self._scores.append(scores)
        self.believed += compress(lessons, ~doubted)
        self.doubted += compress(lessons, doubted)
        self.panel.learn_all(list(compress(cases, ~doubted)))


def _split(lessons: list[Lesson]) -> tuple[list[Lesson], list[Lesson]]:
    """The sample and the rest. A rare class takes a larger sample to show what it is like."""
    rarer = min(sum(lesson.label == label for lesson in lessons) for label in Label)
    size = min(max(_SAMPLE, _FEWEST_OF_A_CLASS * len(lessons) // max(1, rarer)), _LARGEST_SAMPLE)
    return lessons[:size], lessons[size:]


def _within_classes(spam: Mask) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Each lesson's place in its class, and the size of that class."""
    return np.where(spam, spam.cumsum(), (~spam).cumsum()) - 1, np.where(spam, spam.sum(), (~spam).sum())
