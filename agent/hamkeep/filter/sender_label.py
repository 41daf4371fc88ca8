"""What the user has shown a sender's mail to be."""

import numpy as np

from hamkeep.api import Document
from hamkeep.store.lessons import LessonLog
from hamkeep.terms import Label
from hamkeep.training.features import read_cases
from hamkeep.training.senders import Reputation

_ROUTE_BITS = 1024
# The Jaccard index of two routes. Most pairs of one sender's messages have more, and most forgeries less.
_SAME_ROUTE = 0.36


def sender_label(message: Document, reputation: Reputation, log: LessonLog) -> Label | None:
    """Return the label of the user's latest correction. Without any, ham if they have only kept its mail."""
    if message.origin.authentication.failed_dmarc:
        return None
    if not reputation.explicit:
        return Label.HAM if reputation.labels == {Label.HAM} else None
    if not (correction := reputation.correction):
        return None
    # If the sender has sent good mail too, what the user called spam may have been a forgery.
    if correction.label == Label.SPAM and Label.HAM in reputation.labels:
        alike = any(_came_the_same_way(message, junked) for _, junked in read_cases(log, [correction]))
        return Label.SPAM if alike else None
    return correction.label


def _came_the_same_way(one: Document, other: Document) -> bool:
    """The words of a header tell of the software and the relays that carried it."""
    ours, theirs = (np.unique(each.header_words.hashes % _ROUTE_BITS) for each in (one, other))
    return len(np.intersect1d(ours, theirs)) >= _SAME_ROUTE * len(np.union1d(ours, theirs))
