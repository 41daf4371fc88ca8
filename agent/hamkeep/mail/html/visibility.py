"""A generous guess at whether text is hidden. A wrong one does little harm: mail is judged both ways."""

from collections import defaultdict
from enum import IntEnum
from functools import cache, lru_cache
from typing import Any, NamedTuple

from selectolax.lexbor import LexborNode

from hamkeep.mail.html.style_sheets import StyleSheet
from hamkeep.mail.html.styles import (
    DISPLAYS,
    HIDES,
    INHERITED,
    UNKNOWN,
    UNREADABLE,
    USUAL_FONT,
    Style,
    read_style,
)

_SMALL_FONT = 6  # pixels
_LOST, _FAINT = 0.11, 0.19  # contrast: on white, #e5e5e5 is lost and #dddddd is faint
_MOST_VALUES = 6  # of one property of one element; with more, it is unknown
_BLACK, _WHITE, _BLUE = (0, 0, 0, 1), (1, 1, 1, 1), (0, 0, 1, 1)

_PAINTED = frozenset({"table", "tbody", "td", "tfoot", "th", "thead", "tr", "marquee", "x-body"})
_UNSHOWN = "title style script noembed iframe datalist dialog rp audio video canvas meter progress desc defs"
_TAG_STYLES = {
    **dict.fromkeys(_UNSHOWN.split(), "display:none"),
    **dict.fromkeys(("details", "object", "noscript", "option", "textarea", "svg", "math"), "opacity:.2"),
    **dict.fromkeys(("x-small", "sub", "sup"), "font-size:smaller"),
}


class Visibility(IntEnum):
    SHOWN = 0
    DOUBTFUL = 1
    HIDDEN = 2


class Look(NamedTuple):
    """How an element may look. Where styles disagree, it has all their values."""

    box: Visibility = Visibility.SHOWN  # nothing inside can undo this
    fonts: frozenset[Any] = frozenset({USUAL_FONT})
    inks: frozenset[Any] = frozenset({_BLACK})
    papers: frozenset[Any] = frozenset({_WHITE})
    text: Visibility = Visibility.SHOWN
    leaves_gap: bool = False  # its text parts the words on either side, even if it cannot be read


#: What an element passes on: its look, the link that it is in, and the names from `StyleSheet.match`.
Setting = tuple[Look, LexborNode | None, int]
_OUTERMOST: Setting = (Look(), None, 0)


class Settings:
    """The setting of each element of a page, worked out when first asked for."""

    def __init__(self, sheet: StyleSheet) -> None:
        self._sheet = sheet or None
        self._match = cache(sheet.match)  # a page repeats a few kinds of element many times
        self._known: dict[int, Setting] = {}

    def of(self, element: LexborNode | None) -> Setting:
        path, known = [], self._known
        setting = None
        while element is not None and not (setting := known.get(key := element.mem_id)):
            if not element.is_element_node:
                break
            path.append((key, element))
            element = element.parent
        look, link, names = setting = setting or _OUTERMOST
        sheet = self._sheet
        for key, node in reversed(path):
            tag, attributes = node.tag or "", node.attributes
            styles: tuple[Style, ...] = ()
            if sheet is not None:
                before = _tag_before(node) if sheet.looks_beside else ""
                among = sheet.attributes and sheet.attributes.intersection(attributes)
                styles, names = self._match(
                    names, tag, attributes.get("class"), attributes.get("id"), among, before
                )
            if is_link := tag in ("x-a", "area") and "href" in attributes:
                link = node
            if (attributes or tag in _TAG_STYLES) and (css := _own_css(tag, attributes)):
                styles = (*styles, read_style(css))
            if is_link or any(styles):
                look = _look(look, is_link, styles)
            setting = known[key] = (look, link, names)
        return setting

    def is_displayed(self, element: LexborNode) -> bool:
        """Return whether a style could switch the element on."""
        attributes, (_, _, names) = element.attributes, self.of(element.parent)
        styles, _ = self._match(
            names, element.tag, attributes.get("class"), attributes.get("id"), frozenset(), ""
        )
        return any(DISPLAYS in style for style in (*styles, read_style(attributes.get("style") or "")))


def _tag_before(element: LexborNode) -> str:
    before = element.prev
    while before and not before.is_element_node:
        before = before.prev
    return (before and before.tag) or ""


def _own_css(tag: str, attributes: dict[str, str | None]) -> str:
    """Return the element's style, after what its tag and other attributes stand for."""
    css = attributes.get("style") or ""
    if "hidden" in attributes or "popover" in attributes:
        return "display:none"
    if tag in _PAINTED:
        if colour := attributes.get("bgcolor"):
            css = f"background:{colour};{css}"
        if attributes.get("background"):
            css = f"background:url();{css}"
        if colour := attributes.get("text"):
            css = f"color:{colour};{css}"
    elif tag == "x-font":
        if colour := attributes.get("color"):
            css = f"color:{colour};{css}"
        if attributes.get("size"):
            css = f"font-size:medium;{css}"
    elif tag in _TAG_STYLES:
        css = f"{_TAG_STYLES[tag]};{css}"
    return css


@lru_cache(maxsize=4096)  # mail repeats a few kinds of element many times
def _look(parent: Look, is_link: bool, styles: tuple[Style, ...]) -> Look:
    said: dict[str, set[Any]] = defaultdict(set)
    for style in styles:
        for kind, value in style if len(style) < 50 else [("doubtful", True)]:
            said[kind].add(value)
    clipped = said["box"] if said["clips"] else ()
    if parent.box == Visibility.HIDDEN or said["hidden"] or HIDES in clipped:
        return Look(Visibility.HIDDEN, text=Visibility.HIDDEN)
    box = Visibility.DOUBTFUL if said["doubtful"] or clipped else parent.box
    sizes, possible = (
        {_font(size, outer) for size in said[kind] for outer in parent.fonts} for kind in ("font", "font?")
    )
    fonts = _values(sizes, possible, parent.fonts)
    inks = _values(said["ink"], said["ink?"], frozenset({_BLUE}) if is_link else parent.inks)
    papers = _values(said["paper"], said["paper?"], parent.papers)
    by_size = _agreed({_graded(size, UNREADABLE, _SMALL_FONT) for size in fonts})
    by_colour = _agreed({_graded(_contrast(ink, paper), _LOST, _FAINT) for ink in inks for paper in papers})
    return Look(box, fonts, inks, papers, max(box, by_size, by_colour), by_colour > max(box, by_size))


def _values(certain: set[Any], possible: set[Any], inherited: frozenset[Any]) -> frozenset[Any]:
    values = frozenset(certain | possible)
    if not certain or INHERITED in values:
        values = (values | inherited) - {INHERITED}
    return values if len(values) <= _MOST_VALUES else frozenset({UNKNOWN})


def _font(size: Any, inherited: Any) -> Any:
    if isinstance(size, str):
        return size
    pixels, multiple = size
    if not multiple:
        return pixels
    return UNKNOWN if inherited == UNKNOWN else multiple * inherited


def _contrast(ink: Any, paper: Any) -> Any:
    if UNKNOWN in (ink, paper):
        return UNKNOWN
    return ink[3] * max(abs(ink[channel] - paper[channel]) for channel in range(3))


def _graded(value: Any, hidden: float, doubtful: float) -> Visibility:
    if value == UNKNOWN:
        return Visibility.DOUBTFUL
    return Visibility((value <= hidden) + (value <= doubtful))


def _agreed(guesses: set[Visibility]) -> Visibility:
    return guesses.pop() if len(guesses) == 1 else Visibility.DOUBTFUL
