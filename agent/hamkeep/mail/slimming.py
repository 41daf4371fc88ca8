"""Fitting a body into the extract by dropping first what says least."""

import re
from enum import Enum, auto
from functools import cache

# What is never closed matches to the end, which keeps the search linear.
_UNSHOWN = re.compile(
    r"<(?:!--(?:-?>|.*?(?:--!?>|\Z))|(style|script)(?=[\s/>]).*?(?:</\1[^>]*+>?|\Z))",
    re.IGNORECASE | re.DOTALL,
)
_EMBEDDED = re.compile(r";base64,[\w+/=\s]{100,}+")
_SPACES = re.compile(r"\s{2,}+")
_STYLE = re.compile(r"""style=(?:"[^"<>]*+"|'[^'<>]*+')""", re.IGNORECASE)

_HIDES_ALL = re.compile(
    r"display ?: ?none|visibility ?: ?hidden|opacity ?: ?0(?!\.0?[1-9])|max-height ?: ?0(?!\.)"
    r"|(?:text-indent|left|top) ?: ?-\d{4}"
)
_HIDES_TEXT = re.compile(
    r"font-size ?: ?(?:0(?![.\d])|[012](?:\.\d{1,9})?p[xt])|(?<![\w-])color ?: ?transparent"
)


class Hiding(Enum):
    ALL = auto()  # the element, with all that it holds
    OWN_TEXT = auto()


def hiding(style: str) -> Hiding | None:
    """What an inline style hides."""
    style = style.lower()
    return Hiding.ALL if _HIDES_ALL.search(style) else Hiding.OWN_TEXT if _HIDES_TEXT.search(style) else None


def slim_text(text: str, room: int) -> str:
    return text if len(text) <= room else _SPACES.sub(" ", text)[:room]


def slim_html(html: str, room: int) -> str:
    html = _UNSHOWN.sub(_emptied, html)
    html = _EMBEDDED.sub(";base64,", html)
    if len(html) > room:
        hides = cache(hiding)  # a newsletter repeats a few styles hundreds of times
        html = _STYLE.sub(lambda style: style[0] if hides(style[0]) else "", _SPACES.sub(" ", html))
    return html[:room]


def _emptied(unshown: re.Match[str]) -> str:
    if unshown[1]:
        return f"<{unshown[1]}></{unshown[1]}>"
    # Clients end a comment that is never closed at its first `>`.
    return "<!>" if unshown[0].endswith(("-->", "--!>")) else unshown[0].replace("<!--", "<! ")
