"""All that is kept of the lessons, and the evidence that it gives for each folder."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hamkeep.api import State
from hamkeep_plugins.ranker import folders, history, names, neighbours, profiles, regression
from hamkeep_plugins.ranker.features import Features, Floats
from hamkeep_plugins.ranker.history import NO_FOLDER, Past
from hamkeep_plugins.ranker.tables import Terms

EVIDENCE = tuple(
    name for part in (history, neighbours, profiles, regression, folders, names) for name in part.EVIDENCE
)


class Recollection(NamedTuple):
    """What the lessons so far say of a message."""

    features: Features
    terms: Terms
    pasts: list[Past]  # of each key
    scores: Floats  # the regression's
    evidence: Floats  # a row for each of EVIDENCE, and a column for each folder


class Memory:
    """Each part's attributes are arrays, and are all of its state."""

    def __init__(self) -> None:
        self.lessons = self.folder_count = 0
        self.history = history.History()
        self.neighbours = neighbours.Neighbours()
        self.profiles = profiles.Profiles()
        self.regression = regression.Regression()
        self.folders = folders.Folders()
        self.names = names.Names()

    @property
    def in_use(self) -> NDArray[np.bool_]:
        """Whether each folder has a lesson. The inbox may have none."""
        return self.folders.sizes[: self.folder_count] > 0

    def recall(self, features: Features) -> Recollection:
        lessons, count = self.lessons, self.folder_count
        terms = self.neighbours.weigh(features, lessons)
        pasts = self.history.recall(features.keys, lessons)
        scores, births = self.regression.scores(terms, count), self.folders.births[:count]
        if not lessons:
            return Recollection(features, terms, pasts, scores, np.zeros((len(EVIDENCE), 0), np.float32))
        rows: list[NDArray[np.floating]] = [
            self.history.evidence(pasts, lessons, births),
            self.neighbours.evidence(terms, self.history.folders[:lessons], births),
            self.profiles.evidence(terms, count),
            self.regression.evidence(scores),
            self.folders.evidence(features, lessons, count),
            self.names.evidence(features, count),
        ]
        return Recollection(features, terms, pasts, scores, np.concatenate(rows, dtype=np.float32))

    def learn(self, recalled: Recollection, folder: int, explicit: bool, refused: int = NO_FOLDER) -> None:
        """`recalled` must be of the memory as it is now."""
        features, terms, pasts, scores, _ = recalled
        self.history.learn(self.lessons, features.keys, folder, explicit, refused)
        self.neighbours.learn(self.lessons, terms)
        self.profiles.learn(terms, folder, history.is_stranger_to(folder, pasts))
        self.regression.learn(terms, scores, folder)
        self.folders.learn(self.lessons, features, pasts, folder, explicit)
        self.lessons += 1
        self.folder_count = max(self.folder_count, folder + 1)

    def export_state(self) -> State:
        arrays = {
            f"{title}_{name}": each for title, part in self._parts() for name, each in vars(part).items()
        }
        return {"counts": np.array([self.lessons, self.folder_count]), **arrays}

    def load_state(self, state: State) -> None:
        self.lessons, self.folder_count = state["counts"].tolist()
        for title, part in self._parts():
            vars(part).update({name: state[f"{title}_{name}"] for name in vars(part)})

    def _parts(self) -> list[tuple[str, object]]:
        return [(title, part) for title, part in vars(self).items() if not isinstance(part, int)]
