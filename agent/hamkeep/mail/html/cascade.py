"""Which styles hold for an element: the client's defaults, its attributes, the sheets and its own."""

import re
from collections import defaultdict
from functools import lru_cache

from selectolax.lexbor import LexborHTMLParser, LexborNode

from hamkeep.mail.html.css_declarations import UNKNOWN, Properties, Style, read_style
from hamkeep.mail.html.css_selectors import SelectorMatcher
from hamkeep.mail.html.css_values import Length
from hamkeep.mail.html.parsing import ParsedHtml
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
# The attributes that style an element, besides `hidden` and `style`.
_HINTS: dict[str | None, tuple[str, ...]] = {
    **dict.fromkeys((*_TABLE_PARTS, "marquee"), ("bgcolor", "background")),
    "x-body": ("bgcolor", "background", "text"),
    "x-font": ("color", "size"),
    "x-a": ("link",),
}
_FONT_PIXELS = (10, 10, 13, 16, 18, 24, 32, 48)
_FONT_STEP = re.compile(r"\s*([+-]?)(\d)")

_Hints = tuple[str | None, ...]  # the values of an element's `_HINTS`


class Cascade:
    """The computed styles of a document's elements in one viewport, worked out when first asked for."""

    def __init__(self, matched: dict[int, list[Style]], link_colour: str) -> None:
        self._matched = matched  # from the sheets, weakest first, by the element's `mem_id`
        self._link_colour = link_colour
        self._computed: dict[int, ComputedStyle] = {}

    def style_of(self, element: LexborNode | None) -> ComputedStyle:
        path = []
        style = None
        while element and not (style := self._computed.get(element.mem_id)) and element.is_element_node:
            path.append(element)
            element = element.parent
        style = style or PLAIN
        for node in reversed(path):
            style = self._computed[node.mem_id] = style if style.gone else self._child_style(node, style)
        return style

    def _child_style(self, node: LexborNode, parent: ComputedStyle) -> ComputedStyle:
        tag, attributes = node.tag, node.attributes
        if tag == "x-a" and "href" in attributes:
            attributes["link"] = self._link_colour
        hints = tuple(map(attributes.get, _HINTS[tag])) if tag in _HINTS else ()
        matched = self._matched.get(node.mem_id, ())
        return _element_style(parent, tag, "hidden" in attributes, hints, attributes.get("style"), *matched)


@lru_cache(maxsize=2048)  # mail repeats a few kinds of element many times
def _element_style(
    parent: ComputedStyle, tag: str, hidden: bool, hints: _Hints, inline: str | None, *matched: Style
) -> ComputedStyle:
    return _cascaded(parent, _base_style(tag, hidden, hints), *matched, read_style(inline or ""))


@lru_cache(maxsize=2048)  # and many kinds differ only in what cannot hide text
def _cascaded(parent: ComputedStyle, *styles: Style) -> ComputedStyle:
    """Compute an element's style from those that apply to it, the weakest first."""
    properties: Properties = {}
    for style in styles:
        properties |= style.normal
    for style in styles:
        properties |= style.important
    return compute_style(properties, parent)


@lru_cache(maxsize=512)
def _base_style(tag: str, hidden: bool, hints: _Hints) -> Style:
    """Return the client's defaults for an element, with what its attributes set."""
    properties = read_style(_DEFAULTS.get(tag, "")).normal | ({"display": "none"} if hidden else {})
    for attribute, value in zip(_HINTS.get(tag, ()), hints, strict=True):
        if value:
            properties |= _hinted(attribute, value)
    return Style(properties, {})


def _hinted(attribute: str, value: str) -> Properties:
    if attribute == "background":
        return {"background-image": True}
    if attribute == "size":
        step = _FONT_STEP.match(value)
        size = int(step[1] + step[2]) + (3 if step[1] else 0) if step else 3
        return {"font-size": Length(_FONT_PIXELS[min(max(size, 0), 7)])}
    name = "background-color" if attribute == "bgcolor" else "color"
    # Clients make a colour of any word.
    return {name: read_style(f"{name}:{value}").normal.get(name, UNKNOWN)}


def cascades(document: ParsedHtml) -> tuple[Cascade, Cascade]:
    """Return the cascade on a desktop, and that on a phone."""
    tree = document.tree
    matcher = SelectorMatcher(document)
    matches = {viewport: defaultdict[int, list[Style]](list) for viewport in (DESKTOP, PHONE)}
    for selector, style, viewports in sorted(_rules(tree), key=lambda rule: rule.selector.specificity):
        elements = matcher.select(selector)
        matcher.steps_left -= len(elements) * (3 + len(style) // 4)
        for viewport in viewports:
            matched = matches[viewport]
            for element in elements:
                matched[element].append(style)
    body = tree.css_first("x-body[link]")
    link_colour = (body and body.attrs.get("link")) or "blue"
    desktop = Cascade(matches[DESKTOP], link_colour)
    return desktop, desktop if matches[DESKTOP] == matches[PHONE] else Cascade(matches[PHONE], link_colour)


def _rules(tree: LexborHTMLParser) -> list[StyleRule]:
    rules: list[StyleRule] = []
    room = SHEET_LENGTH
    for node in tree.tags("style"):
        if room > 0 and (sheet := node.text().strip()[:room]):
            media = (node.attrs.get("media") or "")[:200]
            rules += read_sheet(sheet, media)
            room -= len(sheet) + len(media)
    return rules
