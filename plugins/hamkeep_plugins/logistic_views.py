"""The three ways in which the logistic classifier looks at a message, each as hashed features."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hamkeep.api import Document, Tokens
from hamkeep_plugins.arrays import distinct, first_places, strongest
from hamkeep_plugins.remembering import remembered

# A feature's top two bits say which view it belongs to, so sorting features groups them by view.
Features = NDArray[np.uint32]
_VIEW_STARTS = np.arange(3, dtype=np.uint32) << 30
TOKENS, HEADER, BODY = range(3)
SLOT_BITS = 20
GRAM = 4  # bytes

# Reading more than this is slower and, on the public corpora, no better.
_HEADER_BYTES = 3000
_OPENING, _CLOSING = 1500, 500
_THREAD = ("in-reply-to", "references")  # anyone can invent one
_LINKS, _LINK_BYTES = 10, 60

# NumPy takes these arrays of no dimension faster than it takes numbers.
_MULTIPLIERS = {HEADER: np.array(0x9E3779B1, np.uint32), BODY: np.array(0x85EBCA77, np.uint32)}
_MARKS = {view: np.array(_VIEW_STARTS[view]) for view in (HEADER, BODY)}
_SHIFT, _TOKEN_SHIFT = np.array(32 - SLOT_BITS, np.uint32), np.array(64 - SLOT_BITS, np.uint64)
# Case is left to the tokens. Digits go, or the dates in old ham would teach that recent means spam.
_PLAIN = bytes(range(256)).lower().translate(bytes.maketrans(b"123456789", b"000000000"))
_FRAGMENT_BYTES = 40


class _Fragments(NamedTuple):
    """A view cut into pieces that a person can read."""

    features: Features
    owners: NDArray[np.intp]  # the number of the piece in which each feature lies
    spell: Callable[[int], str]


class Views(NamedTuple):
    tokens: tuple[Tokens, ...]
    header: bytes
    body: bytes
    features: Features  # of all three: each once, and sorted
    sizes: tuple[int, int, int]  # how many of them each view has


@remembered
def whole_views(document: Document) -> Views:
    text = f"{document.subject}\n{document.text}".encode()
    if len(text) > _OPENING + _CLOSING:
        text = text[:_OPENING] + b" " + text[-_CLOSING:]
    return _views((document.tokens,), _header(document), _with_links(text, document))


def stretch_views(document: Document, header: bytes, stretch: bytes) -> Views:
    """Return the views of a message with no text but this stretch, and none of its words as tokens."""
    body = _with_links(document.subject.encode() + b"\n" + stretch, document)
    return _views((document.header_words, document.traits), header, body)


def body_grams(text: bytes) -> Features:
    return _grams(text, BODY)


def pushes_by_fragment(views: Views, pushes: NDArray[np.float64], most: int) -> Iterator[tuple[str, float]]:
    """Yield the text and the push of the `most` strongest fragments of each view.

    `pushes` has one for each feature, and it goes to the first fragment that holds that feature.
    """
    parts = _fragments(views)
    features = np.concatenate([part.features for part in parts])
    by_place = np.zeros(len(features))
    by_place[first_places(features)] = pushes
    start = 0
    for _, owners, spell in parts:
        by_owner = np.bincount(owners, by_place[start : start + len(owners)])
        leading = strongest(by_owner, most)
        yield from zip(map(spell, leading), by_owner[leading].tolist(), strict=True)
        start += len(owners)


def _fragments(views: Views) -> list[_Fragments]:
    return [*map(_token_fragments, views.tokens), _cut(views.header, HEADER), _cut(views.body, BODY)]


def _views(tokens: tuple[Tokens, ...], header: bytes, body: bytes) -> Views:
    features = np.concatenate([*map(_token_features, tokens), _grams(header, HEADER), _grams(body, BODY)])
    features = distinct(features)
    _, headers, bodies = features.searchsorted(_VIEW_STARTS).tolist()
    return Views(tokens, header, body, features, (headers, bodies - headers, len(features) - bodies))


def _token_features(tokens: Tokens) -> Features:
    return (tokens.hashes >> _TOKEN_SHIFT).astype(np.uint32)


def _token_fragments(tokens: Tokens) -> _Fragments:
    return _Fragments(_token_features(tokens), np.arange(len(tokens.hashes)), tokens.spell)


def _header(document: Document) -> bytes:
    lines = [":".join(field) for field in document.headers if field[0] not in _THREAD]
    header = "\n".join(lines).encode()
    if len(header) > _HEADER_BYTES:
        # Shorten the long fields. Relays write theirs on top, and must not push out From and Subject.
        header = "\n".join([line[: _HEADER_BYTES // len(lines) + 40] for line in lines]).encode()
    return header[-_HEADER_BYTES:]


def _with_links(text: bytes, document: Document) -> bytes:
    return b" ".join([text, *[link.encode()[:_LINK_BYTES] for link in document.links[:_LINKS]]])


def _grams(data: bytes, view: int) -> Features:
    """The feature that starts at each byte."""
    count = max(0, len(data) - GRAM + 1)
    windows: Features = np.ndarray(count, "<u4", data.translate(_PLAIN), strides=(1,))
    grams: Features = windows.copy()  # aligned, which makes arithmetic several times faster
    grams *= _MULTIPLIERS[view]
    grams >>= _SHIFT
    grams |= _MARKS[view]
    return grams


def _cut(data: bytes, view: int) -> _Fragments:
    """Cut it into words, and long runs into lengths. A gram goes with its second byte."""
    grams = _grams(data, view)
    blank = np.frombuffer(b" " + data + b" ", np.uint8) <= ord(" ")
    is_edge = blank[:-1] > blank[1:]
    is_edge[0] = is_edge[-1] = True
    (edges,) = is_edge.nonzero()
    # Some scripts have no spaces. In a header, the middle of a long word would mean nothing.
    for long in (edges[1:] - edges[:-1] > _FRAGMENT_BYTES).nonzero()[0].tolist() if view == BODY else ():
        is_edge[edges[long] : edges[long + 1] : _FRAGMENT_BYTES] = True
    (edges,) = is_edge.nonzero()
    owners = np.arange(len(edges) - 1).repeat(edges[1:] - edges[:-1])

    def spell(piece: int) -> str:
        start = edges.item(piece)
        words = data[start : start + _FRAGMENT_BYTES].decode(errors="ignore").split(None, 1)
        word = words[0] if words else "(white space)"
        if view != HEADER:
            return word
        field = data[data.rfind(b"\n", 0, start) + 1 : start].partition(b":")[0].decode(errors="ignore")
        return f"{field}:{word}" if field else word

    return _Fragments(grams, owners[1 : len(grams) + 1], spell)
