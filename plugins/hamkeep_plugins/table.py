"""A table with a row for each of millions of hash slots, which takes room only for those in use."""

from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hamkeep.api import State

Slots = NDArray[np.intp]
Rows = NDArray[Any]

# Making room among the packed rows copies them all, so a long run of writes is done with every slot laid out.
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
        return self._as_rows(self._items.take(slots if self._laid_out else self._places(slots)))

    def write(self, slots: Slots, rows: Rows) -> None:
        """Of the rows for a slot that is listed twice, the last counts."""
        self._writes += 1
        if self._writes == _MOST_PACKED_WRITES:
            self._lay_out()
        places = slots if self._laid_out else self._claim(slots)
        self._items.put(places, rows.view(self._items.dtype))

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

    @property
    def _laid_out(self) -> bool:
        return self._writes >= _MOST_PACKED_WRITES

    def _adopt(self, used: NDArray[np.uint64], rows: Rows) -> None:
        self._dtype = rows.dtype
        self._items = rows.view(f"V{rows.itemsize * self._columns}").reshape(-1)
        self._writes = 0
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
        items = np.zeros(self._slots, self._items.dtype)
        items[np.unpackbits(self._used.view(np.uint8), bitorder="little").view(np.bool_)] = self._items[1:]
        self._items = items

    def _pack(self) -> None:
        in_use = reduce(np.logical_or, self._as_rows(self._items).T)
        items = np.concatenate([np.zeros(1, self._items.dtype), self._items[in_use]])
        self._adopt(np.packbits(in_use, bitorder="little").view("<u8"), self._as_rows(items))
