"""The rules of a style sheet, and the viewports in which each holds."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import tinycss2

from hamkeep.mail.html.css_comments import without_comments
from hamkeep.mail.html.css_declarations import Style, read_style
from hamkeep.mail.html.css_selectors import Selector, read_selectors
from hamkeep.mail.html.css_values import USUAL_FONT, Token, keyword, length, significant

# tinycss2 takes milliseconds for a sheet, so it gets only the media queries and the values that matter.
_UP_TO_BRACE = re.compile(r"""((?:[^{}"'(\\]++|"[^"\n]*+"?|'[^'\n]*+'?|\([^)]*+\)?|\\.?)*+)([{}]?)""")
# Before a rule may stand the marks of an HTML comment, and statements such as `@import`.
_BEFORE_RULE = re.compile(r"""\A(?:\s++|<!--|-->|@(?:[^;"'(]++|"[^"]*+"|'[^']*+'|\([^)]*+\))*+;)++""")


class Viewport(NamedTuple):
    width: int
    height: int
    features: tuple[str, ...]


#: Text counts as hidden only if it is hidden in both.
DESKTOP = Viewport(1024, 768, ("prefers-color-scheme:light", "orientation:landscape", "color"))
PHONE = Viewport(375, 667, ("prefers-color-scheme:dark", "orientation:portrait", "color"))

_EVERYWHERE = frozenset({DESKTOP, PHONE})
_NOWHERE = frozenset[Viewport]()


class StyleRule(NamedTuple):
    selector: Selector
    style: Style
    viewports: frozenset[Viewport]


def read_sheet(sheet: str, media: str) -> Iterator[StyleRule]:
    """Yield the rules that could hide or show text. Of a rule, what follows a nested rule is not read."""
    open_blocks = [_viewports_of(f"@media {media}")]  # for each, the viewports in which its rules hold
    for (prelude, brace), (content, _) in pairwise(_UP_TO_BRACE.findall(without_comments(sheet))):
        if brace != "{":
            if len(open_blocks) > 1:
                open_blocks.pop()
            continue
        viewports = open_blocks[-1]
        prelude = _BEFORE_RULE.sub("", prelude, 1)
        if prelude.startswith("@"):
            open_blocks.append(viewports & _viewports_of(prelude))
            continue
        open_blocks.append(_NOWHERE)
        if viewports and (style := read_style(content)):
            for selector in read_selectors(prelude):
                yield StyleRule(selector, style, viewports)


@lru_cache(maxsize=256)
def _viewports_of(at_rule: str) -> frozenset[Viewport]:
    """Return the viewports in which the content of an at-rule, such as `@media print`, holds."""
    try:
        name, *condition = tinycss2.parse_component_value_list(at_rule)
        if name.type == "at-keyword" and name.lower_value in ("supports", "layer"):
            return _NOWHERE if _is_negated(condition) else _EVERYWHERE
        return _matching(condition) if name.type == "at-keyword" and name.lower_value == "media" else _NOWHERE
    except (RecursionError, ValueError):  # brackets a thousand deep, or a number of thousands of digits
        return _NOWHERE


def _matching(media_queries: list[Token]) -> frozenset[Viewport]:
    return frozenset(
        viewport
        for query in _split_at_commas(media_queries)
        for viewport in _EVERYWHERE
        if all(_holds(term, viewport) for term in significant(query)) != _is_negated(query)
    )


def _split_at_commas(tokens: list[Token]) -> list[list[Token]]:
    groups: list[list[Token]] = [[]]
    for token in tokens:
        if token == ",":
            groups.append([])
        else:
            groups[-1].append(token)
    return groups


def _is_negated(query: list[Token]) -> bool:
    return "not" in map(keyword, query)


def _holds(term: Token, viewport: Viewport) -> bool:
    if term.type != "() block":
        return keyword(term) in ("all", "screen", "only", "and", "not")
    tokens = significant(term.content)
    feature = keyword(tokens[0]) if tokens else ""
    if not feature.endswith(("width", "height")):
        return tinycss2.serialize(tokens).lower() in viewport.features
    try:
        bound = length(tokens[-1]).resolve(USUAL_FONT, 0)
    except ValueError:
        return False
    size = viewport.width if feature.endswith("width") else viewport.height
    if feature.startswith("min-") or ">" in tokens:
        return size >= bound
    return size <= bound if feature.startswith("max-") or "<" in tokens else size == bound
