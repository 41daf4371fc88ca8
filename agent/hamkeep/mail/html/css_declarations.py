"""The CSS declarations that bear on whether text can be seen, reduced to a few plain properties."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple

import tinycss2

from hamkeep.mail.html.css_values import (
    USUAL_FONT,
    Colour,
    Length,
    Token,
    colour,
    function,
    keyword,
    length,
    number,
    significant,
)

Properties = dict[str, Any]  # None undoes what a weaker declaration set

CLEAR = Colour(0, 0, 0, 0)
UNKNOWN = "unknown"  # in place of a colour

_LONGEST = 300  # characters of one value; only an image's address is longer
# tinycss2 takes 100 µs for a style, so it gets only the values that matter, and each of them once.
_DECLARATION = re.compile(
    r"(?:\s*+((?:[\w-]++|\\[\da-f]{1,6}+\s?|\\.)++)\s*+:\s*+|)"  # the name, if there is one
    r"""((?:[^;"'(\\]++|"[^"]*+"?|'[^']*+'?|\([^)]*+\)?|\\.?)++)""",
    re.ASCII,
)
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_BARE_HEX = re.compile(r"[\da-f]{6}\b")  # clients take it for a colour, as if it had its `#`

_DISPLAYS = re.compile(r"none|contents|(?:-\w+-)?(?:inline|block|flex|grid|table|flow|list-item|box)[\w-]*")
_SIZE_NAMES = ("xx-small", "x-small", "small", "medium", "large", "x-large", "xx-large", "xxx-large")
_FONT_SIZES = dict(zip(_SIZE_NAMES, map(Length, (9, 10, 13, 16, 18, 24, 32, 48)), strict=True))
_FONT_SIZES |= {"smaller": Length(ems=0.83), "larger": Length(ems=1.2)}
_SIDES = ("top", "right", "bottom", "left")


@dataclass(eq=False, slots=True)  # hashed by identity, which is quick
class Style:
    """What a `style` attribute or a rule sets. Styles are cached and shared, so never change one."""

    normal: Properties
    important: Properties

    def __len__(self) -> int:
        return len(self.normal) + len(self.important)


@lru_cache(maxsize=2048)
def read_style(text: str) -> Style:
    """Read the content of a `style` attribute, or of a rule's braces."""
    declarations = _DECLARATION.findall(_COMMENT.sub(" ", text.lower()))
    return _style_of(*[(name, value) for name, value in declarations if name in READERS or "\\" in name])


@lru_cache(maxsize=2048)  # styles that differ only in what cannot hide text become one object
def _style_of(*declarations: tuple[str, str]) -> Style:
    style = Style({}, {})
    for name, value in declarations:
        important, properties = _read_declaration(name, value[:_LONGEST])
        (style.important if important else style.normal).update(properties)
    return style


@lru_cache(maxsize=8192)
def _read_declaration(name: str, value: str) -> tuple[bool, Properties]:
    """Return whether it is `!important`, and what it sets. Nonsense sets nothing, as in a client."""
    if name in ("color", "background", "background-color") and _BARE_HEX.match(value):
        value = f"#{value}"
    try:
        if "\\" in name:
            name = keyword(tinycss2.parse_one_component_value(name))
        tokens = significant(tinycss2.parse_component_value_list(value))
        important = len(tokens) > 1 and tokens[-2] == "!" and keyword(tokens[-1]) == "important"
        return important, _properties(name, tokens[:-2] if important else tokens)
    except (ValueError, LookupError, ArithmeticError, RecursionError):
        return False, {}


def _properties(name: str, tokens: list[Token]) -> Properties:
    read, default = READERS[name]
    if keyword(tokens[0]) in ("inherit", "unset"):
        return dict.fromkeys(default)
    if keyword(tokens[0]) in ("initial", "revert"):
        return default
    try:
        return read(tokens)
    except ValueError:
        if any(token.type == "function" for token in tokens):
            return default  # a variable or a sum, which is not worked out and so hides nothing
        raise


def _choice(name: str, choices: dict[str, Any], tokens: list[Token]) -> Properties:
    (token,) = tokens
    if keyword(token) not in choices:
        raise ValueError("not a choice")
    return {name: choices[keyword(token)]}


def _display(tokens: list[Token]) -> Properties:
    if not all(_DISPLAYS.fullmatch(keyword(token)) for token in tokens):
        raise ValueError("not a display")
    return {"display": keyword(tokens[0])}


def _length_or_auto(token: Token) -> Length | None:
    return None if keyword(token) in ("auto", "none", "fit-content", "max-content") else length(token)


def _font_size(token: Token) -> Length:
    size = _FONT_SIZES.get(keyword(token)) or length(token)
    if min(size) < 0:
        raise ValueError("a negative size")
    return size


def _font(tokens: list[Token]) -> Properties:
    for token in tokens[:-1]:  # a family comes last
        if not (token.type == "number" and token.value):  # a weight
            with suppress(ValueError):
                return {"font-size": _font_size(token)}
    raise ValueError("no size")


def _paint(token: Token) -> Colour | str | None:
    return None if keyword(token) == "currentcolor" else colour(token) or UNKNOWN


def _background_colour(token: Token) -> Colour | str:
    return _paint(token) or "currentcolor"


def _is_image(token: Token) -> bool:
    name, arguments = function(token)
    if token.type == "url":
        return bool(token.value)
    if name == "url":
        return any(getattr(argument, "value", "") for argument in arguments)
    return name.endswith(("gradient", "image-set"))


def _background(tokens: list[Token]) -> Properties:
    properties: Properties = {"background-color": CLEAR, "background-image": any(map(_is_image, tokens))}
    for token in tokens:
        if function(token)[0] != "url":
            with suppress(ValueError):
                properties["background-color"] = _background_colour(token)
    return properties


def _overflow(axes: str, tokens: list[Token]) -> Properties:
    # Clipping one axis makes the other scroll, which in a box of no size comes to the same.
    clips = any(keyword(token) in ("hidden", "clip", "auto", "scroll") for token in tokens)
    return {f"overflow-{axis}": clips for axis in axes}


def _four_sides(prefix: str, tokens: list[Token]) -> Properties:
    lengths = [_length_or_auto(token) for token in tokens]
    top, right = (lengths * 2)[:2]
    sides = [*lengths, *[top, right, top, right][len(lengths) :]]
    return {prefix + side: value for side, value in zip(_SIDES, sides, strict=True)}


def _clips_all(token: Token) -> bool:
    name, arguments = function(token)
    sizes = [length(argument) for argument in arguments if argument.type != "ident"]
    pixels = [size.resolve(USUAL_FONT, 100) for size in sizes]
    if name == "rect" and len(pixels) == 4:
        top, right, bottom, left = pixels
        return min(bottom - top, right - left) <= 1
    if name == "inset":
        top, right, bottom, left = (size.share for size in _four_sides("", arguments).values() if size)
        return bool(max(top + bottom, left + right) >= 0.99)
    if name == "polygon":
        return len(set(pixels[::2])) == 1 or len(set(pixels[1::2])) == 1
    return name in ("circle", "ellipse") and bool(pixels) and pixels[0] <= 1


def _transform(tokens: list[Token]) -> Properties:
    scale = 1.0
    shift: Properties = {"shift-x": None, "shift-y": None}
    for name, arguments in map(function, tokens):
        if name.startswith("scale"):
            scale *= _least(arguments[:2])
        elif name == "matrix":
            scale *= max(abs(number(argument)) for argument in arguments[:4])
        elif name.startswith("translate"):
            axes = ["shift-y"] if name == "translatey" else ["shift-x", "shift-y"]
            shift.update(zip(axes, map(length, arguments), strict=False))
    return {"transform": scale, **shift}


def _least(tokens: list[Token]) -> float:
    return min(abs(number(token)) for token in tokens)


def _filter(tokens: list[Token]) -> Properties:
    opacities = [number(arguments[0]) for name, arguments in map(function, tokens) if name == "opacity"]
    return {"filter": min(opacities, default=1)}


class _Reader(NamedTuple):
    read: Callable[[list[Token]], Properties]
    default: Properties  # what it sets when the value is `initial`, or cannot be worked out


def _one(name: str, read: Callable[[Token], Any], default: Any = None) -> _Reader:
    return _Reader(lambda tokens: {name: read(tokens[0])}, {name: default})


def _one_of(name: str, default: Any, **choices: Any) -> _Reader:
    return _Reader(partial(_choice, name, choices), {name: default})


_LENGTHS = (
    *_SIDES,
    *(f"margin-{side}" for side in _SIDES),
    *(bound + extent for bound in ("", "min-", "max-") for extent in ("width", "height")),
    "padding-bottom",
)
READERS: dict[str, _Reader] = {
    **{name: _one(name, _length_or_auto) for name in _LENGTHS},
    "margin": _Reader(partial(_four_sides, "margin-"), {f"margin-{side}": None for side in _SIDES}),
    "inset": _Reader(partial(_four_sides, ""), dict.fromkeys(_SIDES)),
    "text-indent": _one("text-indent", length, Length()),
    "display": _Reader(_display, {"display": "inline"}),
    "visibility": _one_of("visible", True, visible=True, hidden=False, collapse=False),
    "content-visibility": _one_of("skipped", False, visible=False, auto=False, hidden=True),
    "float": _one_of("floats", False, none=False, left=True, right=True),
    "position": _one_of(
        "position", None, static=None, sticky=None, relative="in", absolute="out", fixed="out"
    ),
    "overflow": _Reader(partial(_overflow, "xy"), {"overflow-x": False, "overflow-y": False}),
    "overflow-x": _Reader(partial(_overflow, "x"), {"overflow-x": False}),
    "overflow-y": _Reader(partial(_overflow, "y"), {"overflow-y": False}),
    "clip": _one("clip", _clips_all),
    "clip-path": _one("clip-path", _clips_all),
    "font": _Reader(_font, {"font-size": Length(USUAL_FONT)}),
    "font-size": _one("font-size", _font_size, Length(USUAL_FONT)),
    "transform": _Reader(_transform, dict.fromkeys(("transform", "shift-x", "shift-y"))),
    "scale": _Reader(lambda tokens: {"scale": _least(tokens[:2])}, {"scale": None}),
    "zoom": _one("zoom", lambda token: abs(number(token)) or 1),
    "opacity": _one("opacity", lambda token: min(max(number(token), 0), 1)),
    "filter": _Reader(_filter, {"filter": None}),
    "color": _one("color", _paint, UNKNOWN),
    "-webkit-text-fill-color": _one("fill", _paint),
    "text-shadow": _one("shadow", lambda token: keyword(token) != "none", False),
    "background": _Reader(_background, {"background-color": CLEAR, "background-image": False}),
    "background-color": _one("background-color", _background_colour, CLEAR),
    "background-image": _one("background-image", _is_image, False),
    "background-clip": _one("lettering", lambda token: keyword(token) == "text"),
    "-webkit-background-clip": _one("lettering", lambda token: keyword(token) == "text"),
}
