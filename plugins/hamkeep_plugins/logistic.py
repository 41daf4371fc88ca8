"""Online logistic regression."""

from collections.abc import Mapping, Sequence

import numpy as np

from hamkeep.api import Classifier, Clue, Document, Label, Options, State, hookimpl

_SLOTS = 1 << 20


class Logistic(Classifier):
    def __init__(self, options: Options) -> None:
        self._table = np.zeros((2, _SLOTS), np.float32)

    def score(self, document: Document) -> float | None:
        slots = (document.tokens.distinct % _SLOTS).astype(np.intp)
        return float(self._table[0, slots].sum()) / len(slots) ** 0.5 if len(slots) else None

    def clues(self, document: Document, limit: int) -> Sequence[Clue]:
        hashes, positions = np.unique(document.tokens.hashes, return_index=True)
        pushes = self._table[0, hashes % _SLOTS] / max(len(hashes), 1) ** 0.5
        strongest = np.argsort(-np.abs(pushes))[:limit]
        return [
            Clue(document.tokens.spell(int(positions[i])), float(pushes[i])) for i in strongest if pushes[i]
        ]

    def learn(self, document: Document, label: Label) -> None:
        if (score := self.score(document)) is None:
            return
        slots = (document.tokens.distinct % _SLOTS).astype(np.intp)
        step = ((label == Label.SPAM) - 0.5 - 0.5 * np.tanh(score / 2)) / len(slots) ** 0.5
        self._table[1, slots] += step * step
        self._table[0, slots] += 0.8 * step / np.sqrt(self._table[1, slots] + 1e-5)

    def export_state(self) -> State:
        return {"table": self._table}

    def load_state(self, state: State) -> None:
        self._table = state["table"]


@hookimpl
def hamkeep_classifiers() -> Mapping[str, type[Classifier]]:
    return {"logistic": Logistic}
