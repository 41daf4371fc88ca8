"""Keeping an account's model in step with its lesson log.

An exact model is the one that learning `order(standing)` from nothing would give. New lessons at the end of
that order keep it exact. Any other change is made at once as well as it can be, and a rebuild follows.
"""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Protocol

from hamkeep.api import Document, Label
from hamkeep.config.settings import DAY, ClassifierOptions, FilterSettings
from hamkeep.learning import ledger, registry
from hamkeep.learning.checkpoint import Damaged, Summary, read_checkpoint, read_summary, write_checkpoint
from hamkeep.learning.fingerprint import fingerprint
from hamkeep.learning.judgement import Explanation, Judgement, Opinion
from hamkeep.learning.ledger import Held
from hamkeep.learning.model import Model
from hamkeep.learning.order import bulk_end, order, surplus
from hamkeep.mail.document import build_document
from hamkeep.mail.extract import Extract
from hamkeep.store.records import Lesson
from hamkeep.terms import Progress, Verdict, no_progress

__all__ = ["MINIMUM_LESSONS", "Explanation", "Judgement", "Learner", "Log", "Opinion"]

MINIMUM_LESSONS = 10  # of each class
UNDO_REACH = 90 * DAY
MOST_UNSAVED = 24  # replaying this many at start costs less than writing the tables for each
_QUICK_REBUILD = 1000  # lessons: under a second
_REST_PER_LESSON = 0.1  # seconds between rebuilds, which holds them under 1% of a processor

logger = logging.getLogger(__name__)


class Log(Protocol):
    """What a learner needs of `LessonLog`."""

    def standing(self) -> list[Lesson]: ...
    def edition(self) -> tuple[int, ...]: ...
    def extracts(self, keys: Iterable[bytes]) -> Iterator[bytes | None]: ...
    def trim(self, keys: Iterable[bytes]) -> None: ...
    def compact(self, before: float) -> None: ...


@dataclass
class _Loaded:
    model: Model
    held: list[Held]
    exact: bool = True


