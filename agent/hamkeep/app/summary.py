"""A verdict in one sentence, and the few reasons that decided it, for someone who knows no classifier."""

from dataclasses import dataclass
from typing import NamedTuple

from hamkeep.api import Label
from hamkeep.app.clue_words import as_sentence, gives_tokens, likeness
from hamkeep.app.sums import Sum
from hamkeep.printable import printable
from hamkeep.store.records import Entry, Event
from hamkeep.terms import Verdict, is_hold

_MOST_REASONS, _MOST_EACH_WAY = 3, 2
_WEAKEST = 0.5  # log-odds. A weaker reason decided nothing, and no reason is better than an empty one
_LONGEST = 200

_WOULD = {
    Verdict.HAM: "Today it would stay in the inbox",
    Verdict.UNSURE: "Today it would go to Unsure",
    Verdict.SPAM: "Today it would go to the spam folder",
}
# By the part of a rule's name before its colon. Any other name is a clause already.
_RULES = {
    "allow list": "{} is on your allow list",
    "block list": "{} is on your block list",
    "correspondent": "{}",
    "reply to a message that you sent": "it replies to a message that you sent",
}


class Reason(NamedTuple):
    towards: Label
    text: str
    warning: bool = False  # a sign of fraud

    @property
    def heading(self) -> str:
        return "Warning" if self.warning else "Good sign" if self.towards == Label.HAM else "Bad sign"


@dataclass(frozen=True)
class Summary:
    """Its text quotes strangers. It is printable, but a page must still escape it."""

    sentence: str
    reasons: tuple[Reason, ...] = ()  # warnings, and then the strongest first; only warnings under a rule


def summarise(
    verdict: Verdict, rule: str | None, total: Sum, entry: Entry | None = None, folder: str | None = None
) -> Summary:
    """Of the decision in `entry`, or without one, of today's, which may file it in `folder`."""
    warnings = tuple(Reason(Label.SPAM, printable(text, _LONGEST), True) for text in total.warnings)
    if entry and entry.event == Event.MAY_BE_GOOD:
        reasons = _reasons(Verdict.HAM if verdict == Verdict.HAM else Verdict.UNSURE, total)
        doubt = f"Your provider put it in {entry.folder}, but it may be good."
        return Summary(printable(doubt), warnings + reasons)
    if is_hold(rule):
        outcome = f"Held in {entry.target or 'Unsure'}" if entry else "Today it would be held in Unsure"
        return Summary(printable(f"{outcome} only because its sender is new."), warnings)
    reasons = () if rule else _reasons(verdict, total)
    because = _in_words(rule) if rule else _by_score(verdict, total, reasons)
    if entry and entry.filed_in and entry.target:
        sentence = f"Filed in {entry.target}. It passed as good because {because}."
    elif folder and not entry:
        sentence = f"Today it would be filed in {folder}. It passes as good because {because}."
    else:
        sentence = f"{_outcome(verdict, entry)} because {because}."
    return Summary(printable(sentence), warnings + reasons)


def _outcome(verdict: Verdict, entry: Entry | None) -> str:
    if entry is None:
        return _WOULD[verdict]
    if entry.target:
        return f"Moved to {entry.target}"
    left = f"in {entry.folder}"
    return f"Left {left}" if verdict == Verdict.HAM else f"Still {left}, but judged {verdict}"


def _in_words(rule: str) -> str:
    name, _, detail = rule.partition(": ")
    return _RULES[name].format(detail) if name in _RULES else rule


def _by_score(verdict: Verdict, total: Sum, reasons: tuple[Reason, ...]) -> str:
    if verdict == Verdict.HAM:
        return (
            "it looks like good mail" if reasons and total.log_odds < 0 else "it shows no strong sign of spam"
        )
    if total.warnings:
        return "it may be a scam"
    if verdict == Verdict.SPAM:
        return "it looks like spam"
    if len({reason.towards for reason in reasons}) > 1:
        return "it has signs of both spam and good mail"
    return "it may be spam, but that is not certain"


def _reasons(verdict: Verdict, total: Sum) -> tuple[Reason, ...]:
    """Those on the verdict's side, or for a doubtful message those of both.

    Nothing is said for a message that has drawn a warning, since a scam is made to look good.
    """
    if verdict == Verdict.UNSURE:
        sides, most = [Label.SPAM] if total.warnings else list(Label), _MOST_EACH_WAY
    else:
        sides, most = [Label(verdict)], _MOST_REASONS
    chosen = sorted((pair for side in sides for pair in _weighed(total, side)[:most]), reverse=True)
    return tuple(reason for _, reason in chosen)


def _weighed(total: Sum, side: Label) -> list[tuple[float, Reason]]:
    """Return the reasons for one side, each with its strength, the strongest first."""
    sign = 1 if side == Label.SPAM else -1
    strengths = {
        as_sentence(text): sign * push
        for part in total.parts
        if part.matters and not gives_tokens(part.name)
        for text, push in part.clues
        if text not in total.warnings
    }
    by_tokens = [part for part in total.parts if gives_tokens(part.name)]
    strengths[likeness(by_tokens, side)] = sign * sum(part.contribution for part in by_tokens)
    reasons = [(strength, Reason(side, printable(text, _LONGEST))) for text, strength in strengths.items()]
    return sorted((pair for pair in reasons if pair[0] >= _WEAKEST), reverse=True)
