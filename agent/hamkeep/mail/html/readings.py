"""The ways in which a page can be read: with all its text, and without what may be hidden."""

from typing import NamedTuple

from hamkeep.mail.html.rendering import Page, render
from hamkeep.mail.html.visibility import Visibility
from hamkeep.mail.limits import LINK_COUNT

# A reading that leaves out no more than both of these is not worth a score of its own. A preheader is less.
_LITTLE, _LITTLE_SHARE = 200, 0.15  # characters, and their share of the text
_WORD_WORTH = 20  # characters that a link counts for, and so does a word that hidden letters had split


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
    present = {run.look.text for run in page.runs}
    if Visibility.HIDDEN in present and _differs(
        likeliest := _reading(page, Visibility.DOUBTFUL), readings[0]
    ):
        readings.insert(0, likeliest)
    if Visibility.DOUBTFUL in present and _differs(barest := _reading(page, Visibility.SHOWN), readings[0]):
        readings.append(barest)
    return readings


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


def _differs(barer: Reading, fuller: Reading) -> bool:
    little = min(_LITTLE, _LITTLE_SHARE * len(barer.text))
    left_out = len(fuller.text) - len(barer.text)
    if left_out > little or len(fuller.anchors) == LINK_COUNT:
        return True
    mended = set(barer.text.split()).difference(fuller.text.split())
    links = {link.target for link in fuller.anchors}.difference([link.target for link in barer.anchors])
    return left_out + _WORD_WORTH * (len(mended) + len(links)) > little


def _joined(pieces: list[str]) -> str:
    return " ".join("".join(pieces).split())
