"""The inferred lessons that the user's corrections overrule."""

from collections.abc import Iterator, Sequence

import numpy as np

from hamkeep.api import Hashes, Label
from hamkeep.store.records import Lesson
from hamkeep.training.features import Read
from hamkeep.training.senders import Reputation, SenderTable

_ALIKE_HEADERS, _ALIKE_WORDS = 0.5, 0.2  # the Jaccard index from which two messages are of one kind


def overruled_lessons(active: Sequence[Lesson], senders: SenderTable, read: Read) -> set[int]:
    """Return the numbers of the inferred lessons that go against the latest correction of their sender."""
    if len({lesson.source.inferred for lesson in active}) < 2:
        return set()
    return {lesson.number for each in senders.reputations_within(active) for lesson in _overruled(each, read)}


def _overruled(reputation: Reputation, read: Read) -> Iterator[Lesson]:
    if not (correction := reputation.correction):
        return
    against = [
        lesson
        for lesson, _ in reputation.lessons
        if lesson.source.inferred and lesson.label != correction.label
    ]
    if correction.label == Label.HAM or not against:
        yield from against
        return
    # One address may send both adverts and receipts, so spam speaks only for mail like it. And one drag
    # is too little to condemn all that the user has kept.
    dragged = [lesson for lesson, _ in reputation.latest_spam]
    if len(dragged) < 2:
        return
    junked = read(dragged)
    samples = [(document.header_words.distinct, document.words.distinct) for _, document in junked]
    for lesson, document in read(against):
        if any(
            jaccard(headers, document.header_words.distinct) >= _ALIKE_HEADERS
            and jaccard(words, document.words.distinct) >= _ALIKE_WORDS
            for headers, words in samples
        ):
            yield lesson


def jaccard(ours: Hashes, theirs: Hashes) -> float:
    """Return the share that two sets have in common, of all that either has."""
    shared = len(np.intersect1d(ours, theirs, assume_unique=True))
    return shared / max(1, len(ours) + len(theirs) - shared)
