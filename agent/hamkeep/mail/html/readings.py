"""The ways in which a page can be read: with all its text, and without what may be hidden."""

from typing import NamedTuple

from hamkeep.mail.html.rendering import Page, Run, render
from hamkeep.mail.html.visibility import Visibility
from hamkeep.mail.limits import LINK_COUNT

# A reading that leaves out no more than both of these is not worth a score of its own. A preheader is less.
_LITTLE, _LITTLE_SHARE = 200, 0.15  # characters, and their share of the text
_WORD_WORTH = 20  # characters that a link counts for, and so does a word that is split


class HtmlLink(NamedTuple):
    target: str
    text: str


class Reading(NamedTuple):
    text: str
    anchors: list[HtmlLink]
    source: Page


def read_html(html: str) -> list[Reading]:
    """Return the readings that differ enough to matter. The likeliest is first, and one has all the text."""
    page = render(html)
    readings = [_reading(page, Visibility.HIDDEN)]
    left_in = 0  # the weight of what was too little for a reading of its own
    for visibility in (Visibility.HIDDEN, Visibility.DOUBTFUL):
        weight = _weight(page.runs, visibility)
        left_in += weight
        if weight and left_in > min(_LITTLE, _LITTLE_SHARE * (len(readings[0].text) - weight)):
            barer, left_in = _reading(page, Visibility(visibility - 1)), 0
            readings.insert(0 if visibility == Visibility.HIDDEN else len(readings), barer)
    return readings


def _weight(runs: list[Run], visibility: Visibility) -> int:
    """Return how much the runs of this visibility change the text, in characters."""
    weight = 0
    for number, (look, target, text) in enumerate(runs):
        if look.text == visibility:
            edges = [runs[number - 1].text[-1:], *(run.text[:1] for run in runs[number + 1 : number + 2])]
            splits_word = not look.leaves_gap and len("".join(edges).strip()) == 2
            weight += len(text.strip()) + _WORD_WORTH * (splits_word or target is not None)
    return weight


def _reading(page: Page, worst: Visibility) -> Reading:
    pieces = []
    anchors: list[tuple[str, list[str]]] = []
    last_target = None
    for look, target, text in page.runs:
        if look.text > worst:
            pieces.append(" " * look.leaves_gap)
            continue
        pieces.append(text)
        if target is not None:
            if target != last_target:
                anchors.append((target, []))
            anchors[-1][1].append(text)
        last_target = target
    links = [HtmlLink(target, _joined(texts)[:200]) for target, texts in anchors[:LINK_COUNT]]
    return Reading(_joined(pieces), links, page)


def _joined(pieces: list[str]) -> str:
    return " ".join("".join(pieces).split())
