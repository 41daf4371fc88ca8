"""The enabled classifiers, their fusion and the cutoffs, in memory."""

import logging
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from hamkeep.api import Classifier, Document, Label, Revision, State
from hamkeep.config.settings import FilterSettings
from hamkeep.learning.cutoffs import Cutoffs, choose_cutoffs
from hamkeep.learning.fusion import Fusion, fit_fusion
from hamkeep.learning.judgement import Explanation, Judgement, Opinion, to_score
from hamkeep.learning.members import Member
from hamkeep.learning.track import Track
from hamkeep.terms import Source, Verdict

CLUES = 10
Scores = Mapping[str, float | None]
logger = logging.getLogger(__name__)


class _Fit(NamedTuple):
    lessons: int
    fusion: Fusion
    cutoffs: Cutoffs


class Model:
    """The same lessons in the same order give the same scores, whatever was asked in between."""

    def __init__(self, classifiers: Mapping[str, Classifier], settings: FilterSettings) -> None:
        self._members = [Member(name, classifier) for name, classifier in classifiers.items()]
        self._settings = settings
        self._track = Track(len(self._members))
        self._fit: _Fit | None = None

    @property
    def cutoffs(self) -> Cutoffs:
        return self._fitted().cutoffs

    def scores(self, document: Document) -> Scores:
        """Each classifier's log-odds, or None where it abstains."""
        return {member.name: member.score(document) for member in self._members}

    def fuse(self, scores: Scores) -> Judgement:
        if all(score is None for score in scores.values()):
            return Judgement(Verdict.HAM, 0.0, 0.5)  # nothing speaks for moving it
        fit = self._fitted()
        log_odds = fit.fusion.fuse(list(scores.values()))
        return Judgement(fit.cutoffs.verdict(log_odds), log_odds, to_score(log_odds))

    def judge(self, document: Document) -> Judgement:
        return self.fuse(self.scores(document))

    def explain(self, document: Document) -> Explanation:
        scores = self.scores(document)
        _, fusion, cutoffs = self._fitted()
        total = sum(fusion.weights) or 1.0
        opinions = [
            Opinion(
                member.name, score, weight / total, [] if score is None else member.clues(document, CLUES)
            )
            for member, score, weight in zip(self._members, scores.values(), fusion.weights, strict=True)
        ]
        return Explanation(self.fuse(scores), to_score(cutoffs.ham), to_score(cutoffs.spam), opinions)

    def learn(
        self, document: Document, label: Label, source: Source = Source.USER, scores: Scores | None = None
    ) -> None:
        """Pass `scores` if they were asked for just before."""
        scores = self.scores(document) if scores is None else scores
        self._track.add(list(scores.values()), label, source)
        for member in self._members:
            member.learn(document, label)

    def learn_all(self, lessons: Sequence[tuple[Document, Label, Source]]) -> None:
        """As `learn` for each, but quicker: one classifier at a time stays in the processor's cache."""
        rows: list[list[float | None]] = [[] for _ in lessons]
        for member in self._members:
            for row, (document, label, _) in zip(rows, lessons, strict=True):
                row.append(member.score(document))
                member.learn(document, label)
        for row, (_, label, source) in zip(rows, lessons, strict=True):
            self._track.add(row, label, source)

    def unlearn(self, document: Document, label: Label) -> None:
        """Counting classifiers subtract. The rest, and the track record, keep a trace until a rebuild."""
        for member in self._members:
            member.unlearn(document, label)

    @property
    def revises(self) -> bool:
        return any(member.revises for member in self._members)

    def revise(self, lessons: Collection[tuple[Document, Label]]) -> dict[str, Revision]:
        """Let the classifiers that train to exhaustion go over the lessons again."""
        revisions = {member.name: member.revise(lessons) for member in self._members if member.revises}
        for name, (passes, unresolved) in revisions.items():
            if unresolved:
                logger.warning(
                    "%s stopped training after %d passes: the labels of %d lessons contradict others",
                    *(name, passes, unresolved),
                )
        return revisions

    def export_state(self) -> State | None:
        """None if a classifier cannot give its own."""
        arrays = {"track": self._track.export_state()}
        for member in self._members:
            if (state := member.export_state()) is None:
                return None
            arrays |= {f"{member.name}/{name}": array for name, array in state.items()}
        return arrays

    def load_state(self, arrays: State) -> bool:
        self._track.load_state(arrays["track"])
        self._fit = None
        return all(member.load_state(_within(arrays, f"{member.name}/")) for member in self._members)

    def _fitted(self) -> _Fit:
        # Fitted again each time the record grows by a few percent, which keeps the cost of learning linear.
        step = 1 << max(0, len(self._track).bit_length() - 6)
        lessons = len(self._track) // step * step
        if self._fit is None or self._fit.lessons != lessons:
            trials = self._track.first(lessons)
            fusion = fit_fusion(trials, [member.initial_trust for member in self._members])
            self._fit = _Fit(
                lessons, fusion, choose_cutoffs(fusion.fuse_all(trials.scores), trials, self._settings)
            )
        return self._fit


def _within(arrays: State, prefix: str) -> State:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
