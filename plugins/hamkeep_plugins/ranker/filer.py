"""Files by where the sender's latest mail went."""

import zlib
from collections.abc import Sequence

import numpy as np

from hamkeep.api import Document, Filer, Options, State


class Ranker(Filer):
    def __init__(self, options: Options) -> None:
        self._lessons = np.zeros((0, 2), np.int64)

    def predict(self, document: Document) -> Sequence[float]:
        latest = self._lessons[self._lessons[:, 0] == zlib.crc32(document.sender.encode()), 1][-3:]
        return [*(np.bincount(latest) * 0.33)]

    def clues(self, document: Document, folder: int) -> Sequence[str]:
        return ["mail from this sender has gone there"]

    def learn(self, document: Document, folder: int, *, explicit: bool) -> None:
        self._lessons = np.vstack([self._lessons, [zlib.crc32(document.sender.encode()), folder]])

    def export_state(self) -> State:
        return {"lessons": self._lessons}

    def load_state(self, state: State) -> None:
        self._lessons = state["lessons"]
