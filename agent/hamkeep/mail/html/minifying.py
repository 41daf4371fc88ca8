"""Fitting a body into the extract by dropping first what says least."""

import re
from collections.abc import Callable
from functools import cache, partial
from html import unescape

from hamkeep.mail.limits import SHEET_LENGTH

# What is never closed matches to the end, which keeps the search linear.
_UNSHOWN = re.compile(
    r"<(?:!--(?:-?>|.*?(?:--!?>|\Z))|(style|script)(?=[\s/>])([^>]*+)>?(.*?)(?:</\1[^>]*+>?|\Z))",
    re.IGNORECASE | re.DOTALL,
)
_EMBEDDED = re.compile(r";base64,[\w+/=\s]{100,}+")
_SPACES = re.compile(r"\s\s++")

# These only spare the CSS parser work. What they do not understand, they leave to it.
_STRING = r"""(?:"[^"\\\n{}]*+"|'[^'\\\n{}]*+')"""
_COMMENT = re.compile(rf"({_STRING}|url\([^()]*+\))|/\*.*?(?:\*/|\Z)", re.DOTALL)
_PLAIN_RULE = re.compile(r"(?:^|(?<=[{}]))([\w\s.#,:*>+~-]++)\{([^{}]*+)\}")
_EMPTY_AT_RULE = re.compile(r"@[^{}@;]*+\{\s*+\}")
_NAME_IN_SELECTOR = re.compile(r"[.#]([\w-]+)")
_NAMES_IN_MARKUP = re.compile(r"""(?:class|id)\s*+=\s*+(?:"([^"]*+)|'([^']*+)|([^\s>]*+))""")


def minify_text(text: str, room: int) -> str:
    return text if len(text) <= room else _SPACES.sub(" ", text)[:room]


def minify_html(html: str, room: int) -> str:
    """What would take over half the room is flattened, so that hidden text never crowds out the rest."""
    if room <= 0:
        return ""
    html = _EMBEDDED.sub(";base64,", html)
    html = _UNSHOWN.sub(partial(_emptied, names=cache(partial(_names_in, html))), html)
    if len(html) <= room // 2:
        return html
    from hamkeep.mail.html.rendering import flatten  # the parsers are slow to load

    return flatten(html)[:room]


def _emptied(unshown: re.Match[str], names: Callable[[], set[str]]) -> str:
    if not unshown[1]:
        # Clients end a comment that is never closed at its first `>`.
        return "<!>" if unshown[0].endswith(("-->", "--!>")) else unshown[0].replace("<!--", "<! ")
    if unshown[1].lower() == "script":
        return "<script></script>"
    return f"<style{unshown[2]}>{_minify_sheet(unshown[3], names())}</style>"


def _names_in(html: str) -> set[str]:
    """Every class and id."""
    return set(unescape(" ".join(map("".join, _NAMES_IN_MARKUP.findall(html.lower())))).lower().split())


def _minify_sheet(sheet: str, names: set[str]) -> str:
    """Without the rules that match nothing, and the declarations that hide nothing."""

    def if_used(rule: re.Match[str]) -> str:
        selectors = rule[1].lower().split(",")
        used = any(names.issuperset(_NAME_IN_SELECTOR.findall(selector)) for selector in selectors)
        return rule[0] if used and rule[2].strip() else ""

    sheet = _idle_declaration().sub("", _SPACES.sub(" ", _COMMENT.sub(r"\1", sheet)))
    return _EMPTY_AT_RULE.sub("", _PLAIN_RULE.sub(if_used, sheet)).strip()[:SHEET_LENGTH]


@cache
def _idle_declaration() -> re.Pattern[str]:
    from hamkeep.mail.html.css_declarations import READERS

    return re.compile(
        rf"""(?<=[{{;])\s*+(?!(?:{"|".join(READERS)})\s*+:)[\w-]++\s*+:"""
        rf"""(?:[^;{{}}()"'\\]++|{_STRING}|\([^(){{}}]*+\))*+(?:;|(?=}}))""",
        re.IGNORECASE,
    )
