"""Fitting a model to lessons: each is scored as new mail, and then learned or set aside.

The lessons are shuffled. The first few hundred are cross-validated, again and again while that changes which
are doubted. Each later one is scored just before it is learned, so a large log streams through once.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress, islice

import numpy as np
from numpy.typing import NDArray

from hamkeep.api import Document, Label
from hamkeep.batching import batches
from hamkeep.store.records import Lesson
from hamkeep.terms import Progress, no_progress
from hamkeep.training.arrays import Floats, Mask
from hamkeep.training.calibration import Calibration, are_spam, calibrate
from hamkeep.training.checkpoint_header import Contradiction
from hamkeep.training.ensemble import Ensemble
from hamkeep.training.features import Case, Read
from hamkeep.training.model import Model
from hamkeep.training.near_copies import NearCopies
from hamkeep.training.order import fitted_count, shuffled
from hamkeep.training.registry import Recipe
from hamkeep.training.strangers import strangers

_SAMPLE, _LARGEST_SAMPLE = 256, 1024  # it is held in memory
_FEWEST_OF_A_CLASS = 24
_FOLDS = 4
_MOST_ROUNDS = 4
_BATCH = 16


def fit_model(
    active: Sequence[Lesson],
    read: Read,
    recipes: Mapping[str, Recipe],
    overruled: Collection[int] = (),
    progress: Progress = no_progress,
) -> Model:
    """Return the model of these lessons, from nothing. Those whose numbers are `overruled` are set aside."""
    fitted = fitted_count(active)
    lessons, copies = _without(shuffled(active[:fitted]), overruled), NearCopies()
    cases = (
        case
        for case in progress(read(lessons), "Learning", len(lessons))
        if copies.admit(case.document, case.lesson.label)
    )
    fitting = _Fitting(recipes)
    fitting.take_sample(list(islice(cases, _sample_size(lessons))))
    fitting.take_rest(cases)
    fitting.ensemble.revise(_Rereading(read, fitting.believed))
    # The doubted get a second hearing from the finished model, as if they had only now been given.
    calibration = fitting.calibration(lambda: fitting.ensemble.score_all(strangers()))
    model = Model(fitting.ensemble, calibration, {}, copies)
    return append_lessons(_appended(model, read(fitting.doubted)), active[fitted:], read, overruled)


def append_lessons(
    model: Model, lessons: Sequence[Lesson], read: Read, overruled: Collection[int] = ()
) -> Model:
    """Return the model with these later lessons. It takes over the tables of `model`, which is used up."""
    model = replace(model, suspects={**model.suspects, **dict.fromkeys(overruled, Contradiction.CORRECTIONS)})
    cases = read(_without(lessons, overruled))
    return _appended(model, (case for case in cases if model.copies.admit(case.document, case.lesson.label)))


def _appended(model: Model, cases: Iterable[Case]) -> Model:
    ensemble, suspects = model.ensemble, dict(model.suspects)
    for lesson, document in cases:
        if lesson.source.inferred and model.calibration.contradicts([lesson], ensemble.score_all([document])):
            suspects[lesson.number] = Contradiction.LESSONS
        else:
            ensemble.learn_correction(document, lesson.label)
    return replace(model, suspects=suspects)


def _without(lessons: Iterable[Lesson], numbers: Collection[int]) -> list[Lesson]:
    return [lesson for lesson in lessons if lesson.number not in numbers]


class _Rereading:
    """A collection of labelled documents that are read again for each pass over it."""

    def __init__(self, read: Read, lessons: Sequence[Lesson]) -> None:
        self._read = read
        self._lessons = lessons

    def __len__(self) -> int:
        return len(self._lessons)

    def __iter__(self) -> Iterator[tuple[Document, Label]]:
        return ((document, lesson.label) for lesson, document in self._read(self._lessons))

    def __contains__(self, lesson: object) -> bool:
        return any(lesson == other for other in self)


class _Fitting:
    def __init__(self, recipes: Mapping[str, Recipe]) -> None:
        self.ensemble = Ensemble(recipes)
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
            doubted = calibrate(lessons, scores, self.ensemble.metadata).contradicts(lessons, scores)
            if (doubted != before).sum() <= len(cases) // 100:
                break
        self._take(cases, scores, doubted)

    def take_rest(self, cases: Iterable[Case]) -> None:
        calibrated = 0
        for batch in batches(cases, _BATCH):
            if len(self._scored) >= 1.5 * calibrated:
                calibration, calibrated = self.calibration(), len(self._scored)
            scores = self.ensemble.score_all([document for _, document in batch])
            self._take(batch, scores, calibration.contradicts([lesson for lesson, _ in batch], scores))

    def calibration(self, score_strangers: Callable[[], Floats] | None = None) -> Calibration:
        """Without the earliest scores of a large class, which come from classifiers that knew little."""
        places, sizes = _within_classes(are_spam(self._scored))
        later = sizes - places <= np.maximum(_SAMPLE, sizes * 3 // 4)
        lessons = list(compress(self._scored, later))
        return calibrate(
            lessons, np.concatenate(self._scores)[later], self.ensemble.metadata, score_strangers
        )

    def _cross_validate(self, cases: Sequence[Case], doubted: Mask) -> Floats:
        # Each fold is a stretch of each class, so that one more lesson leaves the others in their folds.
        places, sizes = _within_classes(are_spam([lesson for lesson, _ in cases]))
        folds = places * _FOLDS // sizes
        scores = np.zeros((len(cases), len(self._recipes)))
        for fold in range(_FOLDS):
            ensemble, held_out = Ensemble(self._recipes), folds == fold
            ensemble.learn_all(list(compress(cases, ~held_out & ~doubted)))
            for lesson, document in compress(cases, ~held_out & doubted):
                if not lesson.source.inferred:
                    ensemble.learn_correction(document, lesson.label)
            scores[held_out] = ensemble.score_all([document for _, document in compress(cases, held_out)])
        return scores

    def _take(self, cases: Sequence[Case], scores: Floats, doubted: Mask) -> None:
        lessons = [lesson for lesson, _ in cases]
        self._scored += lessons
        self._scores.append(scores)
        self.believed += compress(lessons, ~doubted)
        self.doubted += compress(lessons, doubted)
        self.ensemble.learn_all(list(compress(cases, ~doubted)))


def _sample_size(lessons: list[Lesson]) -> int:
    """A rare class takes a larger sample to show what it is like."""
    rarer = min(sum(lesson.label == label for lesson in lessons) for label in Label)
    return min(max(_SAMPLE, _FEWEST_OF_A_CLASS * len(lessons) // max(1, rarer)), _LARGEST_SAMPLE)


def _within_classes(spam: Mask) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Each lesson's place in its class, and the size of that class."""
    return np.where(spam, spam.cumsum(), (~spam).cumsum()) - 1, np.where(spam, spam.sum(), (~spam).sum())
