"""Strangers' text, made safe to print."""

import re
import unicodedata

# Controls, formatting (such as right-to-left overrides), lone surrogates, line and paragraph breaks.
_UNSAFE = frozenset({"Cc", "Cf", "Cs", "Zl", "Zp"})
_JOINERS = "\N{ZERO WIDTH NON-JOINER}\N{ZERO WIDTH JOINER}"
_WITHIN_WORDS = f"{_JOINERS}\N{SOFT HYPHEN}\N{WORD JOINER}\N{ZERO WIDTH NO-BREAK SPACE}"
_ADDRESS_OR_DOMAIN = re.compile(r"@|\.\W*\w")


def printable(text: str, limit: int | None = None) -> str:
    """One line that can move no cursor and forge no log entry, cut to `limit` characters."""
    if limit is not None and len(text) > limit:
        text = text[: limit - 1] + "…"
    if text.isprintable():
        return text
    return " ".join(map(_printable_word, text.split(" ")))


def _printable_word(word: str) -> str:
    # There, an invisible character must show as a gap, or a forged address would look like the real one.
    is_address = _ADDRESS_OR_DOMAIN.search(word)
    shown = []
    for before, char in zip(f" {word}", word, strict=False):
        if is_address or char not in _WITHIN_WORDS:
            shown.append(" " if unicodedata.category(char) in _UNSAFE else char)
        elif (
            char in _JOINERS and not before.isascii()
        ):  # Persian, Indic scripts and emoji are spelt with them
            shown.append(char)
    return "".join(shown)
