"""CSS selectors, matched within a budget.

Lexbor matches each compound, such as `p.note:first-child`. They are joined here, because Lexbor backtracks,
and `a b c d` on a deep tree would take it minutes.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import tinycss2
from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from hamkeep.mail.html.css_values import Token, keyword
from hamkeep.mail.html.parsing import RENAMED

_COMBINATORS = (">", "+", "~")


class Compound(NamedTuple):
    combinator: str  # with the compound before it
    query: str
    renamed: str  # the query, with elements named as `parse` names them
    size: int


class Selector(NamedTuple):
    specificity: tuple[int, int, int]
    compounds: tuple[Compound, ...]


def read_selector(tokens: list[Token]) -> Selector | None:
    """None if its cost has no bound, as with `:has`, which mail clients ignore too."""
    compounds = []
    combinator = ""
    for joins, group in groupby(tokens, _is_combinator):
        run = list(group)
        if joins:
            combinator = tinycss2.serialize(run).strip()
            continue
        inner = [argument for token in run if _takes_selectors(token) for argument in token.arguments]
        if _is_complex(inner) or any(token.type == "function" and token.lower_name == "has" for token in run):
            return None
        query = tinycss2.serialize(run)
        if " of " in query.lower():
            return None
        renamed = f"x-{query}" if keyword(run[0]) in RENAMED else query
        compounds.append(Compound(combinator, query, renamed, 1 + (len(run) + len(inner)) // 3))
    kinds = list(_kinds(tokens))
    specificity = kinds.count("id"), kinds.count("class"), kinds.count("element")
    return Selector(specificity, tuple(compounds)) if compounds else None


def _is_combinator(token: Token) -> bool:
    return token.type == "whitespace" or token in _COMBINATORS


def _takes_selectors(token: Token) -> bool:
    return bool(token.type == "function" and not token.lower_name.startswith("nth-"))


def _is_complex(tokens: list[Token]) -> bool:
    choices = tinycss2.serialize(tokens).split(",")
    return any(mark in choice.strip() for choice in choices for mark in "( \t\n\r\f>+~")


def _kinds(tokens: list[Token]) -> Iterator[str]:
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type == "hash":
            yield "id"
        elif _takes_selectors(token):
            yield from _kinds(token.arguments) if token.lower_name != "where" else ()
        elif token.type in ("[] block", "function") or before in (".", ":"):
            yield "class"
        elif token.type == "ident":
            yield "element"


class Matcher:
    def __init__(self, tree: LexborHTMLParser, tags: int, characters: int) -> None:
        self._tree = tree
        self._tags = tags
        self._found: dict[str, list[LexborNode]] = {}
        # A step takes under a microsecond.
        self._steps_per_query = 10 + tags // 20 + characters // 1000
        self.steps_left = 2_000 + characters

    def select(self, selector: Selector) -> set[int]:
        """The `mem_id` of each element that matches; none once the budget is spent."""
        first, *rest = selector.compounds
        matched = {node.mem_id for node in self._find(first)}
        for compound in rest:
            matched = self._follow(matched, compound) if matched else matched
        return matched

    def _find(self, compound: Compound) -> list[LexborNode]:
        query = compound.query
        if query not in self._found:
            counts_siblings = ":nth-" in query.lower() or "-of-type" in query.lower()
            self.steps_left -= compound.size * (
                self._steps_per_query + counts_siblings * self._tags**2 // 200
            )
        if self.steps_left < 0:
            return []
        if query not in self._found:
            try:
                # Even without their tags, a page has an `html` and a `body`.
                self._found[query] = self._tree.css(compound.renamed) or (
                    self._tree.css(query) if query.lower() in ("html", "body") else []
                )
            except (SelectolaxError, UnicodeError):
                self._found[query] = []
        self.steps_left -= 1 + len(self._found[query])
        return self._found[query]

    def _follow(self, matched: set[int], compound: Compound) -> set[int]:
        step = _previous_element if compound.combinator in ("+", "~") else _parent
        candidates = self._find(compound)
        if compound.combinator in (">", "+"):
            self.steps_left -= 2 * len(candidates)
            return {node.mem_id for node in candidates if (near := step(node)) and near.mem_id in matched}
        leads_to_match = dict.fromkeys(matched, True)
        found = set()
        for node in candidates:
            path = []
            near = step(node)
            while near and near.mem_id not in leads_to_match:
                path.append(near.mem_id)
                near = step(near)
            leads = bool(near and leads_to_match[near.mem_id])
            leads_to_match.update(dict.fromkeys(path, leads))
            self.steps_left -= 3 + len(path)
            if leads:
                found.add(node.mem_id)
        return found


def _parent(node: LexborNode) -> LexborNode | None:
    return node.parent


def _previous_element(node: LexborNode) -> LexborNode | None:
    before = node.prev
    while before and not before.is_element_node:
        before = before.prev
    return before
