"""Lengths and colours, from CSS tokens."""

from typing import Any, NamedTuple

from tinycss2.color4 import Color, parse_color

Token = Any  # tinycss2 has no type annotations

USUAL_FONT = 16.0  # pixels

_PIXELS = {"px": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 37.8, "mm": 3.78, "q": 0.945, "rem": USUAL_FONT}
_PIXELS |= dict.fromkeys(("vw", "vh", "vmin", "vmax"), 8)
_EMS = {"em": 1, "ex": 0.5, "ch": 0.5, "lh": 1.2}


class Length(NamedTuple):
    pixels: float = 0
    ems: float = 0
    share: float = 0

    def resolve(self, font: float, whole: float) -> float:
        return self.pixels + self.ems * font + self.share * whole


class Colour(NamedTuple):
    """A colour in sRGB. Each part runs from 0 to 1."""

    red: float
    green: float
    blue: float
    alpha: float = 1

    def over(self, under: "Colour") -> "Colour":
        """Return the colour that results from painting this one over another."""
        red, green, blue, alpha = self
        return Colour(
            under.red + (red - under.red) * alpha,
            under.green + (green - under.green) * alpha,
            under.blue + (blue - under.blue) * alpha,
        )

    def distance(self, other: "Colour") -> float:
        return max(abs(self.red - other.red), abs(self.green - other.green), abs(self.blue - other.blue))


def significant(tokens: list[Token]) -> list[Token]:
    return [token for token in tokens if token.type not in ("whitespace", "comment") and token != ","]


def keyword(token: Token) -> str:
    return token.lower_value if token.type == "ident" else ""


def function(token: Token) -> tuple[str, list[Token]]:
    return (token.lower_name, significant(token.arguments)) if token.type == "function" else ("", [])


def number(token: Token) -> float:
    """Return the token's value. Like `length` and `colour`, it raises ValueError for another kind."""
    if token.type not in ("number", "percentage"):
        raise ValueError("not a number")
    return float(token.value / (100 if token.type == "percentage" else 1))


def length(token: Token) -> Length:
    if token.type == "percentage":
        return Length(share=token.value / 100)
    if token.type == "dimension" and token.lower_unit in _EMS:
        return Length(ems=token.value * _EMS[token.lower_unit])
    if token.type == "dimension" and token.lower_unit in _PIXELS:
        return Length(token.value * _PIXELS[token.lower_unit])
    name, arguments = function(token)
    if name == "calc" and len(arguments) == 1:
        return length(arguments[0])
    return Length(number(token))  # clients take a bare number for pixels


def colour(token: Token) -> Colour | None:
    """Return None for a colour that cannot be worked out, such as one in a wider space than sRGB."""
    found = parse_color(token)
    if not isinstance(found, Color):
        if found is None and token.type != "function":
            raise ValueError("not a colour")
        return None
    if found.space not in ("srgb", "hsl", "hwb"):
        return None
    return Colour(*(min(max(part or 0, 0), 1) for part in (*found.to("srgb").coordinates, found.alpha)))
