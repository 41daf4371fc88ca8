"""The rules of a style sheet, and the screens on which each holds."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import tinycss2

from hamkeep.mail.html.css_declarations import Style, read_style
from hamkeep.mail.html.css_selectors import Selector, read_selector
from hamkeep.mail.html.css_values import USUAL_FONT, Token, keyword, length, significant

_BRACE_OR_QUOTED = re.compile(r"""[{}]|"[^"\n]*+"?|'[^'\n]*+'?|\([^)]*+\)?|\\.|/\*.*?(?:\*/|\Z)""", re.DOTALL)


class Viewport(NamedTuple):
    width: int
    height: int
    traits: tuple[str, ...]


#: Text counts as hidden only if it is hidden on both.
SCREENS = DESKTOP, PHONE = (
    Viewport(1024, 768, ("prefers-color-scheme:light", "orientation:landscape", "color")),
    Viewport(375, 667, ("prefers-color-scheme:dark", "orientation:portrait", "color")),
)


class StyleRule(NamedTuple):
    selector: Selector
    style: Style
    screens: frozenset[Viewport]


def read_sheet(sheet: str, media: str) -> list[StyleRule]:
    return [rule for statement in _statements(sheet) for rule in _read(statement, media)]


def _statements(sheet: str) -> Iterator[str]:
    """tinycss2 takes milliseconds for a sheet. Mail repeats its rules, so they are cut apart and cached."""
    start = depth = 0
    for mark in _BRACE_OR_QUOTED.finditer(sheet):
        depth = max(depth + (mark[0] == "{") - (mark[0] == "}"), 0)
        if mark[0] == "}" and not depth:
            yield sheet[start : mark.end()]
            start = mark.end()
    yield sheet[start:]


@lru_cache(maxsize=1024)
def _read(statement: str, media: str) -> list[StyleRule]:
    try:
        return list(_rules(tinycss2.parse_stylesheet(statement, skip_comments=True), _screens_named(media)))
    except (RecursionError, ValueError):  # brackets a thousand deep, or a number of thousands of digits
        return []


@lru_cache(maxsize=16)
def _screens_named(media: str) -> frozenset[Viewport]:
    return _screens(tinycss2.parse_component_value_list(media), frozenset(SCREENS))


def _rules(nodes: list[Token], screens: frozenset[Viewport]) -> Iterator[StyleRule]:
    for node in nodes if screens else ():
        if node.type == "qualified-rule":
            style = read_style(tinycss2.serialize(node.content))
            for tokens in _split(node.prelude) if style else ():
                if selector := read_selector(tokens):
                    yield StyleRule(selector, style, screens)
        elif node.type == "at-rule" and node.content:
            if node.lower_at_keyword == "media":
                yield from _rules(tinycss2.parse_rule_list(node.content), _screens(node.prelude, screens))
            elif node.lower_at_keyword in ("supports", "layer") and not _is_negated(node.prelude):
                yield from _rules(tinycss2.parse_rule_list(node.content), screens)


def _split(tokens: list[Token]) -> list[list[Token]]:
    groups: list[list[Token]] = [[]]
    for token in tokens:
        if token == ",":
            groups.append([])
        else:
            groups[-1].append(token)
    return groups


def _is_negated(query: list[Token]) -> bool:
    return "not" in map(keyword, query)


def _screens(queries: list[Token], among: frozenset[Viewport]) -> frozenset[Viewport]:
    return frozenset(
        screen
        for query in _split(queries)
        for screen in among
        if all(_holds(term, screen) for term in significant(query)) != _is_negated(query)
    )


def _holds(term: Token, screen: Viewport) -> bool:
    if term.type != "() block":
        return keyword(term) in ("all", "screen", "only", "and", "not")
    tokens = significant(term.content)
    feature = keyword(tokens[0]) if tokens else ""
    if not feature.endswith(("width", "height")):
        return tinycss2.serialize(tokens).lower() in screen.traits
    try:
        bound = length(tokens[-1]).resolve(USUAL_FONT, 0)
    except ValueError:
        return False
    size = screen.width if feature.endswith("width") else screen.height
    if feature.startswith("min-") or ">" in tokens:
        return size >= bound
    return size <= bound if feature.startswith("max-") or "<" in tokens else size == bound
