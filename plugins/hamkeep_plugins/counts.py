"""For each hashed feature, the ham and the spam messages that held it."""

import numpy as np
from numpy.typing import NDArray

from hamkeep.api import Label, State
from hamkeep_plugins.table import Slots, Table

Floats = NDArray[np.float64]

HAM, SPAM = 0, 1


class Counts:
    """Classifiers that count the same features of the same lessons hold one between them."""

    def __init__(self, slot_bits: int) -> None:
        self._slot_bits = slot_bits
        self.changes = 0  # so that what was worked out from the counts can be kept until they change
        self.clear()

    def clear(self) -> None:
        self._table = Table(self._slot_bits, 2, np.uint16)
        self.messages = [0, 0]  # ham and spam counted, repeats included
        self.changes += 1

    def add(self, slots: Slots, label: Label) -> None:
        column = column_of(label)
        if self.messages[column] == 0xFFFF:  # more than a lesson log holds, but a corpus may
            self._table.widen(np.uint32)
        rows = self._table.read(slots)
        counts = rows[:, column]
        counts += 1
        self._table.write(slots, rows)  # once, however often a slot is listed
        self.messages[column] += 1
        self.changes += 1

    def look_up(self, slots: Slots) -> tuple[Floats, Floats]:
        """Return the ham and the spam count in each slot."""
        counts = self._table.read(slots).T.astype(np.float64, order="C")
        return counts[HAM], counts[SPAM]

    @property
    def features(self) -> int:
        return len(self._table)

    def export_state(self) -> State:
        return {**self._table.export_state(), "messages": np.array(self.messages)}

    def load_state(self, state: State) -> None:
        self._table.load_state(state)
        self.messages = state["messages"].tolist()
        self.changes += 1


def column_of(label: Label) -> int:
    return SPAM if label == Label.SPAM else HAM
