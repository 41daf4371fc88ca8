"""CSS selectors, matched within a budget.

Lexbor matches each compound, such as `p.note:first-child`. They are joined here, because Lexbor backtracks,
and `a b c d` on a deep tree would take it minutes.
"""

import re
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

from selectolax.lexbor import LexborNode, SelectolaxError

from hamkeep.mail.html.parsing import RENAMED, ParsedHtml

# The selectors that Lexbor matches in bounded time. Mail clients ignore the others too, such as `:has()`.
# A simple selector is a name, `.class`, `#id`, `*`, `[lang=en]`, `:nth-child(2)` or `:first-child`.
_NAME = r"(?:[\w-]++|[^\x00-\x7f]|\\[\da-f]{1,6}+\s?|\\.)++"  # with CSS's escapes
_ATTRIBUTE = r"""\[[^\[\]()"'\\/]*+(?:"[^"\\\n]*+"|'[^'\\\n]*+')?[\sis]*+\]"""
_POSITION = r":nth-[\w-]++\(\s*+(?:odd|even|[\dn\s+-]++)\s*+\)"
_SIMPLE = rf"(?:[.#]?{_NAME}|\*|{_ATTRIBUTE}|{_POSITION}|::?[\w-]++(?!\())"
_LIST = rf"\(\s*+{_SIMPLE}++(?:\s*+,\s*+{_SIMPLE}++)*+\s*+\)"
_FLAGS = re.IGNORECASE | re.ASCII
_COMPOUND = re.compile(rf"\s*+([>+~]?)\s*+((?:{_SIMPLE}|:(?:not|is|where){_LIST})++)", _FLAGS)
_SIMPLE_SELECTOR = re.compile(_SIMPLE, _FLAGS)
_WITHOUT_SPECIFICITY = re.compile(r":(?:where\([^)]*+\)|not\(|is\()", _FLAGS)
_UP_TO_COMMA = re.compile(r"(?:[^,(\[\\]++|\([^)]*+\)?|\[[^\]]*+\]?|\\.?)++")


class Compound(NamedTuple):
    combinator: str  # with the compound before it
    query: str
    renamed: str  # the query, with elements named as `parse` names them
    cost: int  # in queries of the simplest kind


class Selector(NamedTuple):
    specificity: tuple[int, int, int]  # how many ids, classes and element names it has
    compounds: tuple[Compound, ...]


def read_selectors(prelude: str) -> list[Selector]:
    """Return those selectors of a rule that can be matched."""
    return [selector for text in _UP_TO_COMMA.findall(prelude) if (selector := _read_selector(text.strip()))]


@lru_cache(maxsize=2048)
def _read_selector(text: str) -> Selector | None:
    compounds = []
    position = 0
    while found := _COMPOUND.match(text, position):
        combinator, query = found.groups()
        simple = _SIMPLE_SELECTOR.findall(query)
        renamed = f"x-{query}" if query[0].isalpha() and simple[0].lower() in RENAMED else query
        compounds.append(Compound(combinator, query, renamed, cost=1 + len(simple) // 2))
        position = found.end()
    return Selector(_specificity(text), tuple(compounds)) if compounds and position == len(text) else None


def _specificity(selector: str) -> tuple[int, int, int]:
    marks = [simple[0] for simple in _SIMPLE_SELECTOR.findall(_WITHOUT_SPECIFICITY.sub(" ", selector))]
    ids, classes = marks.count("#"), sum(map(marks.count, ".:["))
    return ids, classes, len(marks) - ids - classes - marks.count("*")


class SelectorMatcher:
    """Finds the elements of one document that selectors match, until its budget of steps is spent."""

    def __init__(self, document: ParsedHtml) -> None:
        self._tree = document.tree
        self._tags = document.tag_count
        self._found: dict[str, list[LexborNode]] = {}
        # A step takes under a microsecond.
        self._steps_per_query = 10 + document.tag_count // 20 + document.length // 1000
        self.steps_left = 2_000 + document.length

    def select(self, selector: Selector) -> set[int]:
        """Return the `mem_id` of each element that matches, or none once the budget is spent."""
        first, *rest = selector.compounds
        matched = {node.mem_id for node in self._find(first)}
        for compound in rest:
            matched = self._follow(matched, compound) if matched else matched
        return matched

    def _find(self, compound: Compound) -> list[LexborNode]:
        query = compound.query
        if query not in self._found:
            counts_siblings = ":nth-" in query.lower() or "-of-type" in query.lower()
            self.steps_left -= compound.cost * (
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
            leads = near is not None and leads_to_match[near.mem_id]
            for passed in path:
                leads_to_match[passed] = leads
            self.steps_left -= 3 + len(path)
            if leads:
                found.add(node.mem_id)
        return found


_parent = attrgetter("parent")


def _previous_element(node: LexborNode) -> LexborNode | None:
    before = node.prev
    while before and not before.is_element_node:
        before = before.prev
    return before
