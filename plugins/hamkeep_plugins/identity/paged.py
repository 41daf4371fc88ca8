"""A dictionary that is saved in pages, so that looking up a few keys after a load parses only a few."""

import json
import zlib
from itertools import accumulate
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

V = TypeVar("V")

_KEYS_A_PAGE = 16


class PagedDict(dict[str, V]):
    """Use only `[]`, which gives `default` for an absent key, and read a key before you set it.

    A saved page is a JSON object, and a key's checksum says which page holds it.
    """

    def __init__(self, default: V) -> None:
        self._default: V = default
        self._pages = np.zeros(0, np.uint8)
        self._starts = np.zeros(1, np.int64)
        self._unread = bytearray()  # a flag for each page

    def __missing__(self, key: str) -> V:
        if self._unread and self._unread[page := _page_of(key, len(self._unread))]:
            self._read(page)
            return self[key]
        return self._default

    def export_pages(self) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
        """Return the pages end to end, and where each starts, with the end last."""
        for page in np.flatnonzero(self._unread).tolist():
            self._read(page)
        contents: list[dict[str, V]] = [{} for _ in range(len(self) // _KEYS_A_PAGE + 1)]
        for key, value in self.items():
            contents[_page_of(key, len(contents))][key] = value
        pages = [json.dumps(content, separators=(",", ":"), sort_keys=True).encode() for content in contents]
        return np.frombuffer(b"".join(pages), np.uint8), np.array([0, *accumulate(map(len, pages))], np.int64)

    def load_pages(self, pages: NDArray[np.uint8], starts: NDArray[np.int64]) -> None:
        self.clear()
        self._pages, self._starts, self._unread = pages, starts, bytearray(b"\1" * (len(starts) - 1))

    def _read(self, page: int) -> None:
        self.update(json.loads(self._pages[self._starts[page] : self._starts[page + 1]].tobytes().decode()))
        self._unread[page] = False


def _page_of(key: str, pages: int) -> int:
    return zlib.crc32(key.encode(errors="replace")) % pages
