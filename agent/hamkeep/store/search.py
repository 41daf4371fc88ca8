"""Finding text as people type it: words in any order, in any case, and with or without accents."""

import re
import unicodedata
from contextlib import suppress

from hamkeep.printable import printable

_LONGEST_QUERY = 500  # longer than a sender and a subject together, and within SQLite's limit on conditions
# Latin, Greek and Cyrillic accents, Hebrew and Arabic vowel points, joiners, and the \ that escapes a quote.
_IGNORED = re.compile(r"[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u200c\u200d\ufe0f\\]")
# What Unicode does not decompose.
_STAND_INS = {
    "'": "‘’‚ʼʻ`´",
    '"': "“”„«»",
    "-": "‐‑‒–—−",
    "ae": "æ",
    "oe": "œ",
    "d": "đð",
    "i": "ı",
    "l": "ł",
    "o": "ø",
}
_PLAIN = {ord(char): plain for plain, chars in _STAND_INS.items() for char in chars}
_PUNYCODE = re.compile(r"\bxn--([a-z0-9-]{1,59})")
_TERM = re.compile(r'"([^"]+)"|([^ ",;<>]+)')


def fold(text: str) -> str:
    """Return the spelling in which texts are compared. It is stored, so a change needs a migration."""
    text = _PUNYCODE.sub(_decoded, text.lower())
    bare = _IGNORED.sub("", unicodedata.normalize("NFKD", text.casefold().translate(_PLAIN)))
    return " ".join(unicodedata.normalize("NFC", bare).casefold().split())


def search_terms(query: str) -> list[str]:
    """Return what a folded text must hold: each word of the query, and each phrase in double quotes."""
    # Entries hold printable text, so the same is asked for. Some write a non-joiner as a space.
    typed = printable(query[:_LONGEST_QUERY]).replace("\N{ZERO WIDTH NON-JOINER}", " ")
    folded = fold(typed)[:_LONGEST_QUERY]
    terms = [phrase or word for phrase, word in _TERM.findall(folded)]
    return terms or folded.split()  # punctuation alone is looked for as it is


def matches(terms: list[str], text: str) -> bool:
    return not terms or all(map(fold(text).__contains__, terms))


def _decoded(label: re.Match[str]) -> str:
    with suppress(UnicodeError):
        # Through UTF-8, since Punycode can spell a lone surrogate, which SQLite refuses.
        return label[1].encode().decode("punycode").encode().decode()
    return label[0]
