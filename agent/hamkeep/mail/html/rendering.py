"""A page's text and links, in runs that each carry a guess at whether a reader sees them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import filterfalse
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from hamkeep.mail.html.parsing import ParsedHtml, parse
from hamkeep.mail.html.style_sheets import StyleSheet
from hamkeep.mail.html.styles import UNKNOWN
from hamkeep.mail.html.visibility import Look, Settings, Visibility
from hamkeep.mail.limits import HIDDEN_LENGTH, LINK_COUNT
from hamkeep.mail.scripts import squeeze

_ACTIVE = frozenset({"form", "input", "iframe", "script", "object", "embed", "base", "svg"})
_SOURCE = frozenset({"title", "style", "script"})  # a client shows their text only if a style says so
_TINY = ("0", "1")
_GENERATED_TEXT = re.compile(r"""content\s*+:\s*+(?:"([^"\n]++)|'([^'\n]++))""")
_ORNAMENT = re.compile(r"(?:\\[\da-fA-F]++|\W)*+")  # a bullet or an icon
_RUN_COST = 20  # characters, so that the room for hidden text also bounds the number of its runs
_SHOWN, _DOUBTFUL = Look(), Look(text=Visibility.DOUBTFUL, leaves_gap=True)


class Run(NamedTuple):
    """Text that looks alike, within one link or between links."""

    look: Look
    target: str | None
    text: str


class Page(NamedTuple):
    runs: list[Run]
    hidden_length: int  # characters other than spaces, before any were cut
    is_mostly_hidden: bool
    images: list[str]
    has_pixel: bool  # an image too small to see, which reports that the message was opened
    active: list[str]  # elements that belong in a web page rather than in mail


def render(html: str) -> Page:
    document = parse(html)
    runs = _runs(document)
    hidden = _length(run for run in runs if run.look.text == Visibility.HIDDEN)
    is_mostly_hidden = hidden > 0 and hidden > _length(
        run for run in runs if run.look.text != Visibility.HIDDEN
    )
    for visibility in (Visibility.DOUBTFUL, Visibility.HIDDEN):
        runs = _within_room(runs, visibility)
    images = [image.attributes for image in document.tree.tags("img")[:LINK_COUNT]]
    return Page(
        runs,
        hidden_length=hidden,
        is_mostly_hidden=is_mostly_hidden,
        images=[image.get("src") or "" for image in images],
        has_pixel=any(image.get("width") in _TINY and image.get("height") in _TINY for image in images),
        active=list(dict.fromkeys(filter(_ACTIVE.__contains__, map(str.lower, document.tag_names)))),
    )


def _runs(document: ParsedHtml) -> list[Run]:
    sheets, body = document.sheets, document.tree.body
    if tag := document.tree.css_first("x-body[link]"):
        sheets = [*sheets, f"a[href]{{color:{tag.attrs['link']}}}"]
    settings = Settings(StyleSheet(sheets))
    pieces: list[str] = []
    runs: list[tuple[Look, LexborNode | None, list[str]]] = [(_SHOWN, None, pieces)]
    after_space = True
    for node in body.traverse(include_text=True) if body else ():
        text = node.text_content
        if text is None:
            if node.tag not in ("img", "area", "x-a") or node.first_child:
                continue
            look, link, _ = settings.of(node)
            if not link:
                continue
            is_blank = node.tag == "x-a" and UNKNOWN not in look.papers  # with no picture to click on
            text, look = "", Look(text=Visibility.HIDDEN if is_blank else look.box)
        elif after_space and text.isspace():
            continue  # most nodes only lay out the source
        elif (parent := node.parent) and (parent.tag not in _SOURCE or settings.is_displayed(parent)):
            look, link, _ = settings.of(parent)
            after_space = not look.text and text[-1:].isspace()
        else:
            continue
        look = look if look.text else _SHOWN
        if link is not runs[-1][1] or look != runs[-1][0]:
            runs.append((look, link, pieces := []))
        pieces.append(text)
    found = [
        Run(look, (link.attrs["href"] or "").strip() if link else None, squeeze(text) if look.text else text)
        for look, link, pieces in runs
        for text in ["".join(pieces)]
    ]
    more = f"{_generated_text(sheets)} {document.rest}"
    return found if more.isspace() else [*found, Run(_DOUBTFUL, None, squeeze(f" {more} "))]


def _generated_text(sheets: list[str]) -> str:
    """Return the text that rules such as `p::before` add to the page."""
    strings = map("".join, _GENERATED_TEXT.findall("\n".join(sheets)))
    return " ".join(filterfalse(_ORNAMENT.fullmatch, strings))


def _length(runs: Iterable[Run]) -> int:
    return sum(map(len, "".join([run.text for run in runs]).split()))


def _within_room(runs: list[Run], visibility: Visibility) -> list[Run]:
    """Shorten the text of this visibility if it is too long, so that filler cannot crowd out a pitch.

    It goes to the end. Each look gets a fair share of the room, and keeps its start and its end.
    """
    own = [run for run in runs if run.look.text == visibility]
    if sum([len(run.text) + _RUN_COST for run in own]) <= HIDDEN_LENGTH:
        return runs
    by_look = defaultdict(list)
    for run in own:
        by_look[run.look].append(run.text)
    gap = Run(_SHOWN, None, " ")
    kept = [
        gap if run.look.text == visibility else run
        for run in runs
        if run.look.text != visibility or run.look.leaves_gap
    ]
    look, room = Look(text=visibility), HIDDEN_LENGTH
    texts = sorted([squeeze(" ".join(texts)) for texts in by_look.values()], key=len)
    for number, text in enumerate(texts):
        half = room // (len(texts) - number) // 2
        texts[number] = text if len(text) <= 2 * half else f"{text[:half]} {text[len(text) - half :]}"
        room -= min(len(text), 2 * half)
    targets = dict.fromkeys([run.target for run in own if run.target])
    return [*kept, Run(look, None, f" {' '.join(texts)} "), *(Run(look, target, "") for target in targets)]
