"""Strangers' text, made safe to print."""

import unicodedata

# Controls, formatting (such as right-to-left overrides), lone surrogates, line and paragraph breaks.
_UNSAFE = frozenset({"Cc", "Cf", "Cs", "Zl", "Zp"})


def printable(text: str, limit: int | None = None) -> str:
    """One line that can move no cursor and forge no log entry, cut to `limit` characters."""
    if limit is not None and len(text) > limit:
        text = text[: limit - 1] + "…"
    if text.isprintable():
        return text
    return "".join(" " if unicodedata.category(char) in _UNSAFE else char for char in text)
