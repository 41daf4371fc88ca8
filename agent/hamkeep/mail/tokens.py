"""Cutting text into tokens and hashing them, a whole message at a time.

A token's hash is a polynomial in its UTF-8 bytes, modulo 2**64, and then mixed. The polynomial of a span
follows from one weighted sum over the buffer, and that of `tag + word` from those of the two halves.
"""

from collections.abc import Callable, Sequence
from functools import cache, cached_property, lru_cache, partial
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from hamkeep.api import Hashes

_MODULUS = 1 << 64
_BASE = 0x9E3779B97F4A7C15
_MIXER = np.array(0xD6E8FEB86659FD93, np.uint64)
_HALF = np.array(32, np.uint64)

_LETTER, _JOINER, _ENDING = 1, 2, 3
_KINDS = bytes(
    _LETTER if byte > 127 or chr(byte).isalnum() or byte in b"$%"
    else _JOINER if byte in b"'-._"
    else _ENDING if byte in b"!?"
    else 0
    for byte in range(256)
)  # fmt: skip

Edges = NDArray[np.intp]  # the start and the end of each token in turn


class HashedTokens:
    """Implements `hamkeep.api.Tokens`. Scoring needs no spellings, so they are worked out on demand."""

    def __init__(self, hashes: Hashes, spell_all: Callable[[], Sequence[str]]) -> None:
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
        return ordered[first]

    def spell(self, position: int) -> str:
        return self.spellings[position]

    def hash_spellings(self, spellings: Sequence[str]) -> Hashes:
        return whole_tokens(spellings).hashes


def whole_tokens(spellings: Sequence[str]) -> HashedTokens:
    """Each string as one token."""
    # 0xFF is no part of UTF-8. It closes each token here, and counts as zero in the sum.
    data = b"\xff".join([*map(str.encode, spellings), b""])
    ends = (np.frombuffer(data, np.uint8) == 0xFF).nonzero()[0]
    starts = np.zeros(len(ends), np.intp)
    starts[1:] = ends[:-1] + 1
    return HashedTokens(_mixed(_polynomials(data.replace(b"\xff", b"\0"), starts)), partial(list, spellings))


def word_tokens(text: str) -> HashedTokens:
    data = f" {text} ".encode()
    return HashedTokens(_mixed(_polynomials(data, _word_edges(data), 2)), partial(_spell_words, data))


def tagged_tokens(fields: Sequence[tuple[str, str]]) -> HashedTokens:
    """The words of each value, spelt `name:word`."""
    data, edges, owners = _cut_fields(fields)
    tags = np.frombuffer(b"".join([_tag(name) for name, _ in fields]), np.uint64).reshape(-1, 2)
    heads, shifts = tags.take(owners, axis=0).T
    return HashedTokens(_mixed(_polynomials(data, edges, 2) * shifts + heads), partial(_spell_fields, fields))


def joined_tokens(groups: Sequence[HashedTokens]) -> HashedTokens:
    return HashedTokens(np.concatenate([group.hashes for group in groups]), partial(_spell_groups, groups))


def _cut_fields(fields: Sequence[tuple[str, str]]) -> tuple[bytes, Edges, NDArray[np.intp]]:
    """All the values together, the edges of their words, and the field that each word belongs to."""
    values = [value.encode() for _, value in fields]
    data = b" ".join([b"", *values, b""])
    edges = _word_edges(data)
    ends = np.array(list(accumulate([len(value) + 1 for value in values])), np.intp)
    return data, edges, ends.searchsorted(edges[::2])


def _spell_words(data: bytes) -> list[str]:
    return [data[start:end].decode() for start, end in _word_edges(data).reshape(-1, 2).tolist()]


def _spell_fields(fields: Sequence[tuple[str, str]]) -> list[str]:
    data, _edges, owners = _cut_fields(fields)
    return [
        f"{fields[owner][0]}:{word}" for owner, word in zip(owners.tolist(), _spell_words(data), strict=True)
    ]


def _spell_groups(groups: Sequence[HashedTokens]) -> list[str]:
    return [spelling for group in groups for spelling in group.spellings]


def _word_edges(data: bytes) -> Edges:
    """Runs of letters and digits, joined by single `'-._`, with one `!` or `?`. Spaces enclose `data`."""
    kinds = np.frombuffer(data.translate(_KINDS), np.uint8)
    inside = kinds == _LETTER
    # A joiner with a letter after it adds up to _ENDING, and so does an ending with none.
    inside[1:-1] |= inside[:-2] & (kinds[1:-1] + inside[2:].view(np.uint8) == _ENDING)
    edges: Edges = (inside[1:] != inside[:-1]).nonzero()[0] + 1
    return edges


def _polynomials(data: bytes, cuts: Edges, step: int = 1) -> Hashes:
    """The polynomial of every `step`th span between the cuts."""
    powers, inverses = _powers(max(len(data).bit_length(), 15))
    terms = np.frombuffer(data, np.uint8).astype(np.uint64)
    terms *= powers[: len(data)]
    polynomials: Hashes = np.add.reduceat(terms, cuts)[::step] * inverses.take(cuts[::step])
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
    """The polynomial of `name:`, and the factor that moves a word's polynomial behind it."""
    tag = f"{name}:".encode()
    head = sum(byte * pow(_BASE, power, _MODULUS) for power, byte in enumerate(tag)) % _MODULUS
    return np.array([head, pow(_BASE, len(tag), _MODULUS)], np.uint64).tobytes()
