"""Which lessons are learned, and in what order. Both depend on the standing lessons alone."""

from collections.abc import Sequence
from itertools import zip_longest

from hamkeep.api import Label
from hamkeep.store.records import Lesson
from hamkeep.terms import Source

LOG_LIMIT = 20_000
LOG_SLACK = 1_000  # trimming costs a rebuild, so it waits until there is this much to trim
BULK = 100
_GIVEN = frozenset(source for source in Source if not source.weak)
_TOGETHER = 0.2  # seconds between lessons of one load; less than it takes to start another command


def order(standing: Sequence[Lesson]) -> list[Lesson]:
    """Up to the end of the last bulk load, the classes evenly spread; after it, as they were given.

    Online learners drift towards whatever they saw last: all ham and then all spam multiplies the error.
    """
    end = bulk_end(standing)
    places: list[tuple[float, Lesson]] = []
    for label in Label:
        lessons = [lesson for lesson in standing[:end] if lesson.label == label]
        places += [((rank + 0.5) / len(lessons), lesson) for rank, lesson in enumerate(lessons)]
    places.sort(key=lambda place: place[0])
    return [lesson for _, lesson in places] + list(standing[end:])


def bulk_end(standing: Sequence[Lesson]) -> int:
    """How many lessons there were when the last bulk load ended.

    A load is bulk if it is the first run's, or brings `BULK` lessons of one class or a tenth of that class.
    So is a run of as many with one label that the user gave one by one.
    """
    totals, load = [0, 0], [0, 0]
    end = run = 0
    for count, (lesson, following) in enumerate(zip_longest(standing, standing[1:]), 1):
        side = lesson.label == Label.SPAM
        totals[side] += 1
        load[side] += 1
        run += lesson.source in _GIVEN
        if lesson.source == Source.FOUND:
            end, load, run = count, [0, 0], 0
        elif following is None or abs(following.at - lesson.at) > _TOGETHER:
            if _is_bulk(run, totals[side]) or any(map(_is_bulk, load, totals)):
                end, run = count, 0
            load = [0, 0]
        if following and following.label != lesson.label:
            run = 0
    return end


def _is_bulk(count: int, total: int) -> bool:
    return count >= BULK or 10 * count >= total > 0


def surplus(standing: Sequence[Lesson]) -> list[Lesson]:
    """What to trim from a full log: the oldest first, the user's own corrections last.

    Each class has a right to half of the log, and may use what the other leaves.
    """
    if len(standing) <= LOG_LIMIT + LOG_SLACK:
        return []
    trimmed = []
    for label in Label:
        lessons = [lesson for lesson in standing if lesson.label == label]
        room = max(LOG_LIMIT // 2, LOG_LIMIT - (len(standing) - len(lessons)))
        lessons.sort(key=lambda lesson: lesson.source == Source.USER)
        trimmed += lessons[: max(0, len(lessons) - room)]
    return trimmed
