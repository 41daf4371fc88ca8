"""Parsing HTML in bounded time. Lexbor's is quadratic in the depth of nesting, and in the size of one tag."""

import re

from selectolax.lexbor import LexborHTMLParser

from hamkeep.mail.limits import HTML_TAGS, NESTING_STEPS, TAG_LENGTH

# The HTML standard has a parser copy or merge these elements, and a few kilobytes of them can take gigabytes.
# Frames are here because mail clients show what stands in for them. All become plain elements named `x-...`.
_NAMES = "a|b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u|html|body|select|frameset|noframes"
RENAMED = frozenset(_NAMES.split("|"))
_RENAMED_START = re.compile(rf"<(?=(?:{_NAMES})[\s/>])", re.IGNORECASE | re.ASCII)
_RENAMED_END = re.compile(rf"</(?=(?:{_NAMES})[\s/>])", re.IGNORECASE | re.ASCII)
_BLOCK_EDGE = re.compile(
    r"<(?=/?(?:p|br|div|t[dhr]|table|li|h[1-6r]|d[dt]|blockquote|center|pre|option|img|section|article)[\s/>])",
    re.IGNORECASE | re.ASCII,
)
# Between tags this is a comment. Within one it ends the tag, whatever quotes are open.
_TAG_BREAKER = """<!--"'>-->"""
_STRETCH = re.compile(f".{{1,{TAG_LENGTH}}}(?=<|\\Z)|.{{{TAG_LENGTH}}}", re.DOTALL)
# It has a name only if it surely ends where it seems to, so that no end tag in quotes is believed.
_TAG = re.compile(
    r"""<(?=[a-z/])(?:(/?[a-z][^\s/<>]*+)(?:\s*+(?:/|[\w:-]++(?:=(?:"[^"<]*+"|'[^'<]*+'|[^\s"'<>]++))?))*+\s*+>)?""",
    re.IGNORECASE | re.ASCII,
)
_EMPTY = frozenset({"br", "hr", "img", "meta"})
_CLOSED_BY_NEXT = frozenset({"p", "li"})


def parse(html: str) -> LexborHTMLParser:
    if html.count("<") > HTML_TAGS:
        html = "<".join(html.split("<", HTML_TAGS + 1)[:-1])
    html = _TAG_BREAKER.join(_STRETCH.findall(_within_nesting_limit(html)))
    html = _BLOCK_EDGE.sub("\n<", html)
    return LexborHTMLParser(_RENAMED_END.sub("</x-", _RENAMED_START.sub("<x-", html)))


def _within_nesting_limit(html: str) -> str:
    """Each tag costs a step for each element that may be open around it."""
    steps_left = NESTING_STEPS * len(html)
    if html.count("<") ** 2 // 2 <= steps_left:
        return html
    opened = [""]
    for tag in _TAG.finditer(html):
        name = (tag[1] or "").lower()
        if name.startswith("/"):
            if name[1:] == opened[-1]:
                opened.pop()
        elif name not in _EMPTY and not (name in _CLOSED_BY_NEXT and name == opened[-1]):
            opened.append(name)
        steps_left -= len(opened)
        if steps_left < 0:
            return html[: tag.start()]
    return html
