"""HTML as a reader sees it: visible text, link targets, and what was hidden."""

import re
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from hamkeep.mail.limits import HTML_TAGS, LINK_COUNT, TAG_LENGTH
from hamkeep.mail.slimming import HIDES_ALL, HIDES_TEXT

_TAG_START = re.compile("<[A-Za-z]")
_ACTIVE = "form, input, iframe, script, object, embed, base, meta[http-equiv=refresh i], svg"
_LONG_TAG = re.compile(f"(<[A-Za-z][^<>]{{{TAG_LENGTH}}})[^<>]*+")
# A parser reopens every unclosed formatting element in every later block, which can square the tree's size.
# Mail clients show no frames, and so do show what stands in for them.
_FORMATTING = re.compile(
    r"<(/?)(?:b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u|frameset|noframes)(?=[\s/>])", re.I
)
_BLOCK_EDGE = re.compile(
    r"<(?=/?(?:p|br|div|t[dhr]|table|li|h[1-6r]|d[dt]|blockquote|center|pre|option|img|section|article)[\s/>])",
    re.IGNORECASE,
)
_UNSHOWN = ["title", "style", "script", "template", "noembed", "iframe"]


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
    html = _bounded(html)
    tree = LexborHTMLParser(_BLOCK_EDGE.sub("\n<", _FORMATTING.sub(r"<\1span", html)))
    active = [node.tag or "" for node in tree.css(_ACTIVE)]
    tree.strip_tags(_UNSHOWN)
    anchors = [
        Anchor((node.attrs.get("href") or "").strip(), node.text().strip()[:200])
        for node in tree.css("a[href], area[href]")[:LINK_COUNT]
    ]
    images = [node.attributes for node in tree.css("img")[:LINK_COUNT]]
    hidden = _take_hidden(tree)
    return Page(
        text=" ".join(tree.body.text().split()) if tree.body else "",
        hidden=" ".join(hidden.split()),
        anchors=anchors,
        images=[image.get("src") or "" for image in images],
        has_pixel=any(
            image.get("width") in ("0", "1") and image.get("height") in ("0", "1") for image in images
        ),
        active=active,
    )


def _bounded(html: str) -> str:
    """Parsing takes quadratic time in the depth of nesting and in the attributes of one tag."""
    if html.count("<") > HTML_TAGS and (
        excess := next(islice(_TAG_START.finditer(html), HTML_TAGS, None), None)
    ):
        html = html[: excess.start()]
    return _LONG_TAG.sub(r'\1"', html)


def _take_hidden(tree: LexborHTMLParser) -> str:
    hidden = []
    # Innermost first, so that no node is visited after its parent has gone.
    for node in reversed(tree.css("body [style], body [hidden]")):
        attributes = node.attributes
        style = (attributes.get("style") or "").lower()
        if "hidden" in attributes or HIDES_ALL.search(style):
            hidden.append(node.text())
            node.decompose()
        elif HIDES_TEXT.search(style):
            # Layouts set a size of zero on a container and a real size on what it holds.
            for child in [child for child in node.iter(include_text=True) if child.is_text_node]:
                if text := child.text().strip():
                    hidden.append(text)
                    child.decompose()
    return " ".join(reversed(hidden))
