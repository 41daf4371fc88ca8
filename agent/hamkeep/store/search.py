"""Finding text in a column whatever its case. SQLite's own LIKE knows the cases of ASCII alone."""

from sqlalchemy import ColumnElement, or_

_WILDCARDS = "*?["


def mentions(column: ColumnElement[str], text: str) -> ColumnElement[bool]:
    """By patterns, since folding each row in Python takes two to four times as long."""
    folded = text.casefold()
    spellings = sorted({text.lower(), folded, folded.replace("ss", "ß")})
    return or_(*(_holds(column, spelling) for spelling in spellings))


def _holds(column: ColumnElement[str], text: str) -> ColumnElement[bool]:
    if all(char.isascii() or _cases(char) == char for char in text):
        return column.contains(text, autoescape=True)  # LIKE, which is the quicker
    return or_(*(column.op("GLOB", is_comparison=True)(pattern) for pattern in _patterns(text)))


def _patterns(text: str) -> list[str]:
    """One for each case of the first letter: SQLite skips quickly to a letter, but not to a set of them."""
    rest = "".join(_one_of(_cases(char)) for char in text[1:])
    return [f"*{_one_of(first)}{rest}*" for first in _cases(text[0])]


def _cases(char: str) -> str:
    upper = char.upper()
    cases = {char, upper, upper.lower(), f"a{upper}".lower()[1:]}  # the last is for Greek's final sigma
    return "".join(sorted(case for case in cases if len(case) == 1))


def _one_of(chars: str) -> str:
    return chars if len(chars) == 1 and chars not in _WILDCARDS else f"[{chars}]"
