"""Sorted arrays of UIDs behave as sets do."""

from hypothesis import given
from hypothesis import strategies as st

from hamkeep.store.uid_sets import as_uids, between, pack, union, unpack, without

uids = st.integers(1, 20) | st.integers(1, 2**32 - 1)


@given(st.sets(uids), st.sets(uids), uids, uids)
def test_against_pythons_sets(some, others, first, end):
    assert without(as_uids(some), as_uids(others)).tolist() == sorted(some - others)
    assert union(as_uids(some), as_uids(others)).tolist() == sorted(some | others)
    assert between(as_uids(some), first, end).tolist() == sorted(uid for uid in some if first <= uid < end)
    assert unpack(pack(as_uids(some))).tolist() == sorted(some)
