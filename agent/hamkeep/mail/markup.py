"""HTML as a reader sees it: visible text, link targets, and what was hidden."""

import re
from functools import cache
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from hamkeep.mail.limits import HTML_TAGS, LINK_COUNT, TAG_LENGTH
from hamkeep.mail.slimming import Hiding, hiding

# The HTML standard has a parser copy or merge these elements, and a few kilobytes of them can take gigabytes.
# Frames are here because mail clients show what stands in for them. All become plain elements named `x-...`.
_COSTLY = (
    "(?=(?:a|b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u|html|body|select|frameset|noframes)[\\s/>])"
)
_COSTLY_START = re.compile(f"<{_COSTLY}", re.IGNORECASE | re.ASCII)
_COSTLY_END = re.compile(f"</{_COSTLY}", re.IGNORECASE | re.ASCII)
_BLOCK_EDGE = re.compile(
    r"<(?=/?(?:p|br|div|t[dhr]|table|li|h[1-6r]|d[dt]|blockquote|center|pre|option|img|section|article)[\s/>])",
    re.IGNORECASE | re.ASCII,
)
# Between tags this is a comment. Within one it ends the tag, whatever quotes are open.
_TAG_BREAKER = """<!--"'>-->"""
_STRETCH = re.compile(f".{{1,{TAG_LENGTH}}}(?=<|\\Z)|.{{{TAG_LENGTH}}}", re.DOTALL)
_ACTIVE = re.compile(r"<(form|input|iframe|script|object|embed|base|svg)[\s/>]", re.IGNORECASE | re.ASCII)
_UNSHOWN = ["title", "style", "script", "template", "noembed", "iframe"]
_TINY = ("0", "1")


class Anchor(NamedTuple):
    target: str
    text: str


class Page(NamedTuple):
    text: str
    hidden: str
    anchors: list[Anchor]
    images: list[str]
    has_pixel: bool  # an image too small to see, which reports that the message was opened
    active: list[str]  # elements that belong in a web page rather than in mail


def render(html: str) -> Page:
    tree = LexborHTMLParser(_prepared(html))
    tree.strip_tags(_UNSHOWN)
    anchors = [
        Anchor((node.attrs.get("href") or "").strip(), node.text()[:200].strip())
        for node in tree.css("x-a[href], area[href]")[:LINK_COUNT]
    ]
    images = [node.attributes for node in tree.css("img")[:LINK_COUNT]]
    hidden = _take_hidden(tree)
    return Page(
        text=" ".join(tree.body.text().split()) if tree.body else "",
        hidden=" ".join(hidden.split()),
        anchors=anchors,
        images=[image.get("src") or "" for image in images],
        has_pixel=any(image.get("width") in _TINY and image.get("height") in _TINY for image in images),
        active=[name.lower() for name in _ACTIVE.findall(html)],
    )


def _prepared(html: str) -> str:
    """Parsing takes quadratic time in the depth of nesting, and in the attributes of one tag."""
    if html.count("<") > HTML_TAGS:
        html = "<".join(html.split("<", HTML_TAGS + 1)[:-1])
    html = _TAG_BREAKER.join(_STRETCH.findall(html))
    html = _BLOCK_EDGE.sub("\n<", html)
    return _COSTLY_END.sub("</x-", _COSTLY_START.sub("<x-", html))


def _take_hidden(tree: LexborHTMLParser) -> str:
    hidden = []
    hides = cache(hiding)
    # Innermost first, so that no node is visited after its parent has gone.
    for node in reversed(tree.css(":is([style], [hidden])")):
        attributes = node.attributes
        if how := Hiding.ALL if "hidden" in attributes else hides(attributes.get("style") or ""):
            for piece in [node] if how == Hiding.ALL else _own_text(node):
                hidden.append(piece.text())
                piece.decompose()
    return " ".join(reversed(hidden))


def _own_text(node: LexborNode) -> list[LexborNode]:
    """Layouts set a size of zero on a container, and a real size on the elements that it holds."""
    return [child for child in node.iter(include_text=True) if child.is_text_node and child.text().strip()]
