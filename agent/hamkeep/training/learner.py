"""Keeping an account's model in step with its lesson log."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from hamkeep.config.settings import ClassifierOptions, FilterSettings
from hamkeep.errors import HamkeepError
from hamkeep.store.lessons import LessonLog
from hamkeep.store.records import Lesson
from hamkeep.terms import Label, Progress, no_progress
from hamkeep.training import registry
from hamkeep.training.building import Build, CannotSave, current_build, load_build, save_build
from hamkeep.training.features import cache_missing_features
from hamkeep.training.filing_learner import FilingLearner
from hamkeep.training.model import Model
from hamkeep.training.order import surplus
from hamkeep.training.readiness import readiness

logger = logging.getLogger(__name__)


class Learner:
    """It builds in the caller's thread. Any number of processes may each have one for the same account."""

    def __init__(
        self,
        settings: FilterSettings,
        options: ClassifierOptions,
        log: LessonLog,
        directory: Path | None,  # for the checkpoint
        before_fitting: Callable[[], None] = lambda: None,
    ) -> None:
        self.readiness = readiness(dict.fromkeys(Label, 0), settings)  # as of the last `catch_up`
        self.filing: FilingLearner | None = None  # for an account that files mail
        self._settings = settings
        self._recipes = registry.recipes(settings.classifiers, options)
        self._log = log
        self._directory = directory
        self._before_fitting = before_fitting
        self._log_version: tuple[int, ...] | None = None
        self._build: Build | None = None

    @property
    def model(self) -> Model | None:
        """The latest model, or None while the account is still learning."""
        if self.readiness.can_sort and self._build is None:
            self._bring_up_to_date(no_progress)
        return self._build.model if self._build and self.readiness.can_sort else None

    @property
    def awaits_model(self) -> bool:
        """Whether there are enough lessons to sort by, but no model of them yet."""
        return self.readiness.can_sort and self.model is None

    @property
    def failure(self) -> HamkeepError | None:
        """Why the last build failed, if that happened out of the caller's sight."""
        return self.filing.failure if self.filing else None

    def catch_up(self, progress: Progress = no_progress) -> None:
        """Trim a full log, and see to it that the model follows."""
        if self.filing:
            self.filing.catch_up(progress)
        if self._log.version() == self._log_version:
            return
        # In this order, a lesson that another process adds in between only causes a second look.
        version, active = self._log.version(), self._log.active()
        if excess := surplus(active):
            self._log.trim([lesson.key for lesson in excess])
            version, active = self._log.version(), self._log.active()
        self.readiness = readiness(Counter(lesson.label for lesson in active), self._settings)
        if self.readiness.can_sort:
            self._follow(active, progress)
        self._log_version = version

    def wait_for_model(self, progress: Progress = no_progress) -> None:
        """Return once `model` holds every active lesson."""
        self.catch_up(progress)

    def release(self) -> None:
        """Drop the tables, if they can come back from the checkpoint when they are next needed."""
        if self.filing:
            self.filing.release()
        if self._build and self._build.saved:
            self._build = None

    def close(self) -> None:
        """Let go of the account's files."""
        if self.filing:
            self.filing.close()
        self._build = None

    def _follow(self, active: Sequence[Lesson], progress: Progress) -> None:
        self._bring_up_to_date(progress)

    def _bring_up_to_date(self, progress: Progress) -> None:
        cache_missing_features(self._log, progress)
        self._build = current_build(self._log, self._recipes, self._hand_over, progress, self._before_fitting)
        if self._directory:
            try:
                self._build = save_build(self._directory, self._build)
            except CannotSave as error:
                logger.warning("%s", error)  # it is only a cache

    def _hand_over(self) -> Build | None:
        """The learner lets go of its model, so that an interruption leaves nothing half taught."""
        held, self._build = self._build, None
        return load_build(self._directory, self._recipes) if self._directory else held
