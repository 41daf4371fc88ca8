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

Bytes = NDArray[np.uint8]
Places = NDArray[np.intp]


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
        return ordered.compress(first)

    def spell(self, position: int) -> str:
        return self.spellings[position]

    def hash_spellings(self, spellings: Sequence[str]) -> Hashes:
        return whole_tokens(spellings).hashes


def whole_tokens(spellings: Sequence[str]) -> HashedTokens:
    """Each string as one token."""
    # 0xFF is no part of UTF-8. It opens each token here, and counts as zero in the sum.
    data = b"\xff".join([b"", *map(str.encode, spellings)])
    starts = (np.frombuffer(data, np.uint8) == 0xFF).nonzero()[0] + 1
    values = np.frombuffer(data.replace(b"\xff", b"\0") + b"\0", np.uint8)
    return HashedTokens(_mixed(_polynomials(values, starts)), partial(list, spellings))


def word_tokens(text: str) -> HashedTokens:
    data = f" {text} ".encode()
    return HashedTokens(_mixed(_polynomials(*_cut(data))), partial(_spell_words, data))


def tagged_tokens(fields: Sequence[tuple[str, str]]) -> HashedTokens:
    """The words of each value, spelt `name:word`."""
    data, ends = _join_values(fields)
    values, starts = _cut(data)
    tags = np.frombuffer(b"".join([_tag(name) for name, _ in fields]), np.uint64).reshape(-1, 2)
    heads, shifts = tags.take(ends.searchsorted(starts), axis=0).T
    return HashedTokens(_mixed(_polynomials(values, starts) * shifts + heads), partial(_spell_fields, fields))


def joined_tokens(groups: Sequence[HashedTokens]) -> HashedTokens:
    return HashedTokens(np.concatenate([group.hashes for group in groups]), partial(_spell_groups, groups))


def _join_values(fields: Sequence[tuple[str, str]]) -> tuple[bytes, Places]:
    """All the values together, and where each ends."""
    values = [value.encode() for _, value in fields]
    ends = np.array(list(accumulate([len(value) + 1 for value in values])), np.intp)
    return b" ".join([b"", *values, b""]), ends


def _spell_words(data: bytes) -> list[str]:
    return [word for word in _cut(data)[0].tobytes().decode().split("\0") if word]


def _spell_fields(fields: Sequence[tuple[str, str]]) -> list[str]:
    return [f"{name}:{word}" for name, value in fields for word in _spell_words(f" {value} ".encode())]


def _spell_groups(groups: Sequence[HashedTokens]) -> list[str]:
    return [spelling for group in groups for spelling in group.spellings]


def _cut(data: bytes) -> tuple[Bytes, Places]:
    """The bytes, with zeros between the words, and the start of each word. Spaces enclose `data`.

    Words are runs of letters and digits, joined by single `'-._`, with one `!` or `?`.
    """
    kinds = np.frombuffer(data.translate(_KINDS), np.uint8)
    inside = kinds == _LETTER
    # A joiner with a letter after it adds up to _ENDING, and so does an ending with none.
    inside[1:-1] |= inside[:-2] & (kinds[1:-1] + inside[2:].view(np.uint8) == _ENDING)
    return np.frombuffer(data, np.uint8) * inside.view(np.uint8), (inside[1:] > inside[:-1]).nonzero()[0] + 1


def _polynomials(values: Bytes, starts: Places) -> Hashes:
    """The polynomial of each span from one start to the next."""
    powers, inverses = _powers(max(len(values).bit_length(), 15))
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
    """The polynomial of `name:`, and the factor that moves a word's polynomial behind it."""
    tag = f"{name}:".encode()
    head = sum(byte * pow(_BASE, power, _MODULUS) for power, byte in enumerate(tag)) % _MODULUS
    return np.array([head, pow(_BASE, len(tag), _MODULUS)], np.uint64).tobytes()
