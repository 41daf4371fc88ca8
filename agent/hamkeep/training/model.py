"""An account's model in memory: the classifiers, their fusion, the cutoffs and the senders."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from hamkeep.api import Document, Label, State
from hamkeep.config.settings import FilterSettings
from hamkeep.terms import Verdict
from hamkeep.training.calibration import Calibration
from hamkeep.training.cutoffs import choose_cutoffs
from hamkeep.training.doubt import Contradiction
from hamkeep.training.ensemble import Ensemble, Scores
from hamkeep.training.judgement import Explanation, Judgement, Opinion, to_score
from hamkeep.training.reading import Case
from hamkeep.training.senders import Senders

CLUES = 10
_AFTER_OBJECTION = {
    (Label.HAM, Verdict.HAM): Verdict.UNSURE,
    (Label.SPAM, Verdict.SPAM): Verdict.UNSURE,
    (Label.SPAM, Verdict.UNSURE): Verdict.HAM,
}
_AGAINST_THE_WORD = {
    (Label.SPAM, Verdict.HAM): "you last called this sender's mail spam",
    (Label.HAM, Verdict.SPAM): "this sender's mail has been good",
}


class Model:
    def __init__(
        self,
        panel: Ensemble,
        calibration: Calibration,
        senders: Senders,
        suspects: dict[int, Contradiction],
        settings: FilterSettings,
    ) -> None:
        self.suspects = suspects  # the lessons that are set aside, by number
        self.cutoffs = choose_cutoffs(calibration.good, calibration.bad, calibration.doubt, settings)
        self._panel = panel
        self._calibration = calibration
        self._senders = senders

    def scores(self, document: Document) -> Scores:
        return self._panel.scores(document)

    def fuse(self, scores: Scores) -> Judgement:
        """By the classifiers alone."""
        weights = self._calibration.fusion.weights
        if all(score is None or not weight for score, weight in zip(scores.values(), weights, strict=True)):
            return Judgement(Verdict.HAM, 0.0, 0.5)  # nothing speaks for moving it
        log_odds = self._calibration.fusion.fuse(list(scores.values()))
        unaided = self._panel.unaided(scores)
        return Judgement(
            self.cutoffs.verdict(log_odds, unaided), log_odds, to_score(log_odds), unaided=unaided
        )

    def judge(self, document: Document, scores: Scores | None = None) -> Judgement:
        """Pass `scores` if they were asked for just before.

        Where the classifiers go against what is known of the sender it is unsure, since From can be forged.
        """
        judgement = self.fuse(self.scores(document) if scores is None else scores)
        objection = self._panel.objection(document)
        if objection and (verdict := _AFTER_OBJECTION.get((objection.label, judgement.verdict))):
            judgement = replace(judgement, verdict=verdict, rule=objection.reason)
        if (word := self._senders.label_of(document)) is None:
            return judgement
        if rule := _AGAINST_THE_WORD.get((word, judgement.verdict)):
            judgement = replace(judgement, verdict=Verdict.UNSURE, rule=rule)
        return replace(judgement, sender_label=word)

    def judge_all(self, documents: Sequence[Document]) -> list[Judgement]:
        return list(map(self.judge, documents, self._panel.scores_of_each(documents)))

    def explain(self, document: Document) -> Explanation:
        scores, fusion = self.scores(document), self._calibration.fusion
        total, given = sum(fusion.weights) or 1.0, list(scores.values())
        opinions = []
        for member, score, weight, contribution in zip(
            self._panel.members, given, fusion.weights, fusion.contributions(given), strict=True
        ):
            clues = member.clues(document, CLUES) if weight and score is not None else []
            opinions.append(Opinion(member.name, score, weight / total, clues, contribution))
        judgement = self.judge(document, scores)
        ham, spam = map(to_score, (self.cutoffs.ham, self.cutoffs.spam_for(judgement.unaided)))
        return Explanation(judgement, ham, spam, opinions, to_score(self.cutoffs.spam))

    def append(self, case: Case) -> bool:
        """Learn a lesson that came after the fitting. False if it calls others into question: rebuild."""
        lesson, document = case
        unsettling = self._senders.note(case)
        if lesson.source.inferred and self._calibration.contradicts(
            [lesson], self._panel.score_all([document])
        ):
            self.suspects[lesson.number] = Contradiction.LESSONS
        else:
            self._panel.learn_correction(document, lesson.label)
        return not unsettling

    def export_state(self) -> State | None:
        """None if a classifier cannot give its own."""
        if (tables := self._panel.export_state()) is None:
            return None
        return {**tables, **self._calibration.export_state(), **self._senders.export_state()}

    @classmethod
    def from_state(
        cls, panel: Ensemble, state: State, suspects: dict[int, Contradiction], settings: FilterSettings
    ) -> Self | None:
        """None if a classifier cannot take its own."""
        senders = Senders()
        senders.load_state(state)
        calibration = Calibration.from_state(state)
        return cls(panel, calibration, senders, suspects, settings) if panel.load_state(state) else None
