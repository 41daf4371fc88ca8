"""The body of a message in each way that it can be read, put together from the parts of its extract."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from hamkeep.mail.limits import LINK_COUNT, TEXT_LENGTH
from hamkeep.mail.links import LINK_IN_TEXT, Link, split_link
from hamkeep.mail.mime import Part
from hamkeep.mail.scripts import fold

if TYPE_CHECKING:
    from hamkeep.mail.html.readings import Reading

_OPENING = 1_000  # characters


class Body(NamedTuple):
    text: str
    links: dict[str, Link]  # by their targets, in order
    disguises: tuple[str, ...]
    page: "Reading | None"  # of all the HTML that is shown


def read_bodies(parts: Sequence[Part]) -> list[Body]:
    """Return each reading, the likeliest first. Where one has no text, the alternative parts stand in."""
    readings = _read(part for part in parts if not part.fallback and not part.is_pdf)
    if not all(text for text, _ in readings):
        fallback, _ = _read(part for part in parts if part.fallback)[0]
        readings = [(text or fallback, html) for text, html in readings]
    if pdf := next((part.text for part in parts if part.is_pdf and part.text), None):
        # Also without it, or a harmless PDF would be filler for a short pitch.
        readings = [*((f"{text}\n{pdf}".lstrip(), html) for text, html in readings), *readings]
    return [_body(text, html) for text, html in readings]


def _body(text: str, html: "Reading | None") -> Body:
    links = [anchor.target for anchor in html.anchors] if html else []

    def shorten(link: re.Match[str]) -> str:
        links.append(link[0].rstrip(".,;"))
        return link[1]

    text, disguises = fold(text)
    if sum(text.count(blank, 0, _OPENING) for blank in " \t\n") > _OPENING // 2:
        # Otherwise a classifier that reads only the opening would see nothing.
        text, disguises = " ".join(text.split()), (*disguises, "padding")
    text = LINK_IN_TEXT.sub(shorten, text)[:TEXT_LENGTH]
    targets = list(dict.fromkeys(filter(None, links)))[:LINK_COUNT]
    return Body(text, {target: split_link(target) for target in targets}, disguises, html)


def _read(parts: Iterable[Part]) -> list[tuple[str, "Reading | None"]]:
    """Return each reading's text. All HTML is one page, so that its limits hold for the whole message."""
    before: list[str] = []
    after: list[str] = []
    sources: list[str] = []
    for part in parts:
        if part.text:
            (sources if part.is_html else after if sources else before).append(part.text)
    if not sources:
        return [("\n".join(before), None)]
    from hamkeep.mail.html.readings import read_html  # plain text needs no parser of HTML

    pages = read_html("\n".join(sources))
    return [("\n".join(filter(None, [*before, page.text, *after])), page) for page in pages]
