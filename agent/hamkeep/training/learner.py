"""Keeping an account's model in step with its lesson log.

A model is a checkpoint and the lessons appended since. Any other change to the log is met by a rebuild, so
the model is always the one that `build_model` would give for the lessons that stand.
"""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from hamkeep.config.settings import DAY, ClassifierOptions, FilterSettings
from hamkeep.mail.document import build_document, build_documents
from hamkeep.mail.extract import Extract
from hamkeep.store.records import Lesson
from hamkeep.terms import Progress, Verdict, no_progress
from hamkeep.training import registry
from hamkeep.training.cache import Cache, Extent
from hamkeep.training.fitting import build_model
from hamkeep.training.judgement import Explanation, Judgement
from hamkeep.training.model import Model
from hamkeep.training.needs import Stage, readiness
from hamkeep.training.order import surplus
from hamkeep.training.reading import Decode, Log, Reader, decode_extracts

UNDO_REACH = 90 * DAY
MOST_UNSAVED = 16  # appending this many again at each start costs less than writing the tables for each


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
        before_rebuild: Callable[[], None] = lambda: None,
    ) -> None:
        self.outlook: str | None = None  # as of the last `catch_up`
        self._settings = settings
        self._recipes = registry.recipes(settings.classifiers, options)
        self._log = log
        self._cache = cache_dir and Cache(cache_dir, self._recipes, settings)
        self._clock = clock
        self._before_rebuild = before_rebuild
        self._read = Reader(log, decode, workers).read
        self._edition: tuple[int, ...] | None = None  # of the log, when it was last followed
        self._enough = False
        self._in_memory: tuple[Model, Extent] | None = None
        self._saved = False  # whether the checkpoint is near enough to stand in for what is in memory
        self._saved_lessons = 0

    @property
    def ready(self) -> bool:
        """Whether enough has been taught to move mail."""
        self.catch_up()
        return self._enough

    @property
    def model(self) -> Model:
        """At least as recent as the last `catch_up`."""
        return self._in_memory[0] if self._in_memory else self._follow(self._log.active(), no_progress)

    def catch_up(self, progress: Progress = no_progress) -> None:
        """Trim a full log, bring the model up to it, and save that if it is worth it."""
        if self._log.version() == self._edition:
            return
        # In this order, a lesson that another process adds in between only causes a second look.
        version, active = self._log.version(), self._log.active()
        if excess := surplus(active):
            self._log.trim(lesson.key for lesson in excess)
            version, active = self._log.version(), self._log.active()
        stage, _, self.outlook = readiness(Counter(lesson.label for lesson in active), self._settings)
        self._enough = stage != Stage.LEARNING
        if self._enough:
            self._follow(active, progress)
        else:
            self._in_memory = None  # built only if a score is asked for
        self._edition = version

    def judge(self, extract: Extract) -> Judgement:
        """Until it is `ready`, every verdict is unsure."""
        return self._tempered(self.model.judge(build_document(extract)))

    def explain(self, extract: Extract) -> Explanation:
        return self.explain_all([extract])[0]

    def explain_all(self, extracts: Sequence[Extract]) -> list[Explanation]:
        explanations = map(self.model.explain, build_documents(extracts))
        return [replace(each, judgement=self._tempered(each.judgement)) for each in explanations]

    def release(self) -> None:
        """Drop the tables, if they can come back from the checkpoint when they are next needed."""
        if self._saved:
            self._in_memory = None

    def _tempered(self, judgement: Judgement) -> Judgement:
        return judgement if self._enough else replace(judgement, verdict=Verdict.UNSURE)

    def _follow(self, active: Sequence[Lesson], progress: Progress) -> Model:
        # The learner lets go of the model meanwhile, so that an interruption leaves nothing half taught.
        start, self._in_memory = self._in_memory, None
        model = self._extend(start, active)
        if not model and self._cache and (start := self._cache.load(active)):
            self._saved, self._saved_lessons = True, start[1].lessons
            model = self._extend(start, active)
        if not model:
            del start  # never two sets of tables at once
            self._before_rebuild()
            model = build_model(active, self._read, self._recipes, self._settings, progress)
            self._saved = False
        self._in_memory = model, Extent.of(active)
        if (
            self._cache
            and self._enough
            and (not self._saved or len(active) >= self._saved_lessons + MOST_UNSAVED)
        ):
            self._saved, self._saved_lessons = self._cache.save(*self._in_memory), len(active)
            self._log.compact(self._clock() - UNDO_REACH)
        return model

    def _extend(self, start: tuple[Model, Extent] | None, active: Sequence[Lesson]) -> Model | None:
        if start is None or not start[1].leads_to(active):
            return None
        model, extent = start
        suspects = len(model.suspects)
        if not all(map(model.append, self._read(active[extent.lessons :]))):
            return None
        self._saved &= len(model.suspects) == suspects  # `status` reads them from the checkpoint
        return model


def model_in_memory(
    settings: FilterSettings, options: ClassifierOptions, log: Log, cache_dir: Path, progress: Progress
) -> Model:
    """The model that a `Learner` would come to, with nothing trimmed, compacted or saved on the way."""
    recipes, read = registry.recipes(settings.classifiers, options), Reader(log, decode_extracts, 1).read
    active = log.active()
    excess = set(surplus(active))
    active = [lesson for lesson in active if lesson not in excess]
    if saved := Cache(cache_dir, recipes, settings).load(active):
        if all(map(saved[0].append, read(active[saved[1].lessons :]))):
            return saved[0]
        del saved  # never two sets of tables at once
    return build_model(active, read, recipes, settings, progress)
