"""Asks whether the sender is who they claim to be, and so needs no spam to learn from.

It starts from weights that were fitted on other people's mail. A trait then loses weight as far as the user's
good mail has it more often than that mail did, and gains as far as their spam does.
"""

from collections.abc import Container, Iterable, Mapping, Sequence
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from hamkeep.api import Classifier, Clue, Document, Label, Objection, Options, State, hookimpl
from hamkeep_plugins.identity.acquaintance import acquaintance
from hamkeep_plugins.identity.awaited import is_awaited
from hamkeep_plugins.identity.findings import own_traits
from hamkeep_plugins.identity.memory import Memory
from hamkeep_plugins.identity.start import BIAS, START
from hamkeep_plugins.identity.together import weighed_with_history
from hamkeep_plugins.identity.traits import DECEIT, TRAITS, UNTIDY

_WEIGHTS, *_SHARES = np.array(list(START.values())).T
_RAREST = 0.01  # a share of messages; rarer than this says no more
_START_SHARES = np.clip(_SHARES, _RAREST, 1 - _RAREST)  # a row for ham and one for spam
_START_WORTH = 50  # lessons of each class
_ADAPTATION = 0.4  # of the change in a trait's odds, since traits come together and would count twice
_EXCUSE = 1.3  # times that, for good mail
# The log-odds that each can reach. Both are enough for Unsure, but Spam takes some sign of deceit.
_MOST_UNTIDY, _MOST_CIRCUMSTANCE = 0.6, 2.1
_CIRCUMSTANCE = {name for name, trait in TRAITS.items() if trait.presumed > 0} - DECEIT


class IdentityClassifier(Classifier):
    initial_trust = 10.0
    needs_spam = False

    def __init__(self, options: Options) -> None:
        self._memory = Memory()
        # For ham and for spam: the lessons with each trait, and all lessons.
        self._counts = [dict.fromkeys(START, 0), dict.fromkeys(START, 0)]
        self._messages = [0, 0]
        self._adapted: tuple[dict[str, float], float] | None = None
        # A message's traits hold until the memory changes.
        self._examined: WeakKeyDictionary[Document, dict[str, str] | None] = WeakKeyDictionary()

    @classmethod
    def prepare(cls, document: Document) -> dict[str, str] | None:
        return own_traits(document)

    def score(self, document: Document) -> float | None:
        found = self._examine(document)
        return None if found is None else self._weights()[1] + sum(self._pushes(found).values())

    def clues(self, document: Document, limit: int) -> Sequence[Clue]:
        found = self._examine(document) or {}
        clues = [
            Clue(_sentence(name, document, found) + _caveat(name, push), push)
            for name, push in self._pushes(found).items()
            if push
        ]
        return sorted(clues, key=lambda clue: -abs(clue.log_odds))[:limit]

    def objection(self, document: Document) -> Objection | None:
        found = self._examine(document) or {}
        if is_awaited(document, found):
            return Objection(
                Label.SPAM, "it is a code or a reset from a site whose name, signature and links agree"
            )
        if "passed_on" in found:
            return Objection(Label.HAM, f"it {_sentence('passed_on', document, found)}")
        if "known_address" not in found and self._memory.resembles_first_spam(document.words.distinct):
            return Objection(Label.HAM, "it reads much like one of your first spam")
        return None

    def learn(self, document: Document, label: Label) -> None:
        if (found := examine(document, self._memory)) is not None:
            spam = label == Label.SPAM
            for name in found:
                self._counts[spam][name] += 1
            self._messages[spam] += 1
            self._adapted = None
        self.learn_correction(document, label)

    def learn_correction(self, document: Document, label: Label) -> None:
        """Only who sent it: a trait's weight would move all mail."""
        self._memory.note(document, label)
        if self._examined:  # clearing is slow even when it is empty
            self._examined.clear()

    def export_state(self) -> State:
        messages = np.array(self._messages)
        return {"counts": self._count_array(), "messages": messages, **self._memory.export_state()}

    def load_state(self, state: State) -> None:
        self._counts = [dict(zip(START, counts, strict=True)) for counts in state["counts"].tolist()]
        self._messages = state["messages"].tolist()
        self._memory.load_state(state)
        self._examined.clear()
        self._adapted = None

    def _count_array(self) -> NDArray[np.int_]:
        return np.array([list(counts.values()) for counts in self._counts])

    def _examine(self, document: Document) -> dict[str, str] | None:
        if (found := self._examined.get(document)) is None:
            found = self._examined[document] = examine(document, self._memory)
        return found

    def _pushes(self, found: Iterable[str]) -> dict[str, float]:
        """Return what each of these traits adds to the score."""
        weights, bias = self._weights()
        pushes = {name: weights[name] for name in found}
        pushes = _capped(pushes, UNTIDY, max(_MOST_UNTIDY - bias, 0))
        return _capped(pushes, _CIRCUMSTANCE, max(_MOST_CIRCUMSTANCE - bias, 0))

    def _weights(self) -> tuple[dict[str, float], float]:
        if self._adapted is None:
            messages = np.array(self._messages)[:, None]
            shares = (self._count_array() + _START_WORTH * _START_SHARES) / (messages + _START_WORTH)
            in_ham, in_spam = np.clip(shares, _RAREST, 1 - _RAREST)
            ham_start, spam_start = _START_SHARES
            # Good mail only excuses a trait. That no friend has written yet does not make friends suspect.
            excuse = np.maximum(np.log(in_ham / ham_start), 0)
            without = np.log((1 - in_spam) / (1 - spam_start))
            weights = _WEIGHTS + _ADAPTATION * (np.log(in_spam / spam_start) - without - _EXCUSE * excuse)
            self._adapted = (
                dict(zip(START, weights.tolist(), strict=True)),
                BIAS + _ADAPTATION * float(without.sum()),
            )
        return self._adapted


def examine(document: Document, memory: Memory) -> dict[str, str] | None:
    """Return all of a message's traits, each with the detail for its sentence, or None for bare text."""
    own = IdentityClassifier.prepared(document)
    return None if own is None else weighed_with_history(own, dict(acquaintance(document, memory)))


def _capped(pushes: dict[str, float], group: Container[str], most: float) -> dict[str, float]:
    total = sum([push for name, push in pushes.items() if name in group])
    if total <= most:
        return pushes
    return {name: push * most / total if name in group else push for name, push in pushes.items()}


def _sentence(trait: str, document: Document, found: Mapping[str, str]) -> str:
    author = document.origin.author._asdict()
    author |= {part: "an unknown address" for part in ("address", "domain") if not author[part]}
    return TRAITS[trait].sentence.format(detail=found[trait], **author)


def _caveat(trait: str, push: float) -> str:
    """Lessons can turn a trait around, and its sentence alone would then seem to be on the wrong side."""
    if push * TRAITS[trait].presumed >= 0:
        return ""
    return f", which is common in {'spam' if push > 0 else 'good mail'}"


@hookimpl
def hamkeep_classifiers() -> Mapping[str, type[Classifier]]:
    return {"identity": IdentityClassifier}
