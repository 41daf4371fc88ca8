"""Cutting text into tokens and hashing them, several messages at a time.

A token's hash is a polynomial in its UTF-8 bytes, modulo 2**64, and then mixed. The polynomial of a span
follows from one weighted sum over the buffer, and that of `tag + word` from those of the two halves.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from hamkeep.api import Hashes
from hamkeep.mail.caching import cached_property

_MODULUS = 1 << 64
_BASE = 0x9E3779B97F4A7C15
_MIXER = np.array(0xD6E8FEB86659FD93, np.uint64)
_HALF = np.array(32, np.uint64)

# A call to NumPy costs as much as a kilobyte of work, so short messages share one buffer of 2**15 bytes.
_BUFFER_BITS = 15

_LETTER, _JOINER, _ENDING = 1, 2, 3
_KINDS = bytes(
    _LETTER if byte > 127 or chr(byte).isalnum() or byte in b"$%"
    else _JOINER if byte in b"'-._"
    else _ENDING if byte in b"!?"
    else 0
    for byte in range(256)
)  # fmt: skip

Bytes = NDArray[np.uint8]
Places = NDArray[np.intp]
_Speller = Callable[[], Sequence[str]]


class HashedTokens:
    """Implements `hamkeep.api.Tokens`. Scoring needs no spellings, so they are worked out on demand."""

    def __init__(self, hashes: Hashes, spell_all: _Speller) -> None:
        self.hashes = hashes
        self._spell_all = spell_all

    @cached_property
    def spellings(self) -> Sequence[str]:
        return self._spell_all()

    @cached_property
    def distinct(self) -> Hashes:
        ordered = np.sort(self.hashes)
        first = np.empty(len(ordered), np.bool_)
        first[:1] = True
        np.not_equal(ordered[1:], ordered[:-1], out=first[1:])
        return ordered.compress(first)

    def spell(self, position: int) -> str:
        return self.spellings[position]

    def hash_spellings(self, spellings: Sequence[str]) -> Hashes:
        return whole_tokens([spellings])[0].hashes


def whole_tokens(messages: Sequence[Sequence[str]]) -> list[HashedTokens]:
    """For each message, return each of its strings as one token."""
    texts = [b"\xff".join([b"", *map(str.encode, spellings)]) + b"\0" for spellings in messages]
    polynomials, bounds = _polynomials_in(texts, _cut_at_marks)
    return _divided(polynomials, bounds, [partial(list, spellings) for spellings in messages])


def word_tokens(messages: Iterable[str]) -> list[HashedTokens]:
    """For each message, return the words of its text."""
    texts = [f" {text} ".encode() for text in messages]
    polynomials, bounds = _polynomials_in(texts, _cut_words)
    return _divided(polynomials, bounds, [partial(_spell_words, text) for text in texts])


def tagged_tokens(messages: Sequence[Sequence[tuple[str, str]]]) -> list[HashedTokens]:
    """For each message, return the words of its fields' values, spelt `name:word`."""
    fields = [field for message in messages for field in message]
    polynomials, bounds = _polynomials_in([f" {value} ".encode() for _, value in fields], _cut_words)
    tags = np.frombuffer(b"".join([_tag(name) for name, _ in fields]), np.uint64).reshape(-1, 2)
    heads, shifts = tags.repeat(bounds[1:] - bounds[:-1], axis=0).T
    first_fields = list(accumulate(map(len, messages), initial=0))
    spellers = [partial(_spell_fields, message) for message in messages]
    return _divided(polynomials * shifts + heads, bounds.take(first_fields), spellers)


def joined_tokens(groups: Sequence[HashedTokens]) -> HashedTokens:
    return HashedTokens(np.concatenate([group.hashes for group in groups]), partial(_spell_groups, groups))


