"""What each folder is like: its size, how lately it was used, its kind of mail and who writes it."""

import math

import numpy as np
from numpy.typing import NDArray

from hamkeep.api import STAYS
from hamkeep_plugins.ranker.features import KINDS, LIST, SENDER, Features
from hamkeep_plugins.ranker.history import Past, is_stranger_to
from hamkeep_plugins.ranker.tables import FOLDER_STEP, make_room

EVIDENCE = (
    *("size", "idle", "busy_now", "busy_lately", "busy_long", "by_sender", "keeps_senders", "keeps_lists"),
    *("dragged", "from_strangers"),
    *(f"{measure}_{kind}" for measure in ("folder", "unlike") for kind in KINDS),
    "is_inbox",
    *(f"message_{kind}" for kind in (*KINDS, "length")),
    "has_inbox",
)

_PACES = np.array([0.2, 0.03, 0.004])
_MEMORY = 50  # lessons of a folder over which its kind of mail is averaged


class Folders:
    def __init__(self) -> None:
        self.sizes = np.zeros(0, np.int64)
        self.births = np.zeros(0, np.int64)  # the number of each one's first lesson
        self.latest = np.zeros(0, np.int64)
        self.busy = np.zeros((len(_PACES), 0))
        # The share of its lessons that were explicit, from strangers to it, and of each kind.
        self.means = np.zeros((2 + len(KINDS), 0))
        # After mail of a sender (or, in the second row, a list) went here: how often their next did, and not.
        self.followed = np.zeros((2, 0), np.int64)
        self.strayed = np.zeros((2, 0), np.int64)

    def evidence(self, features: Features, lessons: int, folders: int) -> NDArray[np.float64]:
        """Return a row for each of EVIDENCE."""
        sizes, kind, kinds = self.sizes, features.kind[:, None], self.means[2:]
        blocks = (
            np.log1p(sizes) / 2,
            np.log(lessons - self.latest) / 2,
            np.sqrt(self.busy),
            (self.followed[SENDER] + 0.5) / (sizes + 1),
            (self.followed + 1) / (self.followed + self.strayed + 2),
            self.means,
            np.abs(kinds - kind),
            np.arange(len(sizes)) == STAYS,
            # These are the same for every folder. They say how much the rest is worth.
            np.array(
                [*features.kind.tolist(), math.log1p(len(features.terms)) / 3, min(sizes.item(STAYS) / 20, 1)]
            ).repeat(len(sizes)),
        )
        return np.concatenate(blocks, axis=None).reshape(len(EVIDENCE), -1)[:, :folders]

    def learn(self, lesson: int, features: Features, pasts: list[Past], folder: int, explicit: bool) -> None:
        make_room(self, folder, FOLDER_STEP)
        if not self.sizes[folder]:
            self.births[folder] = lesson
        self.sizes[folder] += 1
        self.latest[folder] = lesson
        self.busy *= 1 - _PACES[:, None]
        self.busy[:, folder] += _PACES
        facts = np.array([explicit, is_stranger_to(folder, pasts), *features.kind.tolist()])
        self.means[:, folder] += (facts - self.means[:, folder]) / min(self.sizes[folder], _MEMORY)
        for key in (SENDER, LIST):
            for last in pasts[key].folders[:1].tolist():
                (self.followed if last == folder else self.strayed)[key, last] += 1
