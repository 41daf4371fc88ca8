"""Array operations that NumPy lacks, or does slowly at the size of one message."""

from collections.abc import Sequence
from itertools import accumulate, compress

import numpy as np
from numpy.typing import NDArray


def segment_sums(values: NDArray[np.floating], sizes: Sequence[int]) -> list[float]:
    """Return the sum of each of the consecutive segments that have these sizes: one for each message, say."""
    # `reduceat` cannot be given an empty segment.
    starts = list(compress(accumulate(sizes, initial=0), sizes))
    sums: list[float] = np.add.reduceat(values, np.array(starts, np.intp)).tolist()
    if len(sums) < len(sizes):
        given = iter(sums)
        return [next(given) if size else 0.0 for size in sizes]
    return sums


def distinct(features: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """Return each once, sorted. Several times faster than `np.unique`, but it reorders what it is given."""
    features.sort()
    return features.compress(_starts_run(features))


def first_places(features: NDArray[np.uint32]) -> NDArray[np.int64]:
    """Return where each distinct feature first occurs, in the order of the features."""
    keys = features.astype(np.int64) << 31 | np.arange(len(features))
    keys.sort()
    places: NDArray[np.int64] = keys.compress(_starts_run(keys >> 31)) & 0x7FFFFFFF
    return places


def strongest(evidence: NDArray[np.number], limit: int) -> list[int]:
    """Return the places of the largest pushes either way, largest first, without any that push nowhere."""
    sizes = np.abs(evidence)
    ordered = np.sort(sizes)  # many times faster than a stable sort, which so gets only the winners
    least = ordered[-limit] if 0 < limit < len(sizes) else 0
    (places,) = (sizes >= least if least else sizes).nonzero()
    return [*places.take((-sizes.take(places)).argsort(kind="stable")[:limit]).tolist()]


def _starts_run(ordered: NDArray[np.integer]) -> NDArray[np.bool_]:
    first = np.empty(len(ordered), np.bool_)
    first[:1] = True
    np.not_equal(ordered[1:], ordered[:-1], first[1:])
    return first
