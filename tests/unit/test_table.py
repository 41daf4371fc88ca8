"""The packed table behaves as a plain array with a row for every slot."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from hamkeep_plugins.table import Table

SLOT_BITS = 14  # enough that a loaded table stays packed for some 60 of the reads below
EVERY_SLOT = np.arange(256)  # that is written to
WRITES = st.lists(st.lists(st.integers(0, 255), max_size=6), max_size=90)


@settings(max_examples=30)
@given(writes=WRITES, repeats=st.sampled_from([1, 12]), saved_after=st.integers(0, 90))
def test_it_reads_what_was_written(writes, repeats, saved_after):
    table, plain = Table(SLOT_BITS, 2, np.uint16), np.zeros((256, 2), np.uint16)
    for number, listed in enumerate(writes * repeats):
        slots = np.array(listed, np.intp)
        rows = table.read(slots)
        rows[:, number % 2] += 1
        table.write(slots, rows)
        plain[slots, number % 2] += 1
        if number == saved_after:
            state = {name: array.copy() for name, array in table.export_state().items()}
            table = Table(SLOT_BITS, 2, np.uint16)
            table.load_state(state)
        assert (table.read(EVERY_SLOT) == plain).all()
    assert len(table) == plain.any(axis=1).sum()
    assert (table.read(EVERY_SLOT) == plain).all()


def test_a_long_run_of_reads_changes_nothing():
    table = Table(SLOT_BITS, 2, np.uint16)
    table.write(np.array([3, 200]), np.array([[1, 2], [3, 4]], np.uint16))
    before = {name: array.tolist() for name, array in table.export_state().items()}
    for _ in range(100):
        assert table.read(EVERY_SLOT)[[3, 4, 200]].tolist() == [[1, 2], [0, 0], [3, 4]]
    assert {name: array.tolist() for name, array in table.export_state().items()} == before
