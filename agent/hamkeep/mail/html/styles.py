"""What in a list of CSS declarations could hide text. None overrides another: a style is all that it says."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import filterfalse
from typing import Any

#: Pairs of a kind and a value. The kinds are `hidden`, `doubtful`, `displayed`, `clips`, `box`, `font`, `ink`
#: and `paper`. The last three have a `?` after them in a rule that may not apply.
Style = frozenset[tuple[str, Any]]
Colour = tuple[float, ...]  # red, green, blue and alpha, each from 0 to 1

INHERITED, UNKNOWN = "inherited", "unknown"  # in place of a font size or a colour
HIDES, MAY_HIDE, DISPLAYS = ("hidden", True), ("doubtful", True), ("displayed", True)
USUAL_FONT, UNREADABLE = 16, 4  # pixels

_LONGEST_CACHED = 600  # characters
_FAR = 500  # pixels
# A pattern that starts with one of a few characters is found several times faster.
_NOISE = re.compile(
    r"""["'(/](?<!\\.)(?:(?<=")[^"\n]*+"?|(?<=')[^'\n]*+'?|(?<=url\()[^)"']*+|(?<=/)\*.*?(?:\*/|\Z))""",
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:([\da-f]{1,5}+)\s?|(.))")
_LENGTH = re.compile(r"([+-]?(?:\d*\.)?\d+(?:e[+-]?\d)?)([a-z%]*)")
_WORD = re.compile(r"(?:rgb|hsl|hwb)a?\([^()]*\)|#?\w+")
_MISTYPED = re.compile(r"#(?:\w{5}|\w{7})")
_PIXELS = {"": 1, "px": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 38, "mm": 3.8, "rem": 16, "vw": 8, "vh": 8}
_EMS = {"em": 1, "%": 0.01, "ex": 0.5, "ch": 0.5}
_SIZE_NAME = re.compile(r"(?:x+-)?(?:small|large)|medium|initial")
_NO_EFFECT = re.compile(r"none|normal|auto|initial|inherit|unset|static|relative|visible|0|1|100%|scale\(1\)")
# Most declarations are like these. Ruling them out at a glance only saves time.
_HARMLESS = re.compile(
    r"\s*+(?:border|font-family|font-weight|line-height|text-(?:align|decoration)|vertical-align"
    r"|(?:margin|padding)[a-z-]*+:(?:\s*+(?:\d\d?px|0|auto)\b)++\s*+\Z|\Z)"
)
_OFF = re.compile(r"display:none|(?:content-)?visibility:(?:hidden|collapse)")
# Each of these has a dozen ways to hide text, so any use of it casts doubt.
_EFFECT = re.compile(
    r"position|transform|translate|scale|rotate|zoom|clip.*|mask.*|filter|animation(?:-name)?|mix-blend-mode"
    r"|text-fill-color|text-security|line-clamp|text-overflow|offset.*|contain|all|mso-hide|font-size-adjust"
)
_OFFSET = re.compile(r"(?:margin|padding|inset).*|left|right|top|bottom|text-indent|(?:letter|word)-spacing")


def plain_css(css: str) -> str:
    """Return it in lower case, without comments and the content of strings and addresses."""
    return _NOISE.sub("", css.lower())


def unescaped(css: str) -> str:
    return _ESCAPE.sub(lambda found: found[2] or chr(int(found[1], 16)), css) if "\\" in css else css


def read_style(css: str) -> Style:
    """Read the content of a `style` attribute, or of a rule's braces."""
    if len(css) <= _LONGEST_CACHED:
        return _short_style(css)
    return frozenset().union(
        *[_declaration(" ".join(one.split())[:_LONGEST_CACHED]) for one in plain_css(css).split(";")]
    )


@lru_cache(maxsize=4096)
def _short_style(css: str) -> Style:
    return frozenset().union(*map(_declaration, filterfalse(_HARMLESS.match, plain_css(css).split(";"))))


@lru_cache(maxsize=8192)
def _declaration(text: str) -> Style:
    name, _, value = unescaped(text).partition(":")
    name, value = name.strip().removeprefix("-webkit-"), value.partition("!")[0].strip()
    return frozenset(_facts(name, value)) if value else frozenset()


