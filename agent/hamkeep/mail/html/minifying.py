"""Making HTML small enough for the extract, by dropping first what says least."""

import re
from collections.abc import Callable
from functools import cache, partial
from html import unescape

from hamkeep.mail.html.css_comments import PLAIN_STRING, without_comments
from hamkeep.mail.limits import SHEET_LENGTH

# What is never closed matches to the end, which keeps the search linear.
_UNSHOWN = re.compile(
    r"<(?:!--(?:-?>|(?:[^-]++|-(?!-!?>))*+(?:--!?>)?)"
    r"|(style|script)(?=[\s/>])([^>]*+)>?((?:[^<]++|<(?!/\1))*+)(?:</[^>]*+>?)?)",
    re.IGNORECASE,
)
_EMBEDDED = re.compile(r";base64,[\w+/=\s]{100,}+")

# These only spare the CSS parser work. What they do not understand, they leave to it.
_RULE = re.compile(r"(?<![^{}])([^{}]*+)(\{[^{}]*+\})")
_PLAIN_SELECTORS = re.compile(r"[\w\s.#,:*>+~-]++")
_EMPTY_AT_RULE = re.compile(r"@[^{}@;]*+\{\s*+\}")
_NAME_IN_SELECTOR = re.compile(r"[.#]([\w-]+)")
# The value after `class=` or `id=`. A pattern that starts with one fixed character is several times quicker.
_NAMES_IN_MARKUP = re.compile(
    r"""=(?:(?<=class=)|(?<=id=)|(?<=[sd\s]\s=))\s*+("[^"]*+|'[^']*+|[^\s>]*+)""", re.IGNORECASE | re.ASCII
)


def minify_html(html: str, room: int) -> str:
    """Return the HTML in at most `room` characters, without comments, scripts and embedded images.

    What would still take over half the room is flattened, so that hidden text never crowds out the rest.
    """
    if room <= 0:
        return ""
    html = _EMBEDDED.sub(";base64,", html)
    html = _UNSHOWN.sub(partial(_emptied, names=cache(partial(_names_in, html))), html)
    if len(html) <= room // 2:
        return html
    from hamkeep.mail.html.rendering import flatten  # the parsers are slow to load

    return flatten(html)[:room]


def _emptied(unshown: re.Match[str], names: Callable[[], set[str]]) -> str:
    """Return what is kept of a comment, a script or a style sheet."""
    if not unshown[1]:
        # Clients end a comment that is never closed at its first `>`.
        return "<!>" if unshown[0].endswith(("-->", "--!>")) else unshown[0].replace("<!--", "<! ")
    if unshown[1].lower() == "script":
        return "<script></script>"
    return f"<style{unshown[2]}>{_minify_sheet(unshown[3], names())}</style>"


def _names_in(html: str) -> set[str]:
    """Return every class and id, in lower case."""
    values = [value.lstrip("\"'") for value in set(_NAMES_IN_MARKUP.findall(html))]
    return set(unescape(" ".join(values)).lower().split())


def _minify_sheet(sheet: str, names: set[str]) -> str:
    """Drop the rules that match nothing, and the declarations that hide nothing."""

    def minified(rule: re.Match[str]) -> str:
        selectors, block = rule.groups()
        is_plain = _PLAIN_SELECTORS.fullmatch(selectors)
        required_names = map(_NAME_IN_SELECTOR.findall, selectors.lower().split(","))
        if is_plain and not any(map(names.issuperset, required_names)):
            return ""
        block = _idle_declaration().sub("", block)
        return "" if is_plain and not block[1:-1].strip() else selectors + block

    sheet = b" ".join(without_comments(sheet).encode().split()).decode()  # CSS has only ASCII spaces
    return _EMPTY_AT_RULE.sub("", _RULE.sub(minified, sheet)).strip()[:SHEET_LENGTH]


@cache
def _idle_declaration() -> re.Pattern[str]:
    """Return the pattern of a declaration that cannot hide or show text."""
    from hamkeep.mail.html.css_declarations import READERS

    return re.compile(
        rf"""(?<=[{{;])\s*+(?!(?:{"|".join(READERS)})\s*+:)[\w-]++\s*+:"""
        rf"""(?:[^;{{}}()"'\\]++|{PLAIN_STRING}|\([^(){{}}]*+\))*+(?:;|(?=}}))""",
        re.IGNORECASE,
    )
