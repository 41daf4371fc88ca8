"""An element's computed style, from its parent's and its own properties, and whether its text can be read."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, lru_cache

from hamkeep.mail.html.css_declarations import UNKNOWN, Properties
from hamkeep.mail.html.css_values import USUAL_FONT, Colour

# In pixels:
_UNREADABLE = 4  # a font or a box of this size or less
_PAGE = 800  # what a percentage is taken of
_BEFORE_PAGE, _BEYOND_PAGE = -500, 2_000

_OFFSETS = ("margin-left", "margin-top", "shift-x", "shift-y", "left", "right", "top", "bottom")

_BLACK, _WHITE = Colour(0, 0, 0), Colour(1, 1, 1)
_FAINT = 0.11  # of the range of a colour channel: #e5e5e5 on white is lost, and #dddddd is not


@dataclass(eq=False)  # hashed by identity, which is quick
class ComputedStyle:
    """How an element looks. These are cached and shared, so never change one."""

    gone: bool = False  # with all that it holds
    visible: bool = True
    indented_away: bool = False
    font: float = USUAL_FONT
    scale: float = 1
    opacity: float = 1
    colour: Colour | str = _BLACK
    fill: Colour | str | None = None  # overrides the colour
    background: Colour | None = _WHITE  # None for an image
    shadow: bool = False
    lettering: bool = False  # the background is cut to the shape of the text

    @property
    def shows_images(self) -> bool:
        return self.visible and not self.gone

    @cached_property
    def shows_text(self) -> bool:
        if not self.shows_images or self.indented_away or self.font * self.scale <= _UNREADABLE:
            return False
        ink = self.fill or self.colour
        if self.shadow or self.lettering or not isinstance(ink, Colour):
            return True
        contrast = ink.over(self.background).distance(self.background) if self.background else ink.alpha
        return contrast * self.opacity > _FAINT

    def leaves_gap(self, text: str) -> bool:
        """Return whether text that cannot be read still parts the words on either side of it."""
        return not self.gone and (self.font * self.scale > _UNREADABLE or text.isspace())


PLAIN = ComputedStyle()
_GONE = ComputedStyle(gone=True)
_shared_style = lru_cache(maxsize=2048)(ComputedStyle)  # so that equal styles are one object


def compute_style(own: Properties, parent: ComputedStyle) -> ComputedStyle:
    own = {name: value for name, value in own.items() if value is not None}
    font = own["font-size"].resolve(parent.font, parent.font) if "font-size" in own else parent.font
    scale = parent.scale * (own.get("transform", 1) * own.get("scale", 1) * own.get("zoom", 1))
    opacity = parent.opacity * own.get("opacity", 1) * own.get("filter", 1)
    if parent.gone or own.get("display") == "none" or own.get("skipped") or opacity <= _FAINT or not scale:
        return _GONE
    if _is_clipped(own, font) or _is_off_page(own, font):
        return _GONE
    indented_away = parent.indented_away
    if "text-indent" in own and _is_box(own):
        indent = own["text-indent"]
        pushed_out = indent.share >= 1 and own.get("overflow-x", False)
        indented_away = pushed_out or not _BEFORE_PAGE < indent.resolve(font, _PAGE) < _BEYOND_PAGE
    colour = own.get("color", parent.colour)
    return _shared_style(
        visible=own.get("visible", parent.visible),
        indented_away=indented_away,
        font=font,
        scale=scale,
        opacity=opacity,
        colour=colour,
        fill=own.get("fill", parent.fill),
        background=_background(own, colour, parent.background),
        shadow=own.get("shadow", parent.shadow),
        lettering=parent.lettering or own.get("lettering", False),
    )


def _background(own: Properties, colour: Colour | str, under: Colour | None) -> Colour | None:
    paint = own.get("background-color")
    if paint == "currentcolor":
        paint = colour
    if own.get("background-image") or paint == UNKNOWN:
        return None
    if not isinstance(paint, Colour):
        return under
    return paint if paint.alpha == 1 else under and paint.over(under)


def _is_box(own: Properties) -> bool:
    """Return whether the element has a width and height of its own, which running text has not."""
    inline = own.get("display", "inline") in ("inline", "contents")
    return not inline or own.get("position") == "out" or own.get("floats", False)


def _is_clipped(own: Properties, font: float) -> bool:
    if own.get("clip-path") or (own.get("clip") and own.get("position") == "out"):
        return True
    # A table grows to fit what it holds.
    if not (own.get("overflow-x") or own.get("overflow-y")) or not _is_box(own) or _is_table(own):
        return False

    def size(name: str, default: float) -> float:
        return own[name].resolve(font, _PAGE) if name in own else default

    width, height = (
        max(size(f"min-{extent}", 0), min(size(extent, _PAGE), size(f"max-{extent}", _PAGE)))
        for extent in ("width", "height")
    )
    return min(width, height + size("padding-bottom", 0)) <= _UNREADABLE


def _is_table(own: Properties) -> bool:
    return "table" in own.get("display", "")


def _is_off_page(own: Properties, font: float) -> bool:
    offsets: dict[str, float] = {name: own[name].resolve(font, _PAGE) for name in _OFFSETS if name in own}
    if not any(offsets.values()):
        return False
    distance = defaultdict(float, offsets)
    x, y = distance["margin-left"] + distance["shift-x"], distance["margin-top"] + distance["shift-y"]
    if "position" in own:
        x += distance["left"] or -distance["right"]
        y += distance["top"] or -distance["bottom"]
    # A margin above text only makes the page longer.
    return min(x, y) <= _BEFORE_PAGE or max(x, y - distance["margin-top"]) >= _BEYOND_PAGE
