"""A generous guess at whether text is hidden. A wrong one does little harm: mail is judged both ways."""

from collections import defaultdict
from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple

from selectolax.lexbor import LexborNode

from hamkeep.mail.html.style_sheets import StyleSheet
from hamkeep.mail.html.styles import HIDES, INHERITED, UNKNOWN, UNREADABLE, USUAL_FONT, Style, read_style

_SMALL_FONT = 6  # pixels
_LOST, _FAINT = 0.11, 0.19  # contrast: on white, #e5e5e5 is lost and #dddddd is faint
_MOST_VALUES = 6  # of one property of one element; with more, it is unknown
_BLACK, _WHITE, _BLUE = (0, 0, 0, 1), (1, 1, 1, 1), (0, 0, 1, 1)

_PAINTED = frozenset({"table", "tbody", "td", "tfoot", "th", "thead", "tr", "marquee", "x-body"})
_UNSHOWN = "title noembed iframe datalist dialog rp audio video canvas meter progress desc defs metadata"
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


class Setting(NamedTuple):
    """What an element passes on to those inside it."""

    look: Look = Look()
    link: LexborNode | None = None
    names: int = 0  # as `StyleSheet.match` gives them


class Settings:
    """The setting of each element of a page, worked out when first asked for."""

    def __init__(self, sheet: StyleSheet) -> None:
        self._sheet = sheet or None
        self._known: dict[int, Setting] = {}

    def of(self, element: LexborNode | None) -> Setting:
        path = []
        setting = None
        while element and not (setting := self._known.get(element.mem_id)) and element.is_element_node:
            path.append(element)
            element = element.parent
        setting = setting or Setting()
        for node in reversed(path):
            setting = self._known[node.mem_id] = self._inside(node, setting)
        return setting

    def _inside(self, node: LexborNode, parent: Setting) -> Setting:
        look, link, names = parent
        tag, attributes = node.tag or "", node.attributes
        if is_link := tag in ("x-a", "area") and "href" in attributes:
            link = node
        styles: list[Style] = []
        if self._sheet:
            before = _tag_before(node) if self._sheet.looks_beside else ""
            styles, names = self._sheet.match([f"+{before}", *_names(tag, attributes)], names)
        if css := _own_css(tag, attributes):
            styles.append(read_style(css))
        elif not styles and not is_link:
            return parent if names == parent.names else Setting(look, link, names)
        return Setting(_look(look, is_link, *styles), link, names)


def _names(tag: str, attributes: dict[str, str | None]) -> list[str]:
    names = [tag.removeprefix("x-"), tag, *[f"[{name}" for name in attributes]]
    if classes := attributes.get("class"):
        names += [f".{name}" for name in classes.lower().split()]
    if identifier := attributes.get("id"):
        names.append(f"#{identifier.lower()}")
    return names


def _tag_before(element: LexborNode) -> str:
    before = element.prev
    while before and not before.is_element_node:
        before = before.prev
    return (before.tag or "").removeprefix("x-") if before else ""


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
def _look(parent: Look, is_link: bool, *styles: Style) -> Look:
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
