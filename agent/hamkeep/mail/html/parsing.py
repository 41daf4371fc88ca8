"""Parsing HTML in bounded time. Lexbor's is quadratic in the depth of nesting, and in the size of one tag."""

import re
from functools import lru_cache
from html import unescape
from typing import NamedTuple

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from hamkeep.mail.limits import HTML_TAGS, NESTING_STEPS, READ_LIMIT, TAG_LENGTH

# The HTML standard has a parser copy or merge these elements, and a few kilobytes of them can take gigabytes.
# Frames are here because mail clients show what stands in for them. All become plain elements named `x-...`.
_RISKY = "a b big code em font i nobr s small strike strong tt u html body select frameset noframes"
_RENAMED = frozenset(_RISKY.split())
# These part the words on either side of their tags.
_BLOCKS = "p br div td th tr table li hr dd dt blockquote center pre option img section article"
_BREAKING = frozenset([*_BLOCKS.split(), *(f"h{level}" for level in range(1, 7))])
_TAG_OPENING = re.compile(r"<(/?[a-zA-Z1-6]{1,10}+)(?=[\s/>])", re.ASCII)
# Between tags this is a comment, and it ends no other. Within a tag it ends it, whatever quotes are open.
_TAG_BREAKER = """<!"'>"""
_STRETCH = re.compile(f".{{1,{TAG_LENGTH}}}(?=<|\\Z)|.{{{TAG_LENGTH}}}[-!>]*+", re.DOTALL)
_ANY_TAG = re.compile(r"<[^<>]*+>")
# It has a name only if it surely ends where it seems to, so that no end tag in quotes is believed.
_TAG = re.compile(
    r"""<(?=[a-z/])(?:(/?[a-z][^\s/<>]*+)(?:\s*+(?:/|[\w:-]++(?:=(?:"[^"<]*+"|'[^'<]*+'|[^\s"'<>]++))?))*+\s*+>)?""",
    re.IGNORECASE | re.ASCII,
)
_EMPTY = frozenset({"br", "hr", "img", "meta"})
_CLOSED_BY_NEXT = frozenset({"p", "li"})


class ParsedHtml(NamedTuple):
    tree: LexborHTMLParser
    tag_names: list[str]  # as written, each once; those of end tags start with `/`
    sheets: list[str]
    rest: str  # the text of what lay past the limits


def parse(html: str) -> ParsedHtml:
    """Parse as much as the limits allow. Tags are first rewritten as `_tag_opening` says."""
    if (unclosed := html.find("<!--", max(html.rfind("-->") - 3, 0))) >= 0 and "-->" not in html[unclosed:]:
        # Only some clients end such a comment at its first `>`, so `details` makes the rest doubtful.
        html = f"{html[:unclosed]}<details>{html[unclosed:].replace('<!--', '<! ')}"
    parsed = html[:READ_LIMIT]
    tag_count = parsed.count("<")
    if tag_count > HTML_TAGS:
        parsed = "<".join(parsed.split("<", HTML_TAGS + 1)[:-1])
    parsed = _within_nesting_limit(parsed, tag_count)
    pieces = _TAG_OPENING.split(_TAG_BREAKER.join(_STRETCH.findall(parsed)))
    names = pieces[1::2]
    pieces[1::2] = map(_tag_opening, names)
    tree = LexborHTMLParser("".join(pieces), options=LexborDocumentOptions.WO_EVENTS)
    sheets = [_sheet(node.text(), node.attrs.get("media")) for node in tree.tags("style")]
    rest = unescape(_ANY_TAG.sub(" ", html[len(parsed) :]))
    return ParsedHtml(tree, list(dict.fromkeys(names)), sheets, rest)


def _sheet(css: str, media: str | None) -> str:
    css = css.replace(_TAG_BREAKER, "")
    return f"@media {media}{{{css}}}" if media not in (None, "", "all", "screen") else css


@lru_cache(maxsize=512)
def _tag_opening(written: str) -> str:
    """Return what the parser gets for `<` and this name: renamed, or after a line break."""
    _, slash, name = written.rpartition("/")
    if name.lower() in _RENAMED:
        return f"<{slash}x-{name}"
    return f"\n<{written}" if name.lower() in _BREAKING else f"<{written}"


def _within_nesting_limit(html: str, tag_count: int) -> str:
    """Cut the HTML where its steps run out. A tag costs one for each element that may be open around it."""
    steps_left = NESTING_STEPS * len(html)
    if tag_count**2 // 2 <= steps_left:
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
