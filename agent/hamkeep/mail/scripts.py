"""Text beyond ASCII: undoing disguises, and finding words where a script has no spaces."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

# Short runs, because normalising takes quadratic time on a pile of accents. A pattern that starts with one
# character, and not with a repeat, is found several times faster.
_FOREIGN_RUN = re.compile(r"[^\x00-\x7f][^\x00-\x7f]{0,63}")
_INVISIBLE = (
    "\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f\u2800\u3164"
    "\ufe00-\ufe0f\ufeff\uffa0\U000e0000-\U000e01ef"
)
_INVISIBLES = re.compile(f"[{_INVISIBLE}]+")
_PADDING = re.compile(f"[{_INVISIBLE}][\\s{_INVISIBLE}]{{8,}}+")
_SPACES = re.compile(r"\s\s++")
# A soft hyphen has an honest place inside a Latin word.
_SPLIT_WORD = re.compile(f"(?<=[A-Za-z])(?!\xad[A-Za-z])[{_INVISIBLE}]++[A-Za-z]")
_STYLED = re.compile("[\u24b6-\u24e9\U0001d400-\U0001d7ff\U0001f130-\U0001f149]")
_PUNCTUATION = str.maketrans("‘’‚“”„‐‑–—−", "'''\"\"\"-----")

_TWINS = "аеорсухіјѕԁһӏԛԝкАВЕКМНОРСТУХІЈЅοαεινρτυκϲΑΒΕΖΗΙΚΜΝΟΡΤΥΧօսոɑɡ"
_TO_LATIN = str.maketrans(_TWINS, "aeopcyxijsdhlqwkABEKMHOPCTYXIJSoaeivptukcABEZHIKMNOPTYXounag")
_TO_CYRILLIC = str.maketrans("aeopcyxkABEKMHOPCTYX", "аеорсухкАВЕКМНОРСТУХ")
_CYRILLIC_WORD = re.compile("[\u0400-\u04ff]+")
_ANY_TWIN = re.compile(f"[{_TWINS}]")
_MIXED_PAIR = re.compile("[\u0251\u0261\u0370-\u058f](?:[A-Za-z]|(?<=[A-Za-z].))")
_LETTERS = re.compile(r"[^\W\d_]+")

# Thai, Lao, Burmese, Khmer, kana, Han, and Hangul, whose particles cling to their words.
_UNSPACED = re.compile(
    "([\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff]+)"
)


class Folded(NamedTuple):
    text: str
    disguises: tuple[str, ...] = ()


def fold(text: str) -> Folded:
    """Return the text with disguised letters made plain, and the kinds of disguise that it had."""
    if text.isascii():
        return Folded(text)
    foreign = "".join(_FOREIGN_RUN.findall(text))
    disguises = []
    if _INVISIBLES.search(foreign):
        disguises.append("split-word" if _SPLIT_WORD.search(text) else "invisible")
    if _STYLED.search(foreign):
        disguises.append("styled-letters")
    text = _FOREIGN_RUN.sub(lambda run: _plain(run[0]), text)
    if _ANY_TWIN.search(foreign) and _MIXED_PAIR.search(text):
        unmixed = _LETTERS.sub(_in_one_alphabet, text)
        if unmixed != text:
            disguises.append("look-alike")
        text = unmixed
    return Folded(text, tuple(disguises))


def squeeze(text: str) -> str:
    """Return the text without its runs of white space and of invisible characters."""
    if not text.isascii():
        text = _PADDING.sub(lambda run: run[0][0] + " " * any(map(str.isspace, run[0])), text)
    return _SPACES.sub(" ", text)


def space_out(text: str) -> str:
    """Put ASCII spaces between the words of folded text. Unspaced scripts become overlapping pairs."""
    return text if text.isascii() else _FOREIGN_RUN.sub(lambda run: _spaced(run[0]), text)


@lru_cache(maxsize=4096)
def _plain(run: str) -> str:
    return unicodedata.normalize("NFKC", _INVISIBLES.sub("", run)).translate(_PUNCTUATION)


def _in_one_alphabet(word: re.Match[str]) -> str:
    if word[0].isascii() or not _MIXED_PAIR.search(word[0]):
        return word[0]
    latin = word[0].translate(_TO_LATIN)
    if max(latin) < "\u0250":
        return latin
    cyrillic = word[0].translate(_TO_CYRILLIC)
    return cyrillic if _CYRILLIC_WORD.fullmatch(cyrillic) else word[0]


@lru_cache(maxsize=4096)
def _spaced(run: str) -> str:
    pieces = _UNSPACED.split(run)
    pieces[::2] = [piece if piece.isalpha() else "".join(map(_set_apart, piece)) for piece in pieces[::2]]
    pieces[1::2] = [f" {' '.join(map(str.__add__, piece, piece[1:])) or piece} " for piece in pieces[1::2]]
    return "".join(pieces)


def _set_apart(character: str) -> str:
    """Letters stay in their word, a symbol is a word of its own, and punctuation is a space."""
    category = unicodedata.category(character)[0]
    return character if category in "LMN" else f" {character} " if category == "S" else " "
