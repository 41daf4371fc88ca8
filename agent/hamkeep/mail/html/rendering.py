"""HTML as a reader sees it: visible text, link targets, and what was hidden."""

from collections.abc import Iterable
from html import escape
from itertools import chain
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from hamkeep.mail.html.cascade import Cascade, cascades
from hamkeep.mail.html.parsing import ParsedHtml, parse
from hamkeep.mail.limits import LINK_COUNT

_ACTIVE = frozenset({"form", "input", "iframe", "script", "object", "embed", "base", "svg"})
_CLICKABLE = frozenset({"img", "area", "x-a"})
_UNSHOWN = frozenset({"title", "style", "script", "noembed", "iframe"})
_TINY = ("0", "1")
_FLAT_ADDRESS, _FLAT_HIDDEN = 300, 4_000  # characters that `flatten` keeps


class HtmlLink(NamedTuple):
    target: str
    text: str


class RenderedHtml(NamedTuple):
    text: str
    hidden: str
    anchors: list[HtmlLink]  # those that show text or an image
    images: list[str]
    has_pixel: bool  # an image too small to see, which reports that the message was opened
    active: list[str]  # elements that belong in a web page rather than in mail


class _Run(NamedTuple):
    """Visible text within one link, or between links."""

    target: str | None
    pieces: list[str]


class _Content(NamedTuple):
    runs: list[_Run]
    hidden: str
    images: list[str]
    has_pixel: bool
    active: list[str]


def render(html: str) -> RenderedHtml:
    """Return what a reader sees of the HTML, and what is hidden from them."""
    runs, hidden, images, has_pixel, active = _content_of(html)
    text = _joined(chain.from_iterable([run.pieces for run in runs]))
    anchors = [HtmlLink(target, _joined(pieces)[:200]) for target, pieces in runs if target is not None]
    return RenderedHtml(text, hidden, anchors[:LINK_COUNT], images, has_pixel, active)


def flatten(html: str) -> str:
    """Return short HTML without styles that renders the same, but keeps little of what is hidden."""
    runs, hidden, images, has_pixel, active = _content_of(html)
    pieces = [f"<{name}></{name}>" for name in active]
    anchors = 0
    for target, texts in runs:
        text = escape(_joined([".", *texts, "."])[1:-1], quote=False)  # the dots keep a space at either end
        anchors += target is not None
        if target is not None and anchors <= LINK_COUNT:
            address = escape(target[:_FLAT_ADDRESS])
            text = f'<a href="{address}">{text}</a>' if text.strip() else f'<area href="{address}">{text}'
        pieces.append(text)
    size = " width=1 height=1" if has_pixel else ""
    pieces += [f'<img src="{escape(source[:_FLAT_ADDRESS])}"{size}>' for source in images]
    pieces.append(f"<div hidden>{escape(hidden[:_FLAT_HIDDEN], quote=False)}</div>")
    return "".join(pieces)


def _content_of(html: str) -> _Content:
    document = parse(html)
    runs, hidden, images = _walk(document)
    del images[LINK_COUNT:]
    return _Content(
        runs,
        hidden=" ".join(" ".join(hidden).split()),
        images=[image.get("src") or "" for image in images],
        has_pixel=any(image.get("width") in _TINY and image.get("height") in _TINY for image in images),
        active=list(dict.fromkeys(filter(_ACTIVE.__contains__, map(str.lower, document.tag_names)))),
    )


def _walk(document: ParsedHtml) -> tuple[list[_Run], list[str], list[dict[str, str | None]]]:
    """Return the visible text, the hidden text, and the attributes of each image."""
    desktop, phone = cascades(document)
    link_around: dict[int, LexborNode] = {}  # by the `mem_id` of the link and of each element in it
    last_link = None
    pieces: list[str] = []
    runs = [_Run(None, pieces)]
    hidden = []
    images = []

    def show(element: LexborNode, text: str) -> None:
        nonlocal last_link, pieces
        link = link_around.get(element.mem_id)
        if link is not last_link:
            last_link, pieces = link, []
            runs.append(_Run((link.attrs["href"] or "").strip() if link else None, pieces))
        pieces.append(text)

    body = document.tree.body
    for node in body.traverse(include_text=True) if body else ():
        text = node.text_content
        if text is None:
            tag = node.tag
            if tag in ("x-a", "area") and "href" in node.attrs:
                link_around[node.mem_id] = node
            elif (parent := node.parent) and parent.mem_id in link_around:
                link_around[node.mem_id] = link_around[parent.mem_id]
            if tag == "img":
                images.append(node.attributes)
            is_empty_link = tag in _CLICKABLE and node.mem_id in link_around and not node.first_child
            if is_empty_link and (_can_be_clicked(node, desktop) or _can_be_clicked(node, phone)):
                show(node, "")
        elif text.isspace() and text != " ":
            pieces.append(" ")  # most nodes only lay out the source, and need no style
        elif (parent := node.parent) and parent.tag not in _UNSHOWN:
            style = desktop.style_of(parent)
            if style.shows_text or phone.style_of(parent).shows_text:
                show(parent, text)
                continue
            hidden.append(text)
            if style.leaves_gap(text):
                pieces.append(" ")
    return runs, hidden, images


def _can_be_clicked(element: LexborNode, cascade: Cascade) -> bool:
    """Return whether an element without text shows. An empty link does where it lies over a picture."""
    style = cascade.style_of(element)
    return style.shows_images and (element.tag != "x-a" or not style.background)


def _joined(pieces: Iterable[str]) -> str:
    return " ".join("".join(pieces).split())
