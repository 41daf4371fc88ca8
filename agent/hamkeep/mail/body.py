"""The body of a message as a reader sees it, put together from the parts of its extract."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from hamkeep.mail.limits import LINK_COUNT, TEXT_LENGTH
from hamkeep.mail.links import LINK_IN_TEXT, Link, split_link
from hamkeep.mail.mime import Part
from hamkeep.mail.scripts import fold

if TYPE_CHECKING:
    from hamkeep.mail.html.rendering import RenderedHtml

_OPENING = 1_000  # characters
_LOOKS_LIKE_HTML = re.compile(r"<(?:html|body|!doctype html)", re.IGNORECASE)


class Body(NamedTuple):
    text: str
    links: dict[str, Link]  # by their targets, in order
    disguises: tuple[str, ...]
    page: "RenderedHtml | None"  # all the HTML that is shown


def read_body(parts: Sequence[Part]) -> Body:
    """Read the parts that a client shows, or their alternatives if those show no text."""
    text, page = _read(part for part in parts if not part.fallback)
    if not text:
        text, _ = _read(part for part in parts if part.fallback)
    links = [anchor.target for anchor in page.anchors] if page else []

    def shorten(link: re.Match[str]) -> str:
        links.append(link[0].rstrip(".,;"))
        return link[1]

    text, disguises = fold(text)
    if sum(text.count(blank, 0, _OPENING) for blank in " \t\n") > _OPENING // 2:
        # Otherwise a classifier that reads only the opening would see nothing.
        text, disguises = " ".join(text.split()), (*disguises, "padding")
    text = LINK_IN_TEXT.sub(shorten, text)[:TEXT_LENGTH]
    targets = list(dict.fromkeys(filter(None, links)))[:LINK_COUNT]
    return Body(text, {target: split_link(target) for target in targets}, disguises, page)


def _read(parts: Iterable[Part]) -> tuple[str, "RenderedHtml | None"]:
    """Return the text, and all HTML rendered as one page, so that its limits hold for the whole message."""
    texts: list[str] = []
    sources: list[str] = []
    place = 0
    for part in parts:
        if part.content_type == "text/html" or _LOOKS_LIKE_HTML.match(part.text):
            place = place if sources else len(texts)
            sources.append(part.text)
        elif part.text:
            texts.append(part.text)
    if not any(sources):
        return "\n".join(texts), None
    from hamkeep.mail.html.rendering import render  # plain text needs no parser of HTML or of style sheets

    page = render("\n".join(sources))
    if page.text:
        texts.insert(place, page.text)
    return "\n".join(texts), page
