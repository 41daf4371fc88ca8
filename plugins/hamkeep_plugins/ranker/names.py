"""Whether a message mentions a folder's name. There is little else to go by while a folder is new."""

import numpy as np
from numpy.typing import NDArray

from hamkeep_plugins.ranker.features import PLACES, Features, hashes_of, words_of
from hamkeep_plugins.ranker.tables import FOLDER_STEP, with_room

EVIDENCE = tuple(f"named_in_{place}" for place in PLACES)

_MOST_WORDS = 4  # from the end, since a path ends with the folder's own name


class Names:
    def __init__(self) -> None:
        self.words = np.zeros((_MOST_WORDS, 0), np.uint32)
        self.shares = np.zeros((_MOST_WORDS, 0), np.float32)

    def evidence(self, features: Features, folders: int) -> NDArray[np.float64]:
        """Return a row for each of EVIDENCE: how much of each name is there."""
        rows = np.zeros((len(PLACES), max(folders, self.words.shape[1])))
        for row, mentions in zip(rows, features.mentions, strict=True):
            if len(mentions):
                ordered = np.sort(mentions)
                is_there = ordered.take(ordered.searchsorted(self.words), mode="clip") == self.words
                row[: self.words.shape[1]] = (is_there * self.shares).sum(axis=0)
        return rows[:, :folders]

    def learn(self, folder: int, name: str) -> None:
        words = hashes_of([word for word in words_of(name) if len(word) > 1][-_MOST_WORDS:])
        self.words = with_room(self.words, folder, FOLDER_STEP)
        self.words[: len(words), folder] = words
        # A word that many names hold, such as that of a parent folder, counts for little.
        _, places, counts = np.unique(self.words, return_inverse=True, return_counts=True)
        weights = (self.words != 0) / counts.take(places).reshape(self.words.shape)
        self.shares = (weights / (weights.sum(axis=0) + 1e-9)).astype(np.float32)
