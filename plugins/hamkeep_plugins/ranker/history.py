"""Where the latest mail of each sender, list, thread and so on went."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hamkeep_plugins.ranker.features import DOMAIN, KEYS, LIST, SENDER, THREAD, Hashes, Numbers
from hamkeep_plugins.ranker.tables import LESSON_STEP, make_room

#: For each key: how its very latest lessons, its recent ones, those not long past and its latest drags
#: lean to a folder; how many are there; and how many are elsewhere, in all and since the folder began.
EVIDENCE = (
    *(f"{key}_{measure}" for measure in ("last", "share", "lately", "dragged", "here") for key in KEYS),
    *(f"{key}_{measure}" for measure in ("elsewhere", "elsewhere_since") for key in KEYS),
)
NO_FOLDER = -1
DEPTH = 24  # lessons of a key that are recalled; more is no better

_HALVING, _FADING = 0.5 ** np.arange(1, DEPTH + 1), 0.92 ** np.arange(DEPTH)
_LATELY = 20  # lessons, after which one counts half


class Past(NamedTuple):
    """The latest lessons that share one key with a message, newest first."""

    lessons: Numbers
    folders: NDArray[np.int32]


def is_stranger_to(folder: int, pasts: list[Past]) -> bool:
    """Whether no recent mail of its sender, list or thread has gone there."""
    return not any(folder in pasts[key].folders.tolist() for key in (SENDER, LIST, THREAD))


class History:
    """A column for each lesson. Searching 20,000 takes microseconds, and no index has to be loaded."""

    def __init__(self) -> None:
        self.keys = np.zeros((len(KEYS), 0), np.uint32)
        self.folders = np.zeros(0, np.int32)
        self.explicit = np.zeros(0, np.bool_)
        self.refused = np.zeros(0, np.int32)  # the folder that a drag overruled, or NO_FOLDER

    def recall(self, keys: Hashes, lessons: int) -> list[Past]:
        """Return the past of each key."""
        found = [
            (row[: lessons if key else 0] == key).nonzero()[0][: -DEPTH - 1 : -1]
            for row, key in zip(self.keys, keys.tolist(), strict=True)
        ]
        return [Past(each, self.folders.take(each)) for each in found]

    def knows(self, claims: Hashes) -> bool:
        """Whether a lesson came from the sender or the domain that a message claims."""
        rows = zip((SENDER, DOMAIN), claims.tolist(), strict=False)
        return any(claim and claim in self.keys[row] for row, claim in rows)

    def evidence(self, pasts: list[Past], lessons: int, births: Numbers) -> NDArray[np.float64]:
        """Return a row for each of EVIDENCE. `births` holds the number of each folder's first lesson."""
        folders, sizes = len(births), [len(past.lessons) for past in pasts]
        found = np.concatenate([past.lessons for past in pasts])
        owners = np.arange(len(KEYS)).repeat(sizes)
        cells = owners * folders + self.folders.take(found)
        ranks = np.arange(len(found)) - owners.searchsorted(owners)
        halving = _HALVING.take(ranks)
        weights = (
            halving,
            _FADING.take(ranks),
            _LATELY / (_LATELY + lessons - found),
            halving * self.explicit.take(found),
            None,
        )
        rows = np.empty((len(weights) + 2, len(KEYS), folders))
        for row, weight in zip(rows.reshape(len(rows), -1), weights, strict=False):
            row[:] = np.bincount(cells, weight, row.size)
        _, share, lately, _, here, elsewhere, since = rows
        share /= share.sum(axis=1, keepdims=True) + 0.5
        np.subtract(np.array(sizes)[:, None], here, out=elsewhere)
        # What went elsewhere before a folder existed says little against it.
        for row, past in zip(since, pasts, strict=True):
            row[:] = (-past.lessons).searchsorted(-births, "right")
        since -= here
        np.log1p(lately, out=lately)
        np.log1p(rows[-3:], out=rows[-3:])
        return rows.reshape(-1, folders)

    def learn(self, lesson: int, keys: Hashes, folder: int, explicit: bool, refused: int) -> None:
        make_room(self, lesson, LESSON_STEP)
        self.keys[:, lesson], self.folders[lesson] = keys, folder
        self.explicit[lesson], self.refused[lesson] = explicit, refused
