"""The promises of the contract for classifiers, each as a check."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np

from hamkeep.api import Classifier, Clue, Document, Label
from hamkeep.testing.checks import copy_of_state, require, run_checks
from hamkeep.testing.samples import Lessons, generated_lessons, odd_documents

_CLUE_LIMIT = 5


def check_classifier(
    kind: type[Classifier], options: Mapping[str, Any] | None = None, lessons: Lessons | None = None
) -> None:
    """Raise `Nonconforming` unless it keeps every promise with these options.

    It is taught the first two thirds of `lessons` and tried on the rest. The default is generated English
    mail; give your own if that has nothing of what your classifier looks at.
    """
    run_checks(kind, _CHECKS, _Trial(kind, options or {}, lessons or generated_lessons(90, seed=1)))


class _Trial:
    def __init__(self, kind: type[Classifier], options: Mapping[str, Any], lessons: Lessons) -> None:
        cut = len(lessons) * 2 // 3
        self.lessons, self.unseen = lessons[:cut], lessons[cut:]
        if any({label for _, label in part} != set(Label) for part in (self.lessons, self.unseen)):
            raise ValueError("lessons must have ham and spam both in their first two thirds and in the rest")
        self.odd = odd_documents()
        self._kind = kind
        self._options = kind.options_type.model_validate(options)

    def new(self) -> Classifier:
        return self._kind(self._options)

    def taught(self, lessons: Lessons | None = None) -> Classifier:
        lessons = self.lessons if lessons is None else lessons
        classifier = self.new()
        for document, label in lessons:
            classifier.learn(document, label)
        if classifier.revises:
            classifier.revise(lessons)
        return classifier

    def scores(self, classifier: Classifier) -> list[float | None]:
        return [_score(classifier, document) for document, _ in self.unseen]


def _is_finite(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _score(classifier: Classifier, document: Document) -> float | None:
    score = classifier.score(document)
    require(score is None or _is_finite(score), f"score gave {score!r}; give finite log-odds, or None")
    return score


def _clues(classifier: Classifier, document: Document) -> Sequence[Clue]:
    clues = classifier.clues(document, _CLUE_LIMIT)
    require(len(clues) <= _CLUE_LIMIT, f"clues gave {len(clues)} when the limit was {_CLUE_LIMIT}")
    for clue in clues:
        readable = isinstance(clue, Clue) and isinstance(clue.text, str) and clue.text.strip()
        require(readable and _is_finite(clue.log_odds), f"{clue!r} is not a Clue of text and finite log-odds")
    return clues


def works_before_it_knows_both_classes(trial: _Trial) -> None:
    for known in (None, *Label):
        classifier = trial.taught([lesson for lesson in trial.lessons[:10] if lesson[1] == known])
        trial.scores(classifier)
        _clues(classifier, trial.unseen[0][0])


def takes_odd_mail(trial: _Trial) -> None:
    classifier = trial.taught()
    for document in trial.odd:
        _score(classifier, document)
        _clues(classifier, document)
        classifier.learn(document, Label.SPAM)
    trial.scores(classifier)


def learns_what_it_is_taught(trial: _Trial) -> None:
    """Whatever it looks at, swapping the labels must swing its scores the other way."""
    swap = {Label.HAM: Label.SPAM, Label.SPAM: Label.HAM}
    right = trial.scores(trial.taught())
    wrong = trial.scores(trial.taught([(document, swap[label]) for document, label in trial.lessons]))
    if right == wrong:  # a fixed rule, which is allowed
        require(any(right), "it has no opinion on any message; pass lessons that it has one on")
        return
    swing = sum(
        np.sign((ours or 0) - (theirs or 0)) * (1 if label == Label.SPAM else -1)
        for ours, theirs, (_, label) in zip(right, wrong, trial.unseen, strict=True)
    )
    require(swing > 0, "lessons push its scores the wrong way; above zero is spam")


def repeats_itself(trial: _Trial) -> None:
    empty = trial.scores(trial.new())
    same = trial.scores(trial.taught()) == trial.scores(trial.taught())
    require(same, "the same lessons gave other scores; it must not use the clock, chance or shared state")
    require(trial.scores(trial.new()) == empty, "a new instance knows what another learned")


def judges_without_changing(trial: _Trial) -> None:
    classifier = trial.new()
    for document, label in trial.lessons:
        _score(classifier, document)
        _clues(classifier, document)
        classifier.learn(document, label)
    if classifier.revises:
        classifier.revise(trial.lessons)
    same = trial.scores(classifier) == trial.scores(classifier) == trial.scores(trial.taught())
    require(same, "asking for a score or for clues changed later scores")


def scores_a_batch_as_it_scores_each(trial: _Trial) -> None:
    documents = [*trial.odd, *(document for document, _ in trial.unseen)]
    for lessons in ([], trial.lessons):
        together, alone = list(trial.taught(lessons).score_all(documents)), trial.taught(lessons)
        require(len(together) == len(documents), "score_all must give one score for each message")
        for ours, document in zip(together, documents, strict=True):
            theirs = _score(alone, document)
            same = ours is theirs if ours is None or theirs is None else np.isclose(ours, theirs)
            require(same, f"score_all gave {ours!r} where score gave {theirs!r}")


def prepares_what_can_be_stored(trial: _Trial) -> None:
    classifier = trial.taught()
    trial.scores(classifier)
    for document in [*trial.odd, *(document for document, _ in [*trial.lessons, *trial.unseen])]:
        fresh = classifier.prepare(document)
        stored = json.loads(json.dumps(fresh, allow_nan=False, default=repr))
        require(stored == fresh, f"prepare gave {fresh!r}, which JSON would change")
        same = classifier.prepared(document) == fresh
        require(same, "prepare must depend on the message alone, and its result must not be changed")


def gives_the_strongest_clues_first(trial: _Trial) -> None:
    classifier = trial.taught()
    for document, _ in trial.unseen:
        strengths = [abs(clue.log_odds) for clue in _clues(classifier, document)]
        require(all(a >= b for a, b in pairwise(strengths)), "clues are not in order of abs(log_odds)")


def survives_a_restart(trial: _Trial) -> None:
    for original in (trial.new(), trial.taught()):
        restored = trial.new()
        restored.load_state(copy_of_state(original.export_state()))
        require(trial.scores(restored) == trial.scores(original), "scores changed in export and load")
        for document, label in trial.unseen[:6]:
            for classifier in (original, restored):
                classifier.learn(document, label)
                classifier.learn_correction(document, label)
        require(trial.scores(restored) == trial.scores(original), "it learns differently after a load")


_CHECKS: tuple[Callable[[_Trial], None], ...] = (
    works_before_it_knows_both_classes,
    takes_odd_mail,
    learns_what_it_is_taught,
    repeats_itself,
    judges_without_changing,
    scores_a_batch_as_it_scores_each,
    prepares_what_can_be_stored,
    gives_the_strongest_clues_first,
    survives_a_restart,
)
