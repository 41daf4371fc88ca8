"""Arrays that grow with the lessons or the folders, and a message's place in hashed tables."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hamkeep_plugins.ranker.features import FIELDS, Features, Floats, Numbers

#: Tables grow by this many columns at a time, since each step copies them.
LESSON_STEP, FOLDER_STEP = 1024, 8
SLOT_BITS = 20

_MIXER = np.array(0x9E3779B1, np.uint32)
_FIELD_NUMBERS = np.arange(len(FIELDS))[:, None]


class Terms:
    """A message's terms, each weighted by its rarity among the lessons."""

    def __init__(self, features: Features, slots: Numbers, frequencies: Floats) -> None:
        self.slots, self.fields, self.frequencies = slots, features.fields, frequencies
        self.rarities: Floats = np.float32(0.1) - np.log(frequencies)
        by_field = (features.fields == _FIELD_NUMBERS) * self.rarities
        self.totals: Floats = by_field.sum(axis=1) + np.float32(1e-6)
        #: A row for each field, which adds up to 1 over that field's terms.
        self.shares: Floats = by_field / self.totals[:, None]


def slots_of(features: Features) -> Numbers:
    """Return a number of SLOT_BITS for each term. A smaller table takes its top bits."""
    return (features.terms * _MIXER >> 32 - SLOT_BITS).astype(np.intp)


def make_room(tables: object, column: int, step: int) -> None:
    """Give this column to each of an object's attributes, which are all as wide as each other."""
    arrays = vars(tables)
    if column >= next(iter(arrays.values())).shape[-1]:
        arrays.update({name: with_room(table, column, step) for name, table in arrays.items()})


def with_room(table: NDArray[Any], column: int, step: int) -> NDArray[Any]:
    """Return the table, with zeros added along its last axis if it lacks this column."""
    if column < table.shape[-1]:
        return table
    wider = np.zeros((*table.shape[:-1], (column // step + 1) * step), table.dtype)
    wider[..., : table.shape[-1]] = table
    return wider
