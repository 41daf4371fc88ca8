"""A verdict in one sentence, and the few reasons that decided it, for someone who knows no classifier."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from hamkeep.api import Label
from hamkeep.app.sums import NEGLIGIBLE, Part, Sum
from hamkeep.app.topics import Topic, as_sentence, subject_of
from hamkeep.printable import printable
from hamkeep.store.records import Entry, Event
from hamkeep.terms import Verdict

_MOST_REASONS, _MOST_EACH_WAY, _MOST_EXAMPLES = 3, 2, 3
_LEAST_SHARE = 0.15  # of the strongest reason; a weaker one decided nothing
_LIKELY_SPAM = 0.75
_LONGEST = 200

_MAIL = {Label.HAM: "good mail", Label.SPAM: "spam"}
_WOULD = {
    Verdict.HAM: "Today it would stay in the inbox",
    Verdict.UNSURE: "Today it would go to Unsure",
    Verdict.SPAM: "Today it would go to the spam folder",
}
_BASELINE = {
    Label.HAM: "Taken as a whole, it is not enough like your spam.",
    Label.SPAM: "Taken as a whole, it is not enough like your good mail.",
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


class _Weighed(NamedTuple):
    strength: float
    reason: Reason
    is_fact: bool  # something that the user can check, and not a mere likeness


@dataclass(frozen=True)
class Summary:
    """Its text quotes strangers. It is printable, but a page must still escape it."""

    sentence: str
    reasons: tuple[Reason, ...] = ()  # strongest first; none where a rule decided


def summarise(verdict: Verdict, rule: str | None, total: Sum, entry: Entry | None = None) -> Summary:
    """Of the decision in `entry`, or without one, of what would happen today."""
    if entry and entry.event == Event.MAY_BE_GOOD:
        doubt = f"Your provider put it in {entry.folder}, but it may be good."
        return Summary(
            printable(doubt), _reasons(Verdict.HAM if verdict == Verdict.HAM else Verdict.UNSURE, total)
        )
    reasons = () if rule else _reasons(verdict, total)
    because = _in_words(rule) if rule else _by_score(verdict, total, reasons)
    return Summary(printable(f"{_outcome(verdict, entry)} because {because}."), reasons)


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
    if verdict == Verdict.SPAM:
        return "it looks like spam"
    if verdict == Verdict.HAM:
        return "it looks like good mail" if total.log_odds < 0 else "too little speaks against it"
    if (total.score or 0) >= _LIKELY_SPAM:
        return "it looks like spam, but not surely enough for the spam folder"
    if len({reason.towards for reason in reasons}) > 1:
        return "some things speak for it and some against"
    return "it is neither clearly good nor clearly spam"


def _reasons(verdict: Verdict, total: Sum) -> tuple[Reason, ...]:
    """Those on the verdict's side, or for a doubtful message those of both."""
    if verdict == Verdict.UNSURE:
        chosen = [each for side in Label for each in _choose(_weigh(total, side), _MOST_EACH_WAY)]
    else:
        chosen = _choose(_weigh(total, Label(verdict)), _MOST_REASONS)
    chosen.sort(key=lambda each: -each.strength)
    return tuple(each.reason for each in chosen if each.strength >= _LEAST_SHARE * chosen[0].strength)


def _choose(weighed: list[_Weighed], most: int) -> list[_Weighed]:
    """The strongest, with a place kept for a fact, which tells the user more than one more likeness."""
    facts = [each for each in weighed if each.is_fact and each.strength >= _LEAST_SHARE * weighed[0].strength]
    return [*facts[:1], *(each for each in weighed if each not in facts[:1])][:most]


def _weigh(total: Sum, side: Label) -> list[_Weighed]:
    """All the reasons for one side, strongest first."""
    sign = 1 if side == Label.SPAM else -1
    facts: dict[str, float] = defaultdict(float)
    likenesses: dict[Topic, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for part in total.parts:
        for clue, strength in _shares(part, sign):
            if subject := subject_of(part.name, clue):
                likenesses[subject.topic][subject.example] += strength
            else:
                facts[as_sentence(clue)] += strength
    weighed = [
        _Weighed(strength, Reason(side, printable(text, _LONGEST)), True) for text, strength in facts.items()
    ]
    weighed += [
        _Weighed(sum(examples.values()), Reason(side, _likeness(topic, side, examples)), False)
        for topic, examples in likenesses.items()
    ]
    # What a message lacks is a reason only where it outweighs all that it has.
    if total.parts and sign * total.baseline > max([NEGLIGIBLE, *(each.strength for each in weighed)]):
        weighed.append(_Weighed(sign * total.baseline, Reason(side, _BASELINE[side]), False))
    return sorted(weighed, key=lambda each: -each.strength)


def _shares(part: Part, sign: int) -> list[tuple[str, float]]:
    """A classifier's contribution, shared among its clues that point one way."""
    pushes = [(text, sign * push) for text, push in part.clues if sign * push > 0]
    if not (pushes and part.matters):
        return []
    ours, both = sum(push for _, push in pushes), sum(abs(push) for _, push in part.clues)
    # Where its clues cancel out it contributes little, yet each side counted, as far as its weight goes.
    worth = max(sign * part.contribution, part.weight * ours / both)
    return [(text, worth * push / ours) for text, push in pushes]


def _likeness(topic: Topic, side: Label, examples: dict[str, float]) -> str:
    strongest = sorted(filter(None, examples), key=lambda example: -examples[example])[:_MOST_EXAMPLES]
    quoted = ", ".join(f'"{example}"' for example in strongest)
    return f"{topic} like that of your {_MAIL[side]}" + (f": {quoted}." if quoted else ".")
