"""Gaussian naive Bayes on the 57 features of the Spambase data set, computed from real mail.

Spambase's words were chosen for one researcher's mailbox of 1999. This is a baseline, and off by default.
"""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from hamkeep.api import Classifier, Clue, Document, Label, Options, RowClassifier, State, hookimpl
from hamkeep_plugins.arrays import strongest
from hamkeep_plugins.counts import HAM, SPAM, Floats, column_of

WORDS = (  # noqa: SIM905
    "make address all 3d our over remove internet order mail receive will people report addresses free "
    "business email you credit your font 000 money hp hpl george 650 lab labs telnet 857 data 415 85 "
    "technology 1999 parts pm direct cs meeting original project re edu table conference"
).split()
CHARACTERS = ";([!$#"
# Every variance gains this share of the largest, as in scikit-learn, since many are zero in one class.
SMOOTHING = 1e-9


def measure(document: Document) -> Floats:
    """A row of Spambase for the subject and the text."""
    text = f"{document.subject}\n{document.text}".strip()
    words = Counter(re.findall(r"[^\W_]+", text.lower()))
    word_total, character_total = max(words.total(), 1), max(len(text), 1)
    capitals = [len(run) for run in re.findall("[A-Z]+", text)]
    return np.array(
        [
            *(100 * words[word] / word_total for word in WORDS),
            *(100 * text.count(character) / character_total for character in CHARACTERS),
            sum(capitals) / max(len(capitals), 1),
            max(capitals, default=0),
            sum(capitals),
        ]
    )


class Gaussian(RowClassifier):
    columns = (
        *(f'"{word}" as a percentage of words' for word in WORDS),
        *(f'"{character}" as a percentage of characters' for character in CHARACTERS),
        "mean run of capitals",
        "longest run of capitals",
        "number of capitals",
    )

    def __init__(self, options: Options) -> None:
        self._messages = np.zeros(2)
        self._means = np.zeros((2, len(self.columns)))
        self._squares = np.zeros((2, len(self.columns)))  # summed squared distances from the mean

    def score(self, document: Document) -> float | None:
        return self.score_row(measure(document))

    def clues(self, document: Document, limit: int) -> Sequence[Clue]:
        row = measure(document)
        if (evidence := self._evidence(row)) is None:
            return []
        return [
            Clue(f"{self.columns[place]}: {row[place]:.4g}", float(evidence[place]))
            for place in strongest(evidence, limit)
        ]

    def learn(self, document: Document, label: Label) -> None:
        self.learn_row(measure(document), label)

    def score_row(self, row: Floats) -> float | None:
        if (evidence := self._evidence(row)) is None:
            return None
        return math.log(self._messages[SPAM] / self._messages[HAM]) + float(evidence.sum())

    def learn_row(self, row: Floats, label: Label) -> None:
        """Welford's update."""
        side = column_of(label)
        self._messages[side] += 1
        distance = row - self._means[side]
        self._means[side] += distance / self._messages[side]
        self._squares[side] += distance * (row - self._means[side])

    def export_state(self) -> State:
        return {"messages": self._messages, "means": self._means, "squares": self._squares}

    def load_state(self, state: State) -> None:
        self._messages, self._means, self._squares = state["messages"], state["means"], state["squares"]

    def _evidence(self, row: Floats) -> Floats | None:
        """Each feature's log likelihood ratio, or None while there is nothing to tell the classes apart."""
        if not self._messages.all():
            return None
        total = self._messages.sum()
        between = self._messages.prod() / total * (self._means[SPAM] - self._means[HAM]) ** 2
        floor = SMOOTHING * (self._squares.sum(axis=0) + between).max() / total
        if not floor:
            return None
        variances = self._squares / self._messages[:, None] + floor
        densities = -0.5 * (np.log(variances) + (row - self._means) ** 2 / variances)
        evidence: Floats = densities[SPAM] - densities[HAM]
        return evidence


@hookimpl
def hamkeep_classifiers() -> Mapping[str, type[Classifier]]:
    return {"gaussian": Gaussian}
