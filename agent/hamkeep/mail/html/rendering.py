"""HTML as a reader sees it: visible text, link targets, and what was hidden."""

import re
from html import escape
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from hamkeep.mail.html.cascade import cascades
from hamkeep.mail.html.parsing import parse
from hamkeep.mail.limits import LINK_COUNT

_ACTIVE = re.compile(r"<(form|input|iframe|script|object|embed|base|svg)[\s/>]", re.IGNORECASE | re.ASCII)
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
    """Visible text within one anchor, or between anchors."""

    anchor: int
    target: str | None
    pieces: list[str]


def render(html: str) -> RenderedHtml:
    return _read(html)[0]


def flatten(html: str) -> str:
    """Short HTML without styles that renders as this does, except that it keeps little of what is hidden."""
    page, runs = _read(html)
    pieces = [f"<{name}></{name}>" for name in dict.fromkeys(page.active)]
    anchors = 0
    for _, target, texts in runs:
        text = escape(re.sub(r"\s+", " ", "".join(texts)), quote=False)
        anchors += target is not None
        if target is not None and anchors <= LINK_COUNT:
            address = escape(target[:_FLAT_ADDRESS])
            text = f'<a href="{address}">{text}</a>' if text.strip() else f'<area href="{address}">{text}'
        pieces.append(text)
    size = " width=1 height=1" if page.has_pixel else ""
    pieces += [f'<img src="{escape(source[:_FLAT_ADDRESS])}"{size}>' for source in page.images]
    pieces.append(f"<div hidden>{escape(page.hidden[:_FLAT_HIDDEN], quote=False)}</div>")
    return "".join(pieces)


def _read(html: str) -> tuple[RenderedHtml, list[_Run]]:
    tree = parse(html)
    desktop, phone = cascades(tree, html.count("<"), len(html))
    anchor_of = _Anchors()
    runs = [_Run(0, None, [])]
    hidden = []
    images = []

    def show(node: LexborNode, text: str) -> None:
        anchor = anchor_of.around(node)
        if (anchor.mem_id if anchor else 0) != runs[-1].anchor:
            target = (anchor.attrs.get("href") or "").strip() if anchor else None
            runs.append(_Run(anchor.mem_id if anchor else 0, target, []))
        runs[-1].pieces.append(text)

    for node in tree.body.traverse(include_text=True) if tree.body else ():
        text = node.text_content
        if text is None:
            tag = node.tag
            if tag == "img":
                images.append(node.attributes)
            if (tag in ("img", "area") or (tag == "x-a" and not node.first_child)) and anchor_of.around(node):
                looks = (screen.look(node) for screen in (desktop, phone))
                # An empty anchor can be clicked where it lies over a picture.
                if any(look.shows_images and (tag != "x-a" or not look.background) for look in looks):
                    show(node, "")
        elif text.isspace() and text != " ":
            runs[-1].pieces.append(" ")  # most nodes only lay out the source, and need no look
        elif (parent := node.parent) and parent.tag not in _UNSHOWN:
            look = desktop.look(parent)
            if look.shows_text or phone.look(parent).shows_text:
                show(parent, text)
                continue
            hidden.append(text)
            if look.leaves_gap(text):
                runs[-1].pieces.append(" ")

    del images[LINK_COUNT:]
    anchors = [HtmlLink(run.target, _joined(run.pieces)[:200]) for run in runs if run.target is not None]
    page = RenderedHtml(
        text=_joined([piece for run in runs for piece in run.pieces]),
        hidden=" ".join(" ".join(hidden).split()),
        anchors=anchors[:LINK_COUNT],
        images=[image.get("src") or "" for image in images],
        has_pixel=any(image.get("width") in _TINY and image.get("height") in _TINY for image in images),
        active=[name.lower() for name in _ACTIVE.findall(html)],
    )
    return page, runs


def _joined(pieces: list[str]) -> str:
    return " ".join("".join(pieces).split())


class _Anchors:
    def __init__(self) -> None:
        self._known: dict[int, LexborNode | None] = {}

    def around(self, node: LexborNode | None) -> LexborNode | None:
        """The nearest anchor: the element itself, or one that holds it."""
        path = []
        while node and node.mem_id not in self._known:
            if node.tag in ("x-a", "area") and "href" in node.attrs:
                self._known[node.mem_id] = node
                break
            path.append(node.mem_id)
            node = node.parent
        anchor = self._known[node.mem_id] if node else None
        self._known.update(dict.fromkeys(path, anchor))
        return anchor
