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

    A row is written as one item, which is several times faster than by its columns.
    Row 0 is the zeros of unused slots.
    """

    def __init__(self, slot_bits: int, columns: int, dtype: DTypeLike) -> None:
        self._slots = 1 << slot_bits
        self._adopt(np.zeros(self._slots // 64, "<u8"), np.zeros((1, columns), dtype))

    def read(self, slots: Slots) -> Rows:
        """Return a copy of the row in each slot."""
        self._reads += len(slots)
        if self._reads > self._slots and not self._laid_out:
            self._lay_out()
        return self._rows.take(slots if self._laid_out else self._places(slots), axis=0)

    def write(self, slots: Slots, rows: Rows) -> None:
        """Of the rows for a slot that is listed twice, the last counts."""
        self._writes += 1
        # An empty table is about to be filled.
        if not self._laid_out and (self._writes >= _MOST_PACKED_WRITES or len(self._rows) == 1):
            self._lay_out()
        places = slots if self._laid_out else self._claim(slots)
        self._items[places] = rows.ravel().view(self._items.dtype)

    def widen(self, dtype: DTypeLike) -> None:
        state = self.export_state()
        self._adopt(state["used"], state["rows"].astype(dtype))

    def __len__(self) -> int:
        """The slots in use."""
        return len(self.export_state()["rows"]) - 1

    def export_state(self) -> State:
        if self._laid_out:
            self._pack()
        return {"used": self._used, "rows": self._rows}

    def load_state(self, state: State) -> None:
        self._adopt(state["used"], state["rows"])

    def _adopt(self, used: NDArray[np.uint64], rows: Rows) -> None:
        self._used = used
        self._totals: Slots | None = None  # of slots in use, up to the end of each word of bits
        self._laid_out = False
        self._reads = self._writes = 0
        self._hold(rows)

    def _hold(self, rows: Rows) -> None:
        self._rows = rows
        self._items = rows.view(f"V{rows.itemsize * rows.shape[1]}").reshape(-1)

    def _ranks(self, slots: Slots) -> tuple[Slots, Slots]:
        """Return how many slots are in use before each, and 1 where it is in use itself."""
        if self._totals is None:
            self._totals = np.add.accumulate(np.bitwise_count(self._used).astype(np.intp))
        words = slots >> 6
        bits = self._used.take(words)
        bits >>= (slots & 63).astype(np.uint64)  # the slot's own is now the lowest
        ranks = self._totals.take(words)
        ranks -= np.bitwise_count(bits).astype(np.intp)
        return ranks, bits.astype(np.intp) & 1

    def _places(self, slots: Slots) -> Slots:
        """Return the number of each slot's packed row."""
        places, in_use = self._ranks(slots)
        places += 1
        places *= in_use
        return places

    def _claim(self, slots: Slots) -> Slots:
        new = np.unique(slots[self._places(slots) == 0])
        self._hold(self._as_rows(np.insert(self._items, self._ranks(new)[0] + 1, self._items[0])))
        np.bitwise_or.at(self._used, new >> 6, np.uint64(1) << (new & 63).astype(np.uint64))
        self._totals = None
        return self._places(slots)

    def _lay_out(self) -> None:
        items = np.zeros(self._slots, self._items.dtype)
        if len(self._rows) > 1:
            in_use = np.unpackbits(self._used.view(np.uint8), bitorder="little").view(np.bool_)
            items[in_use.nonzero()] = self._items[1:]
        self._hold(self._as_rows(items))
        self._laid_out = True

    def _pack(self) -> None:
        in_use = reduce(np.logical_or, self._rows.T)
        items = np.concatenate([np.zeros(1, self._items.dtype), self._items.compress(in_use)])
        self._adopt(np.packbits(in_use, bitorder="little").view("<u8"), self._as_rows(items))

    def _as_rows(self, items: Rows) -> Rows:
        return items.view(self._rows.dtype).reshape(-1, self._rows.shape[1])
