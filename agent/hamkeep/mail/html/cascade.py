"""Which styles hold for an element: the client's defaults, its attributes, the sheets and its own."""

import re
from collections import defaultdict
from functools import lru_cache

from selectolax.lexbor import LexborHTMLParser, LexborNode

from hamkeep.mail.html.css_declarations import UNKNOWN, Properties, Style, read_style
from hamkeep.mail.html.css_selectors import Matcher
from hamkeep.mail.html.css_values import Length
from hamkeep.mail.html.style_sheets import DESKTOP, PHONE, StyleRule, read_sheet
from hamkeep.mail.html.visibility import PLAIN, ComputedStyle, compute_style
from hamkeep.mail.limits import SHEET_LENGTH

_BLOCKS = (
    "address article aside blockquote body center dd details div dl dt fieldset figcaption figure footer form"
    " header html legend li main nav ol p pre section summary ul x-body x-html"
)
_TABLE_PARTS = ("table", "tbody", "td", "tfoot", "th", "thead", "tr")
_DEFAULTS = {
    **dict.fromkeys(_BLOCKS.split(), "display:block"),
    **dict.fromkeys(_TABLE_PARTS, "display:table"),
    **{f"h{n}": f"display:block;font-size:{ems}em" for n, ems in enumerate((2, 1.5, 1.2, 1, 0.8, 0.7), 1)},
    **dict.fromkeys(("x-small", "sub", "sup"), "font-size:smaller"),
    **dict.fromkeys(("button", "textarea", "x-select"), "font-size:small;color:initial"),
    "x-big": "font-size:larger",
    "mark": "color:black;background:yellow",
    "datalist": "display:none",
    "dialog": "display:none",
}
# The attributes that style an element.
_HINTS: dict[str | None, tuple[str, ...]] = {
    **dict.fromkeys((*_TABLE_PARTS, "marquee"), ("hidden", "bgcolor", "background")),
    "x-body": ("hidden", "bgcolor", "background", "text"),
    "x-font": ("hidden", "color", "size"),
    "x-a": ("hidden", "link"),
}
_FONT_PIXELS = (10, 10, 13, 16, 18, 24, 32, 48)
_FONT_STEP = re.compile(r"\s*([+-]?)(\d)")


class Cascade:
    """The looks of a page's elements on one screen, worked out only for those that are asked about."""

    def __init__(self, styles: dict[int, list[Style]], link_colour: str) -> None:
        self._styles = styles  # from the sheets, weakest first, by the element's `mem_id`
        self._link_colour = link_colour
        self._looks: dict[int, ComputedStyle] = {}

    def look(self, element: LexborNode | None) -> ComputedStyle:
        path = []
        look = None
        while element and not (look := self._looks.get(element.mem_id)) and element.is_element_node:
            path.append(element)
            element = element.parent
        look = look or PLAIN
        for node in reversed(path):
            look = self._looks[node.mem_id] = look if look.gone else self._child_look(node, look)
        return look

    def _child_look(self, node: LexborNode, parent: ComputedStyle) -> ComputedStyle:
        tag, attributes = node.tag, node.attributes
        styles = self._styles.get(node.mem_id, ())
        if not attributes:
            return _look(parent, tag, (), "", *styles)
        if tag == "x-a" and "href" in attributes:
            attributes["link"] = self._link_colour
        hints = [
            (name, attributes[name] or "") for name in _HINTS.get(tag, ("hidden",)) if name in attributes
        ]
        return _look(parent, tag, tuple(hints), attributes.get("style") or "", *styles)


@lru_cache(maxsize=2048)  # mail repeats a few kinds of element many times
def _look(
    parent: ComputedStyle, tag: str, hints: tuple[tuple[str, str], ...], inline: str, *matched: Style
) -> ComputedStyle:
    properties = dict(read_style(_DEFAULTS.get(tag, "")).normal)
    for name, value in hints:
        properties |= _hinted(name, value)
    styles = [*matched, read_style(inline)]
    for style in styles:
        properties |= style.normal
    for style in styles:
        properties |= style.important
    return compute_style(properties, parent)


def _hinted(attribute: str, value: str) -> Properties:
    if attribute == "hidden":
        return {"display": "none"}
    if not value:
        return {}
    if attribute == "background":
        return {"background-image": True}
    if attribute == "size":
        step = _FONT_STEP.match(value)
        size = int(step[1] + step[2]) + (3 if step[1] else 0) if step else 3
        return {"font-size": Length(_FONT_PIXELS[min(max(size, 0), 7)])}
    name = "background-color" if attribute == "bgcolor" else "color"
    return {
        name: read_style(f"{name}:{value}").normal.get(name, UNKNOWN)
    }  # clients make a colour of any word


def cascades(tree: LexborHTMLParser, tags: int, characters: int) -> tuple[Cascade, Cascade]:
    """On a desktop and on a phone."""
    rules = sorted(_rules(tree), key=lambda rule: rule.selector.specificity)
    matcher = Matcher(tree, tags, characters)
    matches = {screen: defaultdict[int, list[Style]](list) for screen in (DESKTOP, PHONE)}
    for rule in rules:
        elements = matcher.select(rule.selector)
        matcher.steps_left -= len(elements) * (3 + len(rule.style) // 4)
        for screen in rule.screens:
            for element in elements:
                matches[screen][element].append(rule.style)
    body = tree.css_first("x-body[link]")
    link_colour = (body and body.attrs.get("link")) or "blue"
    desktop = Cascade(matches[DESKTOP], link_colour)
    return desktop, desktop if matches[DESKTOP] == matches[PHONE] else Cascade(matches[PHONE], link_colour)


def _rules(tree: LexborHTMLParser) -> list[StyleRule]:
    rules = []
    room = SHEET_LENGTH
    for node in tree.tags("style"):
        if room > 0 and (sheet := node.text().strip()[:room]):
            media = (node.attrs.get("media") or "")[:200]
            rules += read_sheet(sheet, media)
            room -= len(sheet) + len(media)
    return rules
