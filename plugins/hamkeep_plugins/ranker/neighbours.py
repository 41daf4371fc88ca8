"""The lessons that are most like a message, found through an inverted index of bounded size."""

import numpy as np
from numpy.typing import NDArray

from hamkeep_plugins.ranker.features import FIELDS, Features, Numbers
from hamkeep_plugins.ranker.tables import LESSON_STEP, SLOT_BITS, Terms, slots_of, with_room

EVIDENCE = (
    *(f"nearest_{field}" for field in FIELDS),
    *("nearest", "nearest_lately", "nearest_relative", "nearest_rival_since"),
    *("votes_broad", "votes_narrow", "votes_lately"),
)

_BITS = 16
_POSTINGS = 8  # a term lists only its latest lessons, so a common one costs no more than a rare one
_NEIGHBOURS = 32
_FIELD_WEIGHTS = np.array([1, 1, 2, 0.3]) / 4.3
_LATELY = 70  # lessons, after which one counts half


class Neighbours:
    def __init__(self) -> None:
        self.counts = np.zeros(1 << _BITS, np.int32)  # the lessons with each term
        self.postings = np.zeros((1 << _BITS, _POSTINGS), np.int32)  # a ring of lesson numbers, from 1
        self.totals = np.zeros((len(FIELDS), 0), np.float32)  # of the rarities in each field of each lesson

    def weigh(self, features: Features, lessons: int) -> Terms:
        slots = slots_of(features)
        counts = self.counts.take(slots >> SLOT_BITS - _BITS).astype(np.float32)
        return Terms(features, slots, np.divide(counts + 1, lessons + 2, dtype=np.float32))

    def evidence(self, terms: Terms, folders: NDArray[np.int32], births: Numbers) -> NDArray[np.float64]:
        """Return a row for each of EVIDENCE, given each lesson's folder and each folder's first lesson."""
        rows = np.zeros((len(EVIDENCE), len(births)))
        found, by_field = self._similarities(terms)
        if not len(found):
            return rows
        overall = _FIELD_WEIGHTS @ by_field
        top = overall.argpartition(-min(_NEIGHBOURS, len(found)))[-_NEIGHBOURS:]
        found, overall = found.take(top), overall.take(top)
        theirs, relative = folders.take(found), overall / overall.max()
        lately = _LATELY / (_LATELY + len(folders) - found)
        likenesses = np.sqrt([*by_field.take(top, axis=1), overall, overall * lately])  # most are small
        for row, values in zip(rows, (*likenesses, relative), strict=False):
            np.maximum.at(row, theirs, values)
        rivals = (found[:, None] > births) & (theirs[:, None] != np.arange(len(births)))
        rows[-4] = (rivals * relative[:, None]).max(axis=0)
        for row, votes in zip(rows[-3:], (relative**2, relative**6, relative**3 * lately), strict=True):
            row[:] = np.bincount(theirs, votes / votes.sum(), len(births))
        return rows

    def learn(self, lesson: int, terms: Terms) -> None:
        slots = terms.slots >> SLOT_BITS - _BITS
        counts = self.counts.take(slots)
        self.postings[slots, counts % _POSTINGS] = lesson + 1
        self.counts[slots] = counts + 1
        self.totals = with_room(self.totals, lesson, LESSON_STEP)
        self.totals[:, lesson] = terms.totals

    def _similarities(self, terms: Terms) -> tuple[Numbers, NDArray[np.float64]]:
        """Return the lessons that share a term, and a row for each field of how alike they are, up to 1."""
        postings = self.postings.take(terms.slots >> SLOT_BITS - _BITS, axis=0).astype(np.intp)
        is_found = np.zeros(self.totals.shape[1] + 1, np.bool_)
        is_found[postings] = is_found[0] = True
        (found,) = is_found.nonzero()
        places = np.empty(len(is_found), np.intp)
        places[found] = np.arange(len(found))
        cells = places.take(postings) + (terms.fields * len(found))[:, None]
        shared = np.bincount(cells.ravel(), terms.rarities.repeat(_POSTINGS), len(FIELDS) * len(found))
        found, ours = found[1:] - 1, terms.totals[:, None]
        # A cosine, except that a very short lesson does not pass for a close match.
        lengths = np.sqrt(ours * np.maximum(self.totals.take(found, axis=1), ours / 2))
        return found, np.minimum(shared.reshape(len(FIELDS), -1)[:, 1:] / lengths, 1)
