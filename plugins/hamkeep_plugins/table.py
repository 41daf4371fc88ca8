"""A table with a row for each of millions of hash slots, which takes room only for those in use."""

from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hamkeep.api import State

Slots = NDArray[np.intp]
Rows = NDArray[Any]

# Finding a packed row takes steps, and making room for one copies them all. So every slot is laid out for a
# long run of either: this many writes, or as many reads as there are slots.
_MOST_PACKED_WRITES = 32


class Table:
    """A bit says whether a slot is in use, and the number of set bits up to it says which row is its own.

    A row is held as one item, so that reading it costs one cache miss. Row 0 is the zeros of unused slots.
    """

    def __init__(self, slot_bits: int, columns: int, dtype: DTypeLike) -> None:
        self._slots = 1 << slot_bits
        self._columns = columns
        self._adopt(np.zeros(self._slots // 64, "<u8"), np.zeros((1, columns), dtype))

    def read(self, slots: Slots) -> Rows:
        """A copy."""
        self._reads += len(slots)
        if self._reads > self._slots:
            self._lay_out()
        return self._as_rows(self._items.take(slots if self._laid_out else self._places(slots)))

    def write(self, slots: Slots, rows: Rows) -> None:
        """Of the rows for a slot that is listed twice, the last counts."""
        self._writes += 1
        if self._writes >= _MOST_PACKED_WRITES or len(self._items) == 1:  # an empty one is about to be filled
            self._lay_out()
        places = slots if self._laid_out else self._claim(slots)
        self._items[places] = rows.view(self._items.dtype).reshape(-1)

    def widen(self, dtype: DTypeLike) -> None:
        state = self.export_state()
        self._adopt(state["used"], state["rows"].astype(dtype))

    def __len__(self) -> int:
        """The slots in use."""
        return len(self.export_state()["rows"]) - 1

    def export_state(self) -> State:
        if self._laid_out:
            self._pack()
        return {"used": self._used, "rows": self._as_rows(self._items)}

    def load_state(self, state: State) -> None:
        self._adopt(state["used"], state["rows"])

    def _adopt(self, used: NDArray[np.uint64], rows: Rows) -> None:
        self._dtype = rows.dtype
        self._items = rows.view(f"V{rows.itemsize * self._columns}").reshape(-1)
        self._laid_out = False
        self._reads = self._writes = 0
        self._index(used)

    def _index(self, used: NDArray[np.uint64]) -> None:
        self._used = used
        counts = np.bitwise_count(used)
        self._before = np.cumsum(counts, dtype=np.intp) - counts

    def _as_rows(self, items: Rows) -> Rows:
        return items.view(self._dtype).reshape(-1, self._columns)

    def _ranks(self, slots: Slots) -> tuple[Slots, NDArray[np.bool_]]:
        """How many slots are in use up to and including each, and whether it is one of them."""
        words = slots >> 6
        bits = self._used.take(words) << (~slots & 63).astype(np.uint64)  # the slot's own is now on top
        return self._before.take(words) + np.bitwise_count(bits), bits.view(np.int64) < 0

    def _places(self, slots: Slots) -> Slots:
        ranks, in_use = self._ranks(slots)
        return ranks * in_use

    def _claim(self, slots: Slots) -> Slots:
        new = np.unique(slots[self._places(slots) == 0])
        self._items = np.insert(self._items, self._ranks(new)[0] + 1, self._items[0])
        np.bitwise_or.at(self._used, new >> 6, np.uint64(1) << (new & 63).astype(np.uint64))
        self._index(self._used)
        return self._places(slots)

    def _lay_out(self) -> None:
        if self._laid_out:
            return
        items = np.zeros(self._slots, self._items.dtype)
        in_use = np.unpackbits(self._used.view(np.uint8), bitorder="little").view(np.bool_)
        items[in_use.nonzero()] = self._items[1:]
        self._items, self._laid_out = items, True

    def _pack(self) -> None:
        in_use = reduce(np.logical_or, self._as_rows(self._items).T)
        items = np.concatenate([np.zeros(1, self._items.dtype), self._items.compress(in_use)])
        self._adopt(np.packbits(in_use, bitorder="little").view("<u8"), self._as_rows(items))


def distinct(features: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """Each once, and sorted. Several times faster than `np.unique`, but it reorders what it is given."""
    features.sort()
    first = np.empty(len(features), np.bool_)
    first[:1] = True
    np.not_equal(features[1:], features[:-1], out=first[1:])
    return features.compress(first)
