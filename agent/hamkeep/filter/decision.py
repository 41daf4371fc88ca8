"""What hamkeep makes of one message."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from hamkeep.api import Clue, Objection
from hamkeep.log_odds import to_score
from hamkeep.terms import Label, Verdict, is_hold
from hamkeep.training.ensemble import Scores
from hamkeep.training.filing_model import Suggestion


class Opinion(NamedTuple):
    """One classifier's part in a score. The weights of all of them add up to 1."""

    name: str
    log_odds: float | None
    weight: float
    clues: list[Clue]  # none if it has no say
    contribution: float  # to the score's log-odds


class Score(NamedTuple):
    """What the model says, and the cutoffs that hold for this message. All numbers are log-odds."""

    log_odds: float
    ham_cutoff: float
    spam_cutoff: float
    general_score: float | None  # by the classifiers that need no spam
    objections: Sequence[Objection]
    by_classifier: Scores
    opinions: Sequence[Opinion] = ()  # only where the decision is to be explained, since clues take time
    abstained: bool = False  # no classifier that has a say gave a score
    warnings: Sequence[str] = ()  # signs of fraud, in words

    @property
    def probability(self) -> float:
        return to_score(self.log_odds)

    @property
    def verdict(self) -> Verdict:
        """By the cutoffs alone."""
        if self.abstained:
            return Verdict.HAM  # nothing speaks for moving it
        if self.log_odds >= self.spam_cutoff:
            return Verdict.SPAM
        return Verdict.UNSURE if self.log_odds > self.ham_cutoff else Verdict.HAM


class Rule(NamedTuple):
    """Something that the user has said or done, and that overrules any score."""

    verdict: Verdict
    name: str
    listed: bool = False  # on allow or block


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    reason: str | None  # in words, if the verdict is not simply the score's
    rule: Rule | None
    sender_label: Label | None  # what the user has shown the sender's mail to be
    score: Score | None  # None if there is no model
    verdict_without_rule: Verdict | None  # None while the account is still learning
    filing: Suggestion | None = None  # None if the account files nothing
    stopped_by_hold: bool = False  # without `hold_strangers` it would stay in the inbox

    @property
    def held(self) -> bool:
        """Whether it goes to Unsure only because its sender is a stranger."""
        return is_hold(self.reason)

    @property
    def folder(self) -> str | None:
        """Where it is to be filed, if it is good mail and the filer is sure enough."""
        # A forgery that lay among the bank's real letters would look all the more like one.
        good = self.verdict == Verdict.HAM and self.sorts and not (self.score and self.score.warnings)
        return self.filing.folder if self.filing and good else None

    @property
    def learning(self) -> bool:
        return self.verdict_without_rule is None

    @property
    def sorts(self) -> bool:
        """Whether new mail is sorted by it. While the account is learning, only blocked and held mail is."""
        return not self.learning or self.verdict == Verdict.SPAM or self.stopped_by_hold

    @property
    def allowed(self) -> bool:
        return self.rule is not None and self.rule.listed and self.rule.verdict == Verdict.HAM

    @property
    def blocked(self) -> bool:
        return self.rule is not None and self.rule.verdict == Verdict.SPAM

    def explanation(self) -> dict[str, Any] | None:
        """Return how the score came about, in the form that the activity log stores."""
        if (score := self.score) is None:
            return None
        return {
            "judgement": {
                "verdict": self.verdict_without_rule,
                "log_odds": score.log_odds,
                "score": score.probability,
                "rule": None if self.rule or self.stopped_by_hold else self.reason,
            },
            "ham_cutoff": to_score(score.ham_cutoff),
            "spam_cutoff": to_score(score.spam_cutoff),
            "warnings": list(score.warnings),
            "opinions": [opinion._asdict() for opinion in score.opinions],
            **({"filing": self.filing._asdict()} if self.filing else {}),
        }
