"""Keeping an account's model in step with its lesson log.

An exact model is the one that learning `order(standing)` from nothing would give. New lessons at the end of
that order keep it exact. Any other change is made at once as well as it can be, and a rebuild follows.
"""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from hamkeep.api import Label
from hamkeep.batching import batches
from hamkeep.config.settings import DAY, ClassifierOptions, FilterSettings
from hamkeep.learning.cache import Cache, Taught, Trail
from hamkeep.learning.judgement import Explanation, Judgement, Opinion
from hamkeep.learning.ledger import Held
from hamkeep.learning.model import Model
from hamkeep.learning.order import bulk_end, order, surplus
from hamkeep.learning.reading import Decode, Log, Reader, Rereading, decode_extracts
from hamkeep.mail.document import build_document, build_documents
from hamkeep.mail.extract import Extract
from hamkeep.parallel import BATCH
from hamkeep.store.records import Lesson
from hamkeep.terms import Progress, Verdict, no_progress

__all__ = ["MINIMUM_LESSONS", "Explanation", "Judgement", "Learner", "Opinion"]

MINIMUM_LESSONS = 10  # of each class
UNDO_REACH = 90 * DAY
MOST_UNSAVED = 16  # learning this many again at each start costs less than writing the tables for each
QUICK_REBUILD = 1000  # lessons: about a second, so it is never put off
_REST_PER_LESSON = 0.1  # seconds between longer rebuilds, which holds them to about 1% of a processor

Edition = tuple[int, ...]


