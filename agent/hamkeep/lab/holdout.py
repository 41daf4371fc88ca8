"""Learning from one part of a corpus and scoring another, with each message tokenised once."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from hamkeep.api import Document, Label
from hamkeep.lab.account import key_at
from hamkeep.lab.corpus import Corpus
from hamkeep.lab.metrics import Truths
from hamkeep.mail.document import ParsedMessage, parse_all
from hamkeep.store.records import Lesson
from hamkeep.terms import Progress, Source, no_progress
from hamkeep.training.features import Case

Positions = NDArray[np.intp]


class Deck:
    def __init__(self, corpus: Corpus, progress: Progress = no_progress) -> None:
        self.is_spam: Truths = corpus.is_spam
        documents = parse_all(example.extract for example in corpus.examples)
        labels = [example.label for example in corpus.examples]
        self._lessons = list(zip(progress(documents, "Tokenising", len(labels)), labels, strict=True))

    def deal(self, round_of_hands: Sequence[int]) -> list[Positions]:
        """Deal each class like cards. In each round, the nth card goes to hand `round_of_hands[n]`."""
        hands = np.empty(len(self.is_spam), int)
        for cards in (self.is_spam, ~self.is_spam):
            hands[cards] = np.resize(round_of_hands, cards.sum())
        return [np.flatnonzero(hands == hand) for hand in range(max(round_of_hands) + 1)]

    def lessons(self, hand: Positions) -> list[tuple[Document, Label]]:
        return [self._lessons[position] for position in hand.tolist()]

    def active(self, hand: Positions) -> list[Lesson]:
        """As lessons that the user gave one by one. Each is numbered by its position."""
        return [Lesson(at, key_at(at), self._lessons[at][1], Source.USER, at) for at in hand.tolist()]

    def read(self, lessons: Sequence[Lesson]) -> Iterator[Case]:
        return (Case(lesson, self._lessons[lesson.number][0]) for lesson in lessons)

    def documents(self, hand: Positions) -> list[ParsedMessage]:
        return [self._lessons[position][0] for position in hand.tolist()]