def _facts(name: str, value: str) -> Iterator[tuple[str, Any]]:
    if name == "color" and _MISTYPED.fullmatch(value):  # ignored in a style, and mended in an attribute
        yield "ink?", _colour(value[1:7].ljust(6, "0"))
    elif name == "color":
        yield "ink", _colour(value)
    elif name in ("background", "background-color", "background-image"):
        colours = {_colour(word) for word in _WORD.findall(value)} - {UNKNOWN, INHERITED}
        if "url" in value or "current" in value or ("(" in value and not colours):
            colours.add(UNKNOWN)
        for colour in colours:
            if isinstance(colour, str) or colour[3]:
                yield "paper", colour
            if isinstance(colour, tuple) and 0 < colour[3] < 1:
                yield "paper", INHERITED
    elif name == "font-size":
        yield "font", _font_size(value)
    elif name == "font":  # a number without a unit is a weight
        words = [word for word in value.partition("/")[0].split() if word == "0" or not word.isdigit()]
        yield "font", next((size for size in map(_font_size, words) if size != UNKNOWN), UNKNOWN)
    elif _OFF.fullmatch(f"{name}:{value}"):
        yield HIDES
    elif name in ("display", "visibility", "content-visibility"):
        if "(" in value or "table-column" in value:
            yield MAY_HIDE
        elif name == "display":
            yield DISPLAYS
    elif name == "opacity":
        if (opacity := _pixels(value, whole=1)) is None or opacity < 0.5:
            yield HIDES if opacity is not None and opacity <= 0.1 else MAY_HIDE
    elif name.startswith("overflow") and name != "overflow-wrap":
        if value != "visible":
            yield "clips", True
    elif name.removeprefix("max-") in ("height", "width", "block-size", "inline-size"):
        if (size := _pixels(value, whole=_FAR)) is not None and size <= UNREADABLE:
            yield "box", HIDES
        elif "(" in value or (size is not None and size < (_FAR if "height" in name else 100)):
            yield "box", MAY_HIDE
    elif _OFFSET.fullmatch(name):
        lengths = [_pixels(word, whole=2 * _FAR) or 0 for word in value.split()]
        if min(lengths) <= -_FAR:
            yield HIDES
        elif "(" in value or max(lengths) > _FAR or min(lengths) < (-2 if "spacing" in name else -50):
            yield MAY_HIDE
    elif _EFFECT.fullmatch(name) and (not _NO_EFFECT.fullmatch(value) or (name, value) == ("scale", "0")):
        yield MAY_HIDE


def _pixels(value: str, whole: float) -> float | None:
    """Return None for what is no plain length. A percentage is taken of `whole`."""
    if not (found := _LENGTH.fullmatch(value[:30])):
        return None
    number, unit = found.groups()
    return float(number) * (whole / 100 if unit == "%" else _PIXELS.get(unit, USUAL_FONT))


def _font_size(value: str) -> tuple[float, float] | str:
    """Return pixels, and a multiple of the inherited size."""
    if found := _LENGTH.fullmatch(value[:30]):
        number, unit = float(found[1]), found[2]
        if number >= 0 and (unit in _PIXELS or unit in _EMS):
            return number * _PIXELS.get(unit, 0), number * _EMS.get(unit, 0)
    if _SIZE_NAME.fullmatch(value):
        return USUAL_FONT, 0
    return {"smaller": (0, 0.83), "larger": (0, 1.2), "inherit": (0, 1), "unset": (0, 1)}.get(value, UNKNOWN)


def _colour(value: str) -> Colour | str:
    if re.fullmatch(r"#?[\da-f]{6}", value):  # clients forgive a missing `#`
        return (*(part / 255 for part in bytes.fromhex(value[-6:])), 1)
    if value in ("inherit", "unset", "currentcolor"):
        return INHERITED
    from tinycss2.color4 import Color, parse_color  # slow to load, and many pages need none of it

    try:
        found = parse_color("black" if value in ("initial", "windowtext") else value[:60])
        if isinstance(found, Color) and found.space in ("srgb", "hsl", "hwb"):
            return tuple(min(max(part or 0, 0), 1) for part in (*found.to("srgb").coordinates, found.alpha))
    except (ValueError, ArithmeticError):
        pass
    return UNKNOWN
