"""What the user's corrections have shown a sender's mail to be."""

from collections.abc import Callable

import numpy as np

from hamkeep.api import Document
from hamkeep.store.lessons import LessonLog
from hamkeep.store.records import Lesson
from hamkeep.terms import Label
from hamkeep.training.corrections import jaccard
from hamkeep.training.features import read_cases
from hamkeep.training.senders import Reputation

_MOST_COMPARED = 10  # of the latest drags
_SAME_TEXT = 0.8  # the Jaccard index of their words. It is high because a form adds the same ones to all
_ROUTE_BITS = 1024
# The Jaccard index of two routes. Most pairs of one sender's messages have more, and most forgeries less.
_SAME_ROUTE = 0.36


def sender_label(message: Document, of_address: Reputation, log: LessonLog) -> Label | None:
    """Return the label of the user's latest correction of this writer's mail, if there is one."""
    origin = message.origin
    if not of_address.explicit or origin.authentication.failed_dmarc:
        return None
    of_writer = of_address.of_writer(origin.on_behalf_of)
    if not (correction := of_writer.correction):
        # A spammer can give a form another address each time.
        dragged = [lesson for lesson, _ in reversed(of_address.explicit) if lesson.label == Label.SPAM]
        repeated = origin.on_behalf_of and _is_like_any(message, dragged, log, _says_the_same)
        return Label.SPAM if repeated else None
    if correction.label == Label.HAM:
        return None if origin.authentication.may_be_forged else Label.HAM
    # If good mail has come from the address too, the spam may have been a forger's, or another user's of it.
    dragged = [lesson for lesson, _ in of_writer.latest_spam]
    if Label.HAM in of_address.labels and not _is_like_any(message, dragged, log, _came_the_same_way):
        return None
    return Label.SPAM


def _is_like_any(
    message: Document, lessons: list[Lesson], log: LessonLog, alike: Callable[[Document, Document], bool]
) -> bool:
    return any(alike(message, other) for _, other in read_cases(log, lessons[:_MOST_COMPARED]))


def _says_the_same(one: Document, other: Document) -> bool:
    return jaccard(one.words.distinct, other.words.distinct) >= _SAME_TEXT


def _came_the_same_way(one: Document, other: Document) -> bool:
    """Whether their names begin alike, and their headers tell of the same software and relays."""
    if one.origin.author.name.split()[:1] != other.origin.author.name.split()[:1]:
        return False
    ours, theirs = (np.unique(each.header_words.hashes % _ROUTE_BITS) for each in (one, other))
    return jaccard(ours, theirs) >= _SAME_ROUTE