class Learner:
    """For one thread at a time. Any number of processes may each have one for the same account."""

    def __init__(
        self,
        settings: FilterSettings,
        options: ClassifierOptions,
        log: Log,
        cache_dir: Path | None,
        clock: Callable[[], float] = time.time,
        decode: Decode = decode_extracts,
        workers: int = 1,  # more fork, which only a command may do
    ) -> None:
        self._log = log
        self._cache = Cache(settings, options, cache_dir)
        self._clock = clock
        self._reader = Reader(log, decode, workers)
        self._enough = False
        self._counted: Edition | None = None
        # The model of the edition `_followed`: in memory, or at the end of a trail.
        self._followed: Edition | None = None
        self._taught: Taught | None = None
        self._trail: Trail | None = None
        self._maintained: Edition | None = None
        self._rebuild_owed = False
        self._rest_until = 0.0

    @property
    def ready(self) -> bool:
        """Whether enough of each class has been taught to move mail."""
        if self._log.edition() != self._counted:
            self._read_log()
        return self._enough

    @property
    def model(self) -> Model:
        """At least as recent as the last `catch_up`."""
        return (self._taught or self._resume() or self._follow(*self._read_log(), no_progress)).model

    def catch_up(self, progress: Progress = no_progress) -> None:
        """Learn what has been added to the log, and unlearn what has left it."""
        if self._log.edition() == self._followed:
            return
        edition, standing = self._read_log()
        if self._taught or self._enough:
            self._follow(edition, standing, progress)
        else:
            self._followed, self._trail = edition, None  # built only if a score is asked for

    def judge(self, extract: Extract) -> Judgement:
        """Until it is `ready`, every verdict is unsure."""
        return self._tempered(self.model.judge(build_document(extract)))

    def explain(self, extract: Extract) -> Explanation:
        return self.explain_all([extract])[0]

    def explain_all(self, extracts: Sequence[Extract]) -> list[Explanation]:
        explanations = map(self.model.explain, build_documents(extracts))
        return [replace(each, judgement=self._tempered(each.judgement)) for each in explanations]

    def maintain(self, *, eager: bool, progress: Progress = no_progress) -> None:
        """Trim the log, rebuild an inexact model and checkpoint. Unless `eager`, a rebuild may be put off."""
        may_rebuild = eager or self._clock() >= self._rest_until
        if self._log.edition() == self._maintained and not (self._rebuild_owed and may_rebuild):
            return
        edition, standing = self._read_log()
        if excess := surplus(standing):
            self._log.trim(lesson.key for lesson in excess)
            edition, standing = self._read_log()
        if self._taught or (self._enough and not self._find_short_trail(edition, standing)):
            self._follow(edition, standing, progress, exactly=may_rebuild or bool(excess))
        self._rebuild_owed = bool(self._taught and not self._taught.exact)
        self._maintained = edition
        if self._save_if_due():
            self._log.compact(self._clock() - UNDO_REACH)

    def release(self) -> None:
        """Drop the tables. They come back from the checkpoint when they are next needed."""
        self._save_if_due()
        if self._taught:
            self._trail, self._taught = self._taught.trail, None

    def _tempered(self, judgement: Judgement) -> Judgement:
        return judgement if self._enough else replace(judgement, verdict=Verdict.UNSURE)

    def _read_log(self) -> tuple[Edition, list[Lesson]]:
        # In this order, a lesson that another process adds in between only causes a second look.
        edition, standing = self._log.edition(), self._log.standing()
        self._enough, self._counted = _is_enough(standing), edition
        return edition, standing

    def _find_short_trail(self, edition: Edition, standing: Sequence[Lesson]) -> bool:
        trail = self._cache.trail_to(order(standing))
        if trail is None or len(trail.lessons) >= MOST_UNSAVED:
            return False
        self._followed, self._trail = edition, trail
        return True

    def _resume(self) -> Taught | None:
        """Load the model without reading the whole log."""
        trail, self._trail = self._trail, None
        if trail and (taught := self._cache.load()) and taught.trail == Trail(trail.checkpoint):
            self._teach(taught, trail.lessons, no_progress)
            self._taught = taught
        return self._taught

    def _follow(
        self, edition: Edition, standing: Sequence[Lesson], progress: Progress, *, exactly: bool = False
    ) -> Taught:
        """Bring the model to the log by the shortest way."""
        wanted = order(standing)
        taught = self._take_best_start(wanted)
        if taught and taught.leads_to(wanted):
            self._teach(taught, wanted[len(taught.held) :], progress)
        elif taught and not exactly and len(wanted) > QUICK_REBUILD:
            taught = self._amend(taught, wanted, bulk_end(standing))
        else:
            taught = None
        if taught is None or (exactly and not taught.exact):
            del taught  # never two sets of tables at once
            taught = self._rebuild(wanted, progress)
        self._taught, self._followed = taught, edition
        return taught

    def _take_best_start(self, wanted: Sequence[Lesson]) -> Taught | None:
        """The model in memory, unless another process has saved one that is nearer to what is wanted.

        The learner lets go of it, so that an interruption leaves nothing half taught behind.
        """
        taught, self._taught, self._trail, self._followed = self._taught, None, None, None
        if taught:
            behind = len(wanted) - len(taught.held) * taught.leads_to(wanted)
            trail = self._cache.trail_to(wanted) if behind >= MOST_UNSAVED else None
            if trail is None or len(trail.lessons) >= behind:
                return taught
        return self._cache.load()

    def _teach(self, taught: Taught, lessons: Sequence[Lesson], progress: Progress) -> None:
        if not lessons:
            return
        pairs = zip(lessons, self._reader.documents(lessons), strict=True)
        for batch in batches(progress(pairs, "Learning", len(lessons)), BATCH):
            taught.model.learn_all([(found, lesson.label, lesson.source) for lesson, found in batch if found])
            taught.held += [Held(*lesson[:3], learned=bool(found)) for lesson, found in batch]
        if taught.trail:
            taught.trail.lessons += lessons
        if taught.model.revises:
            taught.exact = False

    def _amend(self, taught: Taught, wanted: Sequence[Lesson], bulk: int) -> Taught | None:
        """Take back what no longer stands and add what is new. None if only a rebuild will do."""
        standing = {lesson[:3] for lesson in wanted}
        held = {entry[:3] for entry in taught.held}
        gone = [entry for entry in taught.held if entry[:3] not in standing and entry.learned]
        new_in_bulk = sum(lesson[:3] not in held for lesson in wanted[:bulk])
        one_sided = not _is_enough(taught.held)
        if len(gone) > len(wanted) // 10 or new_in_bulk > MOST_UNSAVED or one_sided:
            return None
        if taught.exact or held - standing:
            taught.exact, taught.trail = False, None
        for entry, document in zip(gone, self._reader.documents(gone), strict=True):
            if document is None:
                return None
            taught.model.unlearn(document, entry.label)
        taught.held = [entry for entry in taught.held if entry[:3] in standing]
        self._teach(taught, [lesson for lesson in wanted if lesson[:3] not in held], no_progress)
        return taught

    def _rebuild(self, wanted: Sequence[Lesson], progress: Progress) -> Taught:
        taught = self._cache.empty()
        self._teach(taught, wanted, progress)
        revisions = taught.model.revise(Rereading(self._reader, taught.held))
        taught.exact = True
        work = len(wanted) * (1 + sum(revision.passes for revision in revisions.values()))
        self._rest_until = self._clock() + work * _REST_PER_LESSON if work > QUICK_REBUILD else 0.0
        return taught

    def _save_if_due(self) -> bool:
        taught = self._taught
        if taught is None or (taught.trail and len(taught.trail.lessons) < MOST_UNSAVED):
            return False
        return self._enough and self._cache.save(taught)


def _is_enough(lessons: Sequence[Lesson | Held]) -> bool:
    counts = Counter(lesson.label for lesson in lessons)
    return all(counts[label] >= MINIMUM_LESSONS for label in Label)
