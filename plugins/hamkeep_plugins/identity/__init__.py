"""Judges a stranger: whether they are who they claim to be, and how such mail reads. It needs no spam.

A logistic regression, fitted on other people's mail, weighs a message's traits and wording. What each is
worth depends on the kind of mail: a person's name seldom matches their domain, and a real advert's does.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from hamkeep.api import Classifier, Clue, Document, Label, Options, State, hookimpl
from hamkeep_plugins.identity import knowledge
from hamkeep_plugins.identity.acquaintance import acquaintance
from hamkeep_plugins.identity.findings import own_traits
from hamkeep_plugins.identity.knowledge import BIAS, EXCUSED, WORDING, Wording
from hamkeep_plugins.identity.memory import Memory
from hamkeep_plugins.identity.traits import OWN, TRAITS, WARNINGS, sentence_for

_FIRSTHAND = {"name_is_domain", "known_writer", "known_domain", "written_to"}
_USUAL_WORTH = 30  # what other people's good mail counts as, in lessons, beside the user's own


class Examination(NamedTuple):
    traits: dict[str, str]  # each with the detail for its sentence
    wording: Wording


class IdentityClassifier(Classifier):
    needs_spam = False

    def __init__(self, options: Options) -> None:
        self._knowledge = knowledge.shipped()
        self._memory = Memory()
        self._in_ham: Counter[str] = Counter()  # the good lessons with each trait
        self._ham = 0
        # They hold until the memory changes.
        self._examined: WeakKeyDictionary[Document, Examination | None] = WeakKeyDictionary()

    @classmethod
    def prepare(cls, document: Document) -> list[Any] | None:
        traits = own_traits(document)
        return None if traits is None else [traits, *knowledge.shipped().vocabulary.read(document)]

    def score(self, document: Document) -> float | None:
        found = self._examine(document)
        return found and sum(self._pushes(found).values())

    def clues(self, document: Document, limit: int) -> Sequence[Clue]:
        if not (found := self._examine(document)):
            return []
        pushes, author = self._pushes(found), document.origin.author
        sentences = {name: sentence_for(name, detail, author) for name, detail in found.traits.items()}
        sentences[WORDING] = (
            f"Its wording is typical of {'spam' if pushes[WORDING] > 0 else 'ordinary mail'}."
        )
        clues = [Clue(text, pushes[name]) for name, text in sentences.items() if text and pushes[name]]
        return sorted(clues, key=lambda clue: -abs(clue.log_odds))[:limit]

    def warnings(self, document: Document) -> Sequence[str]:
        traits = found.traits if (found := self._examine(document)) else {}
        return [
            sentence_for(name, traits[name], document.origin.author) for name in WARNINGS if name in traits
        ]

    def learn(self, document: Document, label: Label) -> None:
        if label == Label.HAM and (prepared := self.prepared(document)):
            self._in_ham.update(prepared[0].keys())
            self._ham += 1
        self.learn_correction(document, label)

    def learn_correction(self, document: Document, label: Label) -> None:
        """Only who sent it: a trait's weight would move all mail."""
        self._memory.note(document, label)
        if self._examined:  # clearing is slow even when it is empty
            self._examined.clear()

    def export_state(self) -> State:
        counts = np.array([self._ham, *[self._in_ham[name] for name in OWN]])
        return {"counts": counts, **self._memory.export_state()}

    def load_state(self, state: State) -> None:
        self._ham, *counts = state["counts"].tolist()
        self._in_ham = Counter(dict(zip(OWN, counts, strict=True)))
        self._memory.load_state(state)
        self._examined.clear()

    def _examine(self, document: Document) -> Examination | None:
        if (found := self._examined.get(document)) is None and (prepared := self.prepared(document)):
            traits, *wording = prepared
            found = Examination(with_history(traits, document, self._memory), Wording(*wording))
            self._examined[document] = found
        return found

    def _pushes(self, found: Examination) -> dict[str, float]:
        """Return what each input adds to the score."""
        known, (spam, bulk) = self._knowledge, found.wording
        pushes = {name: known.weight(name, bulk) for name in found.traits}
        for name in pushes.keys() & known.usual_shares.keys():
            excused = excuse(self._in_ham[name], self._ham, known.usual_shares[name])
            pushes[name] = max(pushes[name] + known.weight(EXCUSED, bulk) * excused, 0.0)
        return pushes | {WORDING: known.weight(WORDING, bulk) * spam, BIAS: known.weight(BIAS, bulk)}


def with_history(own: dict[str, str], document: Document, memory: Memory) -> dict[str, str]:
    """Return all of a message's traits. What speaks for an impostor is their own doing, and is left out."""
    traits = own | dict(acquaintance(document, memory))
    if "asks_to_call" in traits and "passed_on" not in traits and _FIRSTHAND & traits.keys():
        del traits["asks_to_call"]  # banks do write so
    if WARNINGS.keys().isdisjoint(traits):
        return traits
    return {name: detail for name, detail in traits.items() if name not in OWN or TRAITS[name].side > 0}


def excuse(with_trait: int, ham: int, usual_share: float) -> float:
    """Return the log of how much more often the user's good mail has a trait than other people's, or 0."""
    share = (with_trait + _USUAL_WORTH * usual_share) / (ham + _USUAL_WORTH)
    return max(math.log(share / usual_share), 0.0)


@hookimpl
def hamkeep_classifiers() -> Mapping[str, type[Classifier]]:
    return {"identity": IdentityClassifier}
