"""The three ways in which the logistic classifier looks at a message, each as hashed features."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hamkeep.api import Document, Tokens
from hamkeep_plugins.remembering import remembered
from hamkeep_plugins.table import distinct

# A feature's top two bits say which view it belongs to, so sorting features groups them by view.
Features = NDArray[np.uint32]
VIEW_STARTS = np.arange(3, dtype=np.uint32) << 30
_HEADER, _BODY = 1, 2  # after the tokens
SLOT_BITS = 20
GRAM = 4  # bytes

# Reading more than this is slower and, on the public corpora, no better.
_HEADER_BYTES = 3000
_OPENING, _CLOSING = 1500, 500
_LINKS, _LINK_BYTES = 10, 60

_MULTIPLIERS = np.array([0x9E3779B1, 0x85EBCA77], np.uint32)
_SHIFT = np.uint32(32 - SLOT_BITS)
_TOKEN_SHIFT = np.uint64(64 - SLOT_BITS)
# Case is left to the tokens. Digits go, or the dates in old ham would teach that recent means spam.
_PLAIN = bytes(range(256)).lower().translate(bytes.maketrans(b"123456789", b"000000000"))
_FRAGMENT_BYTES = 40


class Fragments(NamedTuple):
    """A view cut into pieces that a person can read."""

    features: Features
    owners: NDArray[np.intp]  # the piece in which each feature lies
    spell: Callable[[int], str]


class Views(NamedTuple):
    tokens: tuple[Tokens, ...]
    header: bytes
    body: bytes
    features: Features  # of all three: each once, and sorted


@remembered
def whole_views(document: Document) -> Views:
    text = f"{document.subject}\n{document.text}".encode()
    if len(text) > _OPENING + _CLOSING:
        text = text[:_OPENING] + b" " + text[-_CLOSING:]
    return _views((document.tokens,), _header(document), _with_links(text, document))


def stretch_views(document: Document, header: bytes, stretch: bytes) -> Views:
    """The message with no text but this stretch, and without the words of its text as tokens."""
    body = _with_links(document.subject.encode() + b"\n" + stretch, document)
    return _views((document.header_words, document.traits), header, body)


def body_grams(text: bytes) -> Features:
    return _grams(text, _BODY)


def fragments(views: Views) -> list[Fragments]:
    return [*map(_token_fragments, views.tokens), _cut(views.header, _HEADER), _cut(views.body, _BODY)]


def _views(tokens: tuple[Tokens, ...], header: bytes, body: bytes) -> Views:
    features = np.concatenate([*map(_token_features, tokens), _grams(header, _HEADER), _grams(body, _BODY)])
    return Views(tokens, header, body, distinct(features))


def _token_features(tokens: Tokens) -> Features:
    return (tokens.hashes >> _TOKEN_SHIFT).astype(np.uint32)


def _token_fragments(tokens: Tokens) -> Fragments:
    return Fragments(_token_features(tokens), np.arange(len(tokens.hashes)), tokens.spell)


def _header(document: Document) -> bytes:
    lines = list(map(":".join, document.headers))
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
    grams *= _MULTIPLIERS[view - 1]
    grams >>= _SHIFT
    grams |= VIEW_STARTS[view]
    return grams


def _cut(data: bytes, view: int) -> Fragments:
    """Into words, and long runs into lengths. A gram belongs to the piece that holds its second byte."""
    grams = _grams(data, view)
    places = np.arange(len(data))
    blank = np.frombuffer(b" " + data, np.uint8) <= ord(" ")
    word_starts = np.maximum.accumulate(places * (blank[:-1] & ~blank[1:]))
    starts = places - (places - word_starts) % _FRAGMENT_BYTES

    def spell(start: int) -> str:
        words = data[start : start + _FRAGMENT_BYTES].decode(errors="ignore").split()
        line = data[data.rfind(b"\n", 0, start) + 1 : start] if view == _HEADER else b""
        field = line.partition(b":")[0].decode(errors="ignore")
        return (f"{field}:" if field else "") + (words[0] if words else "(white space)")

    return Fragments(grams, starts[1 : len(grams) + 1], spell)
