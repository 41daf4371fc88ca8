"""Which lessons a model is fitted to, and in what order. Both depend on the active lessons alone."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import TypeVar

from hamkeep.api import Label
from hamkeep.store.records import Lesson
from hamkeep.terms import Source
from hamkeep.training.readiness import MINIMUM_HAM_ALONE, MINIMUM_LESSONS

T = TypeVar("T")

LOG_LIMIT = 20_000
LOG_SLACK = 1_000  # trimming costs a rebuild, so it waits until there is this much to trim
# Each fitting stirs every score a little, which one correction must not do, and takes time.
_GROWTH = 15  # percent of either class, past which the model is fitted anew


def fittings(active: Iterable[Lesson]) -> Iterator[int]:
    """The numbers of lessons at which growth calls for a new fitting.

    The lessons of one pass or command bear one time, and are never split.
    """
    fitted: Counter[Label] = Counter()
    given: Counter[Label] = Counter()
    for _, together in groupby(active, attrgetter("at")):
        for lesson in together:
            given[lesson.label] += 1
        if any(_has_outgrown(fitted[label], count) for label, count in given.items()):
            fitted = given.copy()
            yield given.total()


def _has_outgrown(fitted: int, given: int) -> bool:
    new_stage = any(fitted < enough <= given for enough in (MINIMUM_LESSONS, MINIMUM_HAM_ALONE))
    return new_stage or 100 * given > (100 + _GROWTH) * fitted


def fitted_count(active: Iterable[Lesson]) -> int:
    """How many of the lessons the model is fitted to. The rest are appended to it."""
    return max(fittings(active), default=0)


def shuffled(lessons: Iterable[Lesson]) -> list[Lesson]:
    """The same order however they were given, since keys are hashes of the messages."""
    return interleaved(sorted(lessons, key=attrgetter("key")), attrgetter("label"))


def interleaved(items: Sequence[T], label_of: Callable[[T], Label]) -> list[T]:
    """Each class spread evenly. Online learners drift towards whatever they saw last."""
    places: list[tuple[float, T]] = []
    for label in Label:
        members = [item for item in items if label_of(item) == label]
        places += [((rank + 0.5) / len(members), item) for rank, item in enumerate(members)]
    return [item for _, item in sorted(places, key=lambda place: place[0])]


def surplus(active: Sequence[Lesson]) -> list[Lesson]:
    """What to trim from a full log: the oldest first, the user's own corrections last.

    Each class has a right to half of the log, and may use what the other leaves.
    """
    if len(active) <= LOG_LIMIT + LOG_SLACK:
        return []
    trimmed = []
    for label in Label:
        lessons = [lesson for lesson in active if lesson.label == label]
        room = max(LOG_LIMIT // 2, LOG_LIMIT - (len(active) - len(lessons)))
        lessons.sort(key=lambda lesson: lesson.source == Source.USER)
        trimmed += lessons[: max(0, len(lessons) - room)]
    return trimmed
