"""Whether the user has ended the trust in a sender, by calling their mail spam.

It is read from the lessons, so a rescue, an undo or an import counts at once, even before there is a model.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from weakref import WeakKeyDictionary

from hamkeep.api import Label
from hamkeep.mail.addresses import last_address
from hamkeep.mail.authentication import authenticate
from hamkeep.mail.extract import Extract
from hamkeep.store.lessons import LessonLog
from hamkeep.store.records import Lesson
from hamkeep.training.judgement import Judgement

_MOST_READ = 50  # of one sender's lessons


class _StrongLessons:
    """By sender. Each lesson's message is unpacked once."""

    def __init__(self) -> None:
        self._edition: tuple[int, ...] | None = None
        self._lessons: list[Lesson] = []
        self._senders: dict[bytes, str] = {}

    def about(self, sender: str, log: LessonLog) -> list[Lesson]:
        """Newest first."""
        if (version := log.version()) != self._edition:
            lessons = [lesson for lesson in reversed(log.active()) if not lesson.source.inferred]
            unread = [lesson for lesson in lessons if lesson.key not in self._senders]
            self._senders |= {one.key: last_address(extract.sender) for one, extract in _read(log, unread)}
            self._lessons, self._edition = lessons, version
        return [lesson for lesson in self._lessons if self._senders.get(lesson.key) == sender]


_STRONG_LESSONS: WeakKeyDictionary[LessonLog, _StrongLessons] = WeakKeyDictionary()


def is_distrusted(log: LessonLog, sender: str, vouched: bool, judgement: Judgement | None) -> bool:
    """`vouched` and `judgement` are those of the message that asks for trust."""
    if judgement and judgement.sender_label == Label.HAM:
        return False
    strong = _STRONG_LESSONS.setdefault(log, _StrongLessons()).about(sender, log)
    since_rescue = list(takewhile(lambda lesson: lesson.label == Label.SPAM, strong))[:_MOST_READ]
    junked = [
        authenticate(extract.headers, sender, extract.arrival.authserv_ids)
        for _, extract in _read(log, since_rescue)
    ]
    if any(found.vouches for found in junked):
        return True
    # The rest may be forgeries, which say nothing about the friend whose address they bear.
    doubtful = [found for found in junked if found.dmarc != "fail"]
    if vouched or not doubtful:
        return False
    # The provider confirms neither. After one drag, the model tells them apart by their routes if it can.
    return len(doubtful) > 1 or judgement is None or judgement.sender_label == Label.SPAM


def _read(log: LessonLog, lessons: list[Lesson]) -> Iterator[tuple[Lesson, Extract]]:
    for lesson, packed in zip(lessons, log.extracts(lesson.key for lesson in lessons), strict=True):
        with suppress(ValueError):  # damaged, and so left out of the model too
            yield lesson, Extract.unpack(packed or b"")