def _polynomials_in(
    texts: list[bytes], cut: Callable[[bytes], tuple[Bytes, Places]]
) -> tuple[Hashes, Places]:
    """Return the polynomial of every token, and bounds: text N has those from bound N to bound N + 1."""
    edges = list(accumulate(map(len, texts), initial=0))
    polynomials, places = [], []
    for first, last in _buffers(edges):
        values, starts = cut(b"".join(texts[first:last]))
        polynomials.append(_polynomials(values, starts))
        places.append(starts + edges[first])
    return np.concatenate(polynomials), np.concatenate(places).searchsorted(edges)


def _buffers(edges: list[int]) -> Iterator[tuple[int, int]]:
    """Yield ranges of texts that fit in a buffer together. A text that is too long has one of its own."""
    first, count = 0, len(edges) - 1
    while (last := max(bisect_left(edges, edges[first] + 2**_BUFFER_BITS) - 1, first + 1)) < count:
        yield first, last
        first = last
    yield first, count


def _divided(polynomials: Hashes, bounds: Places, spellers: Sequence[_Speller]) -> list[HashedTokens]:
    """Return the tokens of each message."""
    hashes = _mixed(polynomials)
    ranges = pairwise(bounds.tolist())
    return [HashedTokens(hashes[a:b], spell) for (a, b), spell in zip(ranges, spellers, strict=True)]


def _spell_words(data: bytes) -> list[str]:
    return [word for word in _cut_words(data)[0].tobytes().decode().split("\0") if word]


def _spell_fields(fields: Sequence[tuple[str, str]]) -> list[str]:
    return [f"{name}:{word}" for name, value in fields for word in _spell_words(f" {value} ".encode())]


def _spell_groups(groups: Sequence[HashedTokens]) -> list[str]:
    return [spelling for group in groups for spelling in group.spellings]


def _cut_at_marks(data: bytes) -> tuple[Bytes, Places]:
    """As `_cut_words`, for tokens that each follow the byte 0xFF, which is no part of UTF-8."""
    starts = (np.frombuffer(data, np.uint8) == 0xFF).nonzero()[0] + 1
    return np.frombuffer(data.replace(b"\xff", b"\0"), np.uint8), starts


def _cut_words(data: bytes) -> tuple[Bytes, Places]:
    """Return the bytes with zeros between the words, and the start of each word. Spaces enclose `data`.

    Words are runs of letters and digits, joined by single `'-._`, with one `!` or `?`.
    """
    kinds = np.frombuffer(data.translate(_KINDS), np.uint8)
    inside = kinds == _LETTER
    # A joiner with a letter after it adds up to _ENDING, and so does an ending with none.
    inside[1:-1] |= inside[:-2] & (kinds[1:-1] + inside[2:].view(np.uint8) == _ENDING)
    return np.frombuffer(data, np.uint8) * inside.view(np.uint8), (inside[1:] > inside[:-1]).nonzero()[0] + 1


def _polynomials(values: Bytes, starts: Places) -> Hashes:
    """Return the polynomial of each span from one start to the next."""
    powers, inverses = _powers(max(len(values).bit_length(), _BUFFER_BITS))
    terms = values.astype(np.uint64)
    terms *= powers[: len(values)]
    polynomials: Hashes = np.add.reduceat(terms, starts) * inverses.take(starts)
    return polynomials


def _mixed(values: Hashes) -> Hashes:
    values ^= values >> _HALF
    values *= _MIXER
    values ^= values >> _HALF
    values *= _MIXER
    values ^= values >> _HALF
    return values


@cache
def _powers(bits: int) -> tuple[Hashes, Hashes]:
    tables = np.empty((2, 1 << bits), np.uint64)
    tables[0], tables[1], tables[:, 0] = _BASE, pow(_BASE, -1, _MODULUS), 1
    powers, inverses = tables.cumprod(axis=1)
    return powers, inverses


@lru_cache(maxsize=2048)
def _tag(name: str) -> bytes:
    """Return the polynomial of `name:`, and the factor that moves a word's polynomial behind it."""
    tag = f"{name}:".encode()
    head = sum(byte * pow(_BASE, power, _MODULUS) for power, byte in enumerate(tag)) % _MODULUS
    return np.array([head, pow(_BASE, len(tag), _MODULUS)], np.uint64).tobytes()
