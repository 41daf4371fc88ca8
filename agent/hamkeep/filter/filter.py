"""The one place where a message gets its verdict."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Self

from hamkeep.config.settings import Account, FilterSettings
from hamkeep.filter.decision import Decision, Score
from hamkeep.filter.filing import ChooseFolder
from hamkeep.filter.readings import most_spam_like
from hamkeep.filter.rules import CORRESPONDENT, UserRules
from hamkeep.filter.scoring import score_all
from hamkeep.filter.sender_label import sender_label
from hamkeep.filter.strangers import Strangers
from hamkeep.mail.document import ParsedMessage
from hamkeep.store.lessons import LessonLog
from hamkeep.store.sqlite_file import SqliteFile
from hamkeep.terms import Label, Verdict
from hamkeep.training.model import Model
from hamkeep.training.senders import Reputation, SenderTable

# What a classifier's objection to a label makes of a verdict.
_AFTER_OBJECTION = {
    (Label.HAM, Verdict.HAM): Verdict.UNSURE,
    (Label.SPAM, Verdict.SPAM): Verdict.UNSURE,
    (Label.SPAM, Verdict.UNSURE): Verdict.HAM,
}
# A verdict that goes against the sender's label becomes unsure, and no more, since From can be forged.
_AGAINST_SENDER_LABEL = {
    (Label.SPAM, Verdict.HAM): "you last called this sender's mail spam",
    (Label.HAM, Verdict.SPAM): "you last called this sender's mail good",
}


class Filter:
    """It only reads, and never builds a model. Make a new one once the lessons may have changed."""

    def __init__(
        self,
        settings: FilterSettings,
        own_address: str,
        database: SqliteFile,
        model: Model | None,
        *,
        learning: bool,  # too little has been taught to sort by the score
        choose_folder: ChooseFolder | None = None,
        hold_strangers: bool = False,
    ) -> None:
        self._hold_strangers = hold_strangers
        self._choose_folder = choose_folder
        self._settings = settings
        self._model = model
        self._learning = learning
        self._lessons = LessonLog(database)
        self._senders = SenderTable(self._lessons, set_aside=model.suspects if model else ())
        self._rules = UserRules(settings, own_address, database, model.suspects if model else ())
        self.strangers = Strangers(database, self._rules, model.suspects if model else ())

    @classmethod
    def for_account(
        cls,
        account: Account,
        database: SqliteFile,
        model: Model | None,
        *,
        learning: bool,
        choose_folder: ChooseFolder | None = None,
    ) -> Self:
        return cls(
            account.filter,
            account.address,
            database,
            model,
            learning=learning,
            choose_folder=choose_folder,
            hold_strangers=account.hold_strangers,
        )

    def decide(self, message: ParsedMessage, *, explain: bool = False) -> Decision:
        """Return the decision on one message. With `explain`, its score holds each classifier's clues."""
        return self.decide_all([message], explain=explain)[0]

    def decide_all(self, messages: Sequence[ParsedMessage], *, explain: bool = False) -> list[Decision]:
        """Return `decide` of each. Scoring them together is quicker."""
        decisions = map(self._decide, messages, self.score_all(messages, explain=explain))
        if (choose := self._choose_folder) is None:
            return list(decisions)
        return [
            decision
            if decision.verdict == Verdict.SPAM
            else replace(decision, filing=choose(message, explain))
            for message, decision in zip(messages, decisions, strict=True)
        ]

    def score_all(self, messages: Sequence[ParsedMessage], *, explain: bool) -> Sequence[Score | None]:
        if self._model is None:
            return [None] * len(messages)
        return most_spam_like(partial(score_all, self._model, self._settings, explain=explain), messages)

    def _decide(self, message: ParsedMessage, score: Score | None) -> Decision:
        """Each of these has the last word over those before it: score, objection, sender's label, rule."""
        reputation = self._senders.reputation(message.sender)
        label = sender_label(message, reputation, self._lessons)

        verdict, reason = None, None
        if score and not self._learning:
            verdict = score.verdict
            for objection in score.objections:
                if changed := _AFTER_OBJECTION.get((objection.label, verdict)):
                    verdict, reason = changed, objection.reason
                    break
            if label and (conflict := _AGAINST_SENDER_LABEL.get((label, verdict))):
                verdict, reason = Verdict.UNSURE, conflict

        if rule := self._rules.applying_to(message.extract.provenance, reputation, label):
            decision = Decision(rule.verdict, rule.name, rule, label, score, verdict)
        else:
            decision = Decision(verdict or Verdict.UNSURE, reason, None, label, score, verdict)
        return self._hold(message, reputation, decision) if self._hold_strangers else decision

    def _hold(self, message: ParsedMessage, reputation: Reputation, decision: Decision) -> Decision:
        """Stop a stranger's mail that would stay in the inbox. That needs no model."""
        if decision.rule:
            # The user may have written to an address that many people write through.
            in_question = decision.rule.name == CORRESPONDENT and bool(message.origin.on_behalf_of)
        else:
            in_question = decision.verdict == Verdict.HAM or decision.learning
        if in_question and (reason := self.strangers.reason_to_hold(message, reputation, decision.score)):
            return replace(decision, verdict=Verdict.UNSURE, reason=reason, stopped_by_hold=True)
        return decision