class Learner:
    def __init__(
        self,
        settings: FilterSettings,
        options: ClassifierOptions,
        log: Log,
        cache_dir: Path | None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._settings = settings
        self._options = options
        self._log = log
        self._cache_dir = cache_dir
        self._clock = clock
        self._loaded: _Loaded | None = None
        self._counts: Counter[Label] = Counter()
        # The editions of the log that were last counted, learned and maintained.
        self._counted: tuple[int, ...] | None = None
        self._learned: tuple[int, ...] | None = None
        self._maintained: tuple[int, ...] | None = None
        # The model is this checkpoint and then these lessons. Without a checkpoint, it is in memory only.
        self._saved: Summary | None = None
        self._unsaved: list[Lesson] = []
        self._rest_until = 0.0
        self._rebuild_owed = False

    @property
    def ready(self) -> bool:
        """Whether enough of each class has been taught to move mail."""
        if (edition := self._log.edition()) != self._counted:
            self._standing(edition)
        return self._enough()

    @property
    def model(self) -> Model:
        """As of the last `catch_up`."""
        return (self._loaded or self._resume() or self._follow(no_progress)).model

    def catch_up(self, progress: Progress = no_progress) -> None:
        """Learn what has been added to the log, and unlearn what has left it."""
        if self._log.edition() != self._learned and (self._loaded or self.ready):
            self._follow(progress)

    def judge(self, extract: Extract) -> Judgement:
        return self._tempered(self.model.judge(build_document(extract)))

    def explain(self, extract: Extract) -> Explanation:
        explanation = self.model.explain(build_document(extract))
        return replace(explanation, judgement=self._tempered(explanation.judgement))

    def maintain(self, *, eager: bool, progress: Progress = no_progress) -> None:
        """Trim the log, rebuild an inexact model and checkpoint. Unless `eager`, a rebuild may be put off."""
        edition = self._log.edition()
        may_rebuild = eager or self._clock() >= self._rest_until
        if edition == self._maintained and not (self._rebuild_owed and may_rebuild):
            return
        standing = self._standing(edition)
        if excess := surplus(standing):
            self._log.trim(lesson.key for lesson in excess)
            self._rebuild(order(self._standing(edition := self._log.edition())), progress)
            self._learned = edition
        elif self._enough() and (self._loaded or not self._checkpoint_serves(order(standing))):
            self._follow(progress, exactly=may_rebuild, standing=(edition, standing))
        self._maintained = edition
        self._rebuild_owed = self._loaded is not None and not self._loaded.exact
        if self._save_if_due():
            self._log.compact(self._clock() - UNDO_REACH)

    def release(self) -> None:
        """Drop the tables. They come back from the checkpoint when they are next needed."""
        self._save_if_due()
        self._loaded = None

    def _enough(self) -> bool:
        return min(self._counts[label] for label in Label) >= MINIMUM_LESSONS

    def _tempered(self, judgement: Judgement) -> Judgement:
        return judgement if self._enough() else replace(judgement, verdict=Verdict.UNSURE)

    def _standing(self, edition: tuple[int, ...]) -> list[Lesson]:
        # The edition is read first: a lesson added in between then only causes another look.
        standing = self._log.standing()
        self._counts, self._counted = Counter(lesson.label for lesson in standing), edition
        return standing

    def _follow(
        self,
        progress: Progress,
        *,
        exactly: bool = False,
        standing: tuple[tuple[int, ...], list[Lesson]] | None = None,
    ) -> _Loaded:
        """Bring the model to the log by the shortest way."""
        edition, lessons = standing or (edition := self._log.edition(), self._standing(edition))
        wanted = order(lessons)
        loaded = self._best_start(wanted)
        self._loaded = self._learned = None  # so that an interruption leaves nothing half done

        if loaded and _leads_to(loaded, wanted):
            self._teach(loaded, wanted[len(loaded.held) :], progress)
        elif loaded and not exactly and len(wanted) > _QUICK_REBUILD:
            loaded = self._amend(loaded, wanted, bulk_end(lessons))
        else:
            loaded = None
        if loaded is None or (exactly and not loaded.exact):
            del loaded  # two sets of tables would not fit the memory that the service is allowed
            loaded = self._rebuild(wanted, progress)
        self._loaded, self._learned = loaded, edition
        return loaded

    def _best_start(self, wanted: Sequence[Lesson]) -> _Loaded | None:
        """The model in memory, unless another process has saved one that is nearer to what is wanted."""
        reach = len(self._loaded.held) if self._loaded and _leads_to(self._loaded, wanted) else -1
        if self._loaded and len(wanted) - reach < MOST_UNSAVED and reach >= 0:
            return self._loaded
        summary = self._summary()
        if summary and (not self._loaded or (summary.lessons > reach and _is_start(summary, wanted))):
            self._loaded = None
            return self._load()
        return self._loaded

    def _teach(self, loaded: _Loaded, lessons: Sequence[Lesson], progress: Progress) -> None:
        pairs = zip(lessons, _documents(self._log, lessons), strict=True)
        for lesson, document in progress(pairs, "Learning", len(lessons)) if lessons else ():
            learned = document is not None and loaded.model.learn(document, lesson.label, lesson.source)
            loaded.held.append(Held(lesson.number, lesson.key, lesson.label, learned))
        if self._saved:
            self._unsaved += lessons
        if lessons and loaded.model.revises:
            loaded.exact = False

    def _amend(self, loaded: _Loaded, wanted: Sequence[Lesson], bulk: int) -> _Loaded | None:
        """Take back what no longer stands and add what is new. None if only a rebuild will do."""
        standing = {lesson[:3] for lesson in wanted}
        held = {entry[:3] for entry in loaded.held}
        gone = [entry for entry in loaded.held if entry[:3] not in standing and entry.learned]
        if (
            len(gone) > len(wanted) // 10
            or sum(lesson[:3] not in held for lesson in wanted[:bulk]) > MOST_UNSAVED
        ):
            return None
        if loaded.exact or held - standing:
            loaded.exact, self._saved = False, None
        for entry, document in zip(gone, _documents(self._log, gone), strict=True):
            if document is None:
                return None
            loaded.model.unlearn(document, entry.label)
        loaded.held = [entry for entry in loaded.held if entry[:3] in standing]
        self._teach(loaded, [lesson for lesson in wanted if lesson[:3] not in held], no_progress)
        return loaded

    def _rebuild(self, wanted: Sequence[Lesson], progress: Progress) -> _Loaded:
        self._loaded = self._learned = self._saved = None
        loaded = _Loaded(self._empty_model(), [])
        self._teach(loaded, wanted, progress)
        loaded.model.revise(_Rereading(self._log, [entry for entry in loaded.held if entry.learned]))
        loaded.exact = True
        if len(wanted) > _QUICK_REBUILD:
            self._rest_until = self._clock() + len(wanted) * _REST_PER_LESSON
        self._loaded = loaded
        self._save_if_due()
        return loaded

    def _resume(self) -> _Loaded | None:
        """After `release`, without reading the whole log."""
        saved, unsaved = self._saved, self._unsaved
        if not (saved and self._learned and saved == self._summary()):
            return None
        if (loaded := self._load()) and self._saved == saved:
            self._teach(loaded, unsaved, no_progress)
            self._loaded = loaded
        return self._loaded

    @cached_property
    def _recipes(self) -> dict[str, registry.Recipe]:
        return registry.recipes(self._settings.classifiers, self._options)

    @cached_property
    def _fingerprint(self) -> str:
        return fingerprint(self._recipes)

    def _empty_model(self) -> Model:
        return Model(registry.create(self._recipes), self._settings)

    def _checkpoint_serves(self, wanted: Sequence[Lesson]) -> bool:
        summary = self._summary()
        return bool(summary and len(wanted) - summary.lessons < MOST_UNSAVED and _is_start(summary, wanted))

    def _summary(self) -> Summary | None:
        try:
            summary = read_summary(self._cache_dir) if self._cache_dir else None
        except (OSError, Damaged):
            return None
        return summary if summary and summary.fingerprint == self._fingerprint else None

    def _load(self) -> _Loaded | None:
        assert self._cache_dir
        self._saved, self._unsaved = None, []
        try:
            summary, arrays = read_checkpoint(self._cache_dir)
        except (OSError, Damaged):
            logger.warning("The model in %s is damaged; rebuilding it from the lessons", self._cache_dir)
            return None
        model = self._empty_model()
        if summary.fingerprint != self._fingerprint or not model.load_state(arrays):
            return None
        self._saved = summary
        return _Loaded(model, ledger.unpack(arrays), summary.exact)

    def _save_if_due(self) -> bool:
        loaded = self._loaded
        if not (loaded and self._cache_dir) or (self._saved and len(self._unsaved) < MOST_UNSAVED):
            return False
        if not self._enough() or (arrays := loaded.model.export_state()) is None:
            return False
        summary = Summary(self._fingerprint, len(loaded.held), ledger.digest(loaded.held), loaded.exact)
        try:
            write_checkpoint(self._cache_dir, summary, {**arrays, **ledger.pack(loaded.held)})
        except OSError as error:  # it is only a cache
            logger.warning("The model cannot be saved in %s: %s", self._cache_dir, error.strerror)
            return False
        self._saved, self._unsaved = summary, []
        return True


class _Rereading:
    """Lessons as documents, read again for each pass, since all of them would not fit in memory."""

    def __init__(self, log: Log, held: Sequence[Held]) -> None:
        self._log = log
        self._held = held

    def __len__(self) -> int:
        return len(self._held)

    def __iter__(self) -> Iterator[tuple[Document, Label]]:
        pairs = zip(_documents(self._log, self._held), self._held, strict=True)
        return ((document, entry.label) for document, entry in pairs if document is not None)

    def __contains__(self, lesson: object) -> bool:
        return lesson in iter(self)


def _documents(log: Log, lessons: Sequence[Lesson | Held]) -> Iterator[Document | None]:
    for lesson, packed in zip(lessons, log.extracts(lesson.key for lesson in lessons), strict=True):
        try:
            extract = None if packed is None else Extract.unpack(packed)
        except ValueError:
            logger.warning("Lesson %d is damaged, and is left out", lesson.number)
            extract = None
        yield None if extract is None else build_document(extract)


def _leads_to(loaded: _Loaded, wanted: Sequence[Lesson]) -> bool:
    if not loaded.exact or len(loaded.held) > len(wanted):
        return False
    return all(entry[:3] == lesson[:3] for entry, lesson in zip(loaded.held, wanted, strict=False))


def _is_start(summary: Summary, wanted: Sequence[Lesson]) -> bool:
    return summary.exact and summary.digest == ledger.digest(wanted[: summary.lessons])
