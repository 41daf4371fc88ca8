"""The three ways in which the logistic classifier looks at a message, each as hashed features."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hamkeep.api import Document

# A feature's top two bits say which view it belongs to, so sorting features groups them by view.
Features = NDArray[np.uint32]
VIEWS = 3
VIEW_STARTS = np.arange(VIEWS, dtype=np.uint32) << 30
SLOT_BITS = 20
GRAM = 4  # bytes

# Reading more than this is slower and, on the public corpora, no better.
_HEADER_BYTES = 3000
_OPENING, _CLOSING = 1500, 500
_LINKS, _LINK_BYTES = 10, 60

_MULTIPLIERS = np.array([0x9E3779B1, 0x85EBCA77], np.uint32)
_SHIFT = np.uint32(32 - SLOT_BITS)
_TOKEN_SHIFT = np.uint64(64 - SLOT_BITS)
# Otherwise the dates in old good mail and in recent spam would teach that recent means spam.
_NO_DIGITS = bytes.maketrans(b"123456789", b"000000000")
_FRAGMENT = re.compile(rb"\S{1,40}[\x80-\xbf]{0,3}\s*")


class Fragment(NamedTuple):
    """A piece of a message that a person can read, and the features that lie in it."""

    text: str
    features: Features


def distinct_features(document: Document) -> Features:
    """Sorted."""
    features = np.concatenate(
        [
            (document.tokens.distinct >> _TOKEN_SHIFT).astype(np.uint32),
            _grams(_header(document), view=1),
            _grams(_body(document), view=2),
        ]
    )
    features.sort()  # with a comparison, several times faster than np.unique
    first = np.empty(len(features), np.bool_)
    first[:1] = True
    np.not_equal(features[1:], features[:-1], out=first[1:])
    return features[first]


def fragments(document: Document) -> Iterator[Fragment]:
    """Between them they hold every feature, some more than once."""
    tokens = document.tokens
    hashes, positions = np.unique(tokens.hashes, return_index=True)
    features = (hashes >> _TOKEN_SHIFT).astype(np.uint32).reshape(-1, 1)
    yield from map(Fragment, map(tokens.spell, positions.tolist()), features)

    header = _header(document)
    for start, text, grams in _cut(header, view=1):
        field = header[header.rfind(b"\n", 0, start) + 1 : start].partition(b":")[0].decode(errors="ignore")
        yield Fragment(f"{field}:{text}" if field else text, grams)
    for _, text, grams in _cut(_body(document), view=2):
        yield Fragment(text, grams)


def _header(document: Document) -> bytes:
    lines = [f"{name}:{value}" for name, value in document.headers]
    header = "\n".join(lines).encode()
    if len(header) > _HEADER_BYTES:
        # Shorten the long fields. Relays write theirs on top, and must not push out From and Subject.
        header = "\n".join([line[: _HEADER_BYTES // len(lines) + 40] for line in lines]).encode()
    return header[-_HEADER_BYTES:]


def _body(document: Document) -> bytes:
    text = f"{document.subject}\n{document.text}".encode()
    if len(text) > _OPENING + _CLOSING:
        text = text[:_OPENING] + b" " + text[-_CLOSING:]
    return b" ".join([text, *[link.encode()[:_LINK_BYTES] for link in document.links[:_LINKS]]])


def _grams(data: bytes, view: int) -> Features:
    """The feature that starts at each byte."""
    count = max(0, len(data) - GRAM + 1)
    windows: Features = np.ndarray(count, "<u4", data.translate(_NO_DIGITS), strides=(1,))
    grams = windows * _MULTIPLIERS[view - 1]
    grams >>= _SHIFT
    grams |= VIEW_STARTS[view]
    return grams


def _cut(data: bytes, view: int) -> Iterator[tuple[int, str, Features]]:
    """Each word, with where it starts and the grams whose second byte lies in it or in the space after it."""
    grams = _grams(data, view)
    first = 0
    for word in _FRAGMENT.finditer(data):
        yield word.start(), word[0].decode(errors="ignore").strip(), grams[first : word.end() - 1]
        first = word.end() - 1
