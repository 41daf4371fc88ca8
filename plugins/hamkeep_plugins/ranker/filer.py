"""Gathers evidence for each folder from the lessons, ranks the folders by it, and applies a few rules."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hamkeep.api import Document, Filer, Options, State
from hamkeep_plugins.ranker import features, network
from hamkeep_plugins.ranker.clues import clues_in
from hamkeep_plugins.ranker.features import Floats
from hamkeep_plugins.ranker.history import NO_FOLDER
from hamkeep_plugins.ranker.memory import Memory, Recollection
from hamkeep_plugins.ranker.rules import apply_rules, refusal


class _Judgement(NamedTuple):
    document: Document
    recalled: Recollection
    ranking: network.Ranking | None  # None before the first lesson
    probabilities: Floats


class Ranker(Filer):
    def __init__(self, options: Options) -> None:
        self._memory = Memory()
        self._network = network.Network(network.shipped())
        self._latest: _Judgement | None = None  # since a lesson is predicted just before it is learned

    def name_folder(self, folder: int, name: str) -> None:
        self._memory.names.learn(folder, name)

    def predict(self, document: Document) -> Floats:
        return self._judge(document).probabilities.copy()

    def clues(self, document: Document, folder: int) -> Sequence[str]:
        return clues_in(self._judge(document).recalled.evidence[:, folder])

    def learn(self, document: Document, folder: int, *, explicit: bool) -> None:
        _, recalled, ranking, probabilities = self._judge(document)
        self._latest = None
        if ranking and self._memory.in_use[folder : folder + 1].any():
            self._network.learn(ranking, folder)
        self._memory.learn(
            recalled, folder, explicit, refusal(probabilities, folder) if explicit else NO_FOLDER
        )

    def export_state(self) -> State:
        return {**self._memory.export_state(), **self._network.export_state()}

    def load_state(self, state: State) -> None:
        self._memory.load_state(state)
        self._network.load_state(state)
        self._latest = None

    def _judge(self, document: Document) -> _Judgement:
        if self._latest is None or self._latest.document is not document:
            recalled = self._memory.recall(features.read(document))
            ranking, probabilities = None, np.zeros(0, np.float32)
            if self._memory.lessons:
                ranking = self._network.rank(recalled.evidence, self._memory.in_use)
                probabilities = ranking.shares * np.float32(ranking.known)
                apply_rules(probabilities, recalled, self._memory)
            self._latest = _Judgement(document, recalled, ranking, probabilities)
        return self._latest
