"""Sets of UIDs, as sorted arrays. NumPy's own set operations would sort them again each time."""

import zlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

Uids = NDArray[np.int64]

_WINDOW_BITS, _MEMORY_LEVEL = 9, 4  # the gaps are nearly all 1; zlib's defaults would set up 256 KB for them


def as_uids(numbers: Iterable[int]) -> Uids:
    return np.array(sorted(numbers), np.int64)


def without(uids: Uids, others: Uids) -> Uids:
    if not len(others):
        return uids
    kept: Uids = uids[others.take(others.searchsorted(uids), mode="clip") != uids]
    return kept


def union(uids: Uids, others: Uids) -> Uids:
    both = np.concatenate([uids, without(others, uids)])
    both.sort(kind="stable")  # which merges sorted runs in linear time
    return both


def between(uids: Uids, first: int, end: int) -> Uids:
    """Return those from `first` up to, but not including, `end`."""
    return uids[uids.searchsorted(first) : uids.searchsorted(end)]


def pack(uids: Uids) -> bytes:
    gaps = uids.astype("<u4")
    gaps[1:] = uids[1:] - uids[:-1]
    packer = zlib.compressobj(1, wbits=_WINDOW_BITS, memLevel=_MEMORY_LEVEL)
    return packer.compress(gaps.tobytes()) + packer.flush()


def unpack(packed: bytes) -> Uids:
    return np.frombuffer(zlib.decompress(packed), "<u4").cumsum(dtype=np.int64)
