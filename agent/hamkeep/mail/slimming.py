"""Fitting a body into the extract by dropping first what says least."""

import re

# What is never closed matches to the end, which keeps the search linear.
_UNSHOWN = re.compile(
    r"<(?:!--(?:-?>|.*?(?:--!?>|\Z))|(style|script)(?=[\s/>]).*?(?:</\1[^>]*+>?|\Z))",
    re.IGNORECASE | re.DOTALL,
)
_EMBEDDED = re.compile(r";base64,[\w+/=\s]{100,}+")
_SPACES = re.compile(r"\s{2,}+")
_STYLE = re.compile(r"""style=(?:"[^"<>]*+"|'[^'<>]*+')""", re.IGNORECASE)

#: Inline styles that hide an element with all that it holds, and those that hide only its own text.
HIDES_ALL = re.compile(
    r"display ?: ?none|visibility ?: ?hidden|opacity ?: ?0(?!\.0?[1-9])|max-height ?: ?0(?!\.)"
    r"|(?:text-indent|left|top) ?: ?-\d{4}"
)
HIDES_TEXT = re.compile(
    r"font-size ?: ?(?:0(?![.\d])|[012](?:\.\d{1,9})?p[xt])|(?<![\w-])color ?: ?transparent"
)


def slim_text(text: str, room: int) -> str:
    return text if len(text) <= room else _SPACES.sub(" ", text)[:room]


def slim_html(html: str, room: int) -> str:
    html = _UNSHOWN.sub(_emptied, html)
    html = _EMBEDDED.sub(";base64,", html)
    if len(html) > room:
        html = _STYLE.sub(_if_hiding, _SPACES.sub(" ", html))
    return html[:room]


def _emptied(unshown: re.Match[str]) -> str:
    if unshown[1]:
        return f"<{unshown[1]}></{unshown[1]}>"
    # Clients end a comment that is never closed at its first `>`.
    return "<!>" if unshown[0].endswith(("-->", "--!>")) else unshown[0].replace("<!--", "<! ")


def _if_hiding(style: re.Match[str]) -> str:
    lowered = style[0].lower()
    return style[0] if HIDES_ALL.search(lowered) or HIDES_TEXT.search(lowered) else ""
