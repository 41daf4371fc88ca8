"""Which rules of a page's style sheets may apply to an element, judging by the names in their selectors."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

from hamkeep.mail.html.styles import HIDES, MAY_HIDE, Style, plain_css, read_style, unescaped

_RULES_A_NAME = 16  # any more are taken to apply wherever that name stands
_NESTING_LENGTH = 24  # characters of selectors that are read again for each rule nested in theirs
_UP_TO_BRACE = re.compile(r"([^{}]*+)([{}]?)")
_CLASS_AS_ATTRIBUTE = re.compile(r"""\[class~?=["']?([\w-]++)["']?\]""")
# Filler that is hidden only in a dark theme is there for all others to see.
_IGNORED = re.compile(r"@(?:-\w+-)?keyframes |@media[^,(]{0,20}(?<!not )\(prefers-color-scheme: ?dark\)$")
_NEVER_TEXT = re.compile(r":(?:hover|active|focus|before|after|selection|-)|\[data-ogs")
_ARGUMENTS = re.compile(r"\((?:[^()]++|\([^()]*+\)?)*+\)?|(?<=[\w\s])[~|^$*]?=[^\]]*+")
_NAME = re.compile(r"[.#\[:]?(?:[\w-]|[^\x00-\x7f]|\\[\da-f]{1,5}+\s?|\\.)++|[\s>+~]+")
_PLAIN_SELECTOR = re.compile(r"[\w\s.#*-]++")
_WEAKENED = {HIDES: MAY_HIDE, ("box", HIDES): ("box", MAY_HIDE)}
_POSSIBLE = {"font": "font?", "ink": "ink?", "paper": "paper?"}


class StyleSheet:
    """A selector matches if the element has its last name, and the others are on it or around it."""

    def __init__(self, sheets: Iterable[str]) -> None:
        self._bits: dict[str, int] = {}  # a set of names is the sum of their bits
        self._rules: dict[str, dict[int, set[Style]]] = defaultdict(dict)
        for selector, style in dict.fromkeys(chain.from_iterable(map(_rules, sheets))):
            self._add(selector, style)
        self._merged = {
            name: [(around, frozenset().union(*styles)) for around, styles in rules.items()]
            for name, rules in self._rules.items()
        }
        names = {*self._bits, *self._merged}
        self.looks_beside = any(name.startswith("+") for name in names)
        self.attributes = frozenset([name[1:] for name in names if name.startswith("[")])

    def __bool__(self) -> bool:
        return bool(self._merged)

    def match(
        self,
        around: int,
        tag: str,
        classes: str | None,
        identifier: str | None,
        attributes: frozenset[str],
        before: str,
    ) -> tuple[tuple[Style, ...], int]:
        """Return an element's styles, and the names around its children. `before` is its neighbour's tag."""
        names = {
            "",
            tag,
            tag.removeprefix("x-"),
            f"+{before.removeprefix('x-')}",
            f"#{identifier or ''}".lower(),
        }
        names.update(
            [f"[{name}" for name in attributes], [f".{name}" for name in (classes or "").lower().split()]
        )
        rules: list[tuple[int, Style]] = []
        for name in names:
            around |= self._bits.get(name, 0)
            rules += self._merged.get(name, ())
        return tuple([style for needed, style in rules if needed & around == needed]), around

    def _add(self, selector: str, style: Style) -> None:
        around: list[str] = []
        own: list[str] = []
        for name in _NAME.findall(selector):
            if name[0].isspace() or name[0] in ">+~":
                beside = [f"+{tag}" for tag in own if tag.isalnum()] if "+" in name else []
                around, own = (around if "+" in name or "~" in name else around + own)[:8], beside
            elif name[0] != ":":
                own.append(unescaped(name))
        rules = self._rules[min(own, default="")]  # an id or a class sorts before a tag
        needed = 0
        if len(rules) < _RULES_A_NAME:
            for name in {*around, *own[:4]} - {"html", "body"}:
                needed |= self._bits.setdefault(name, 1 << len(self._bits) % 4096)
        else:
            style = _as_possibility(style)
        rules.setdefault(needed, set()).add(style)


def _rules(css: str) -> Iterator[tuple[str, Style]]:
    """Yield each selector that could hide or show text, with its style."""
    for selectors, style, certain in _blocks(css):
        possible = _as_possibility(style)
        for selector in _ARGUMENTS.sub("", selectors).split(","):
            if not _NEVER_TEXT.search(selector):
                yield selector.strip(), style if certain and _PLAIN_SELECTOR.fullmatch(selector) else possible


def _blocks(css: str) -> Iterator[tuple[str, Style, bool]]:
    """Yield selectors with their style, and whether it holds on every screen."""
    blocks: list[tuple[str | None, bool]] = [("", True)]  # None in one that is ignored
    css = plain_css(_CLASS_AS_ATTRIBUTE.sub(r".\1", css)).replace("<!--", " ").replace("-->", " ")
    for text, brace in _UP_TO_BRACE.findall(css):
        selectors, certain = blocks[-1]
        declarations, _, prelude = text.rpartition(";") if brace == "{" else (text, "", "")
        if selectors and (style := read_style(declarations)):
            yield selectors, style, certain
        if brace != "{":
            del blocks[max(len(blocks) - 1, 1) :]
        elif selectors is None or _IGNORED.match(prelude := prelude.strip()):
            blocks.append((None, False))
        else:
            if len(selectors) > _NESTING_LENGTH:
                blocks[-1] = selectors, certain = "*", False
            is_condition = prelude.startswith("@")
            inner = selectors if is_condition else prelude.replace("&", selectors, 1)
            blocks.append((inner, certain and not selectors and not is_condition))


def _as_possibility(style: Style) -> Style:
    """Return the style of a rule that may not apply."""
    return frozenset([_WEAKENED.get(fact) or (_POSSIBLE.get(fact[0], fact[0]), fact[1]) for fact in style])
