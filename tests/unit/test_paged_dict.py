"""The identity classifier's memory reads the same after any number of saves and loads."""

from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from hamkeep_plugins.identity.paged import PagedDict

KEYS = st.lists(st.text(max_size=3), max_size=80)


def reloaded(counts):
    fresh = PagedDict(0)
    fresh.load_pages(*counts.export_pages())
    return fresh


@given(rounds=st.lists(KEYS, max_size=4), asked=KEYS)
def test_it_counts_as_a_plain_counter_does(rounds, asked):
    counts, plain = PagedDict(0), Counter()
    for keys in rounds:
        for key in keys:
            counts[key] += 1
        plain.update(keys)
        counts = reloaded(counts)
    assert all(counts[key] == plain[key] for key in [*asked, *plain])


def test_one_look_up_parses_little_of_a_large_one():
    counts = PagedDict(0)
    for number in range(5000):
        counts[f"sender {number}"] += number
    counts = reloaded(counts)
    assert counts["sender 1234"] == 1234
    assert len(counts) < 50
