"""The service's learners: the builder makes each next model, while the last one goes on answering."""

from collections.abc import Callable, Sequence
from pathlib import Path

from hamkeep.config import Account
from hamkeep.errors import HamkeepError
from hamkeep.service.build_schedule import BuildSchedule
from hamkeep.service.builder import Builder
from hamkeep.store.filings import FilingLog
from hamkeep.store.lessons import LessonLog
from hamkeep.store.records import Lesson
from hamkeep.terms import Progress, no_progress
from hamkeep.training.building import lessons_to_append, load_build, options_of
from hamkeep.training.checkpoint_header import saved_header, stamp
from hamkeep.training.filing_builds import filing_folder, filing_to_append, load_filing, with_latest_drags
from hamkeep.training.filing_learner import FilingLearner, filer_of
from hamkeep.training.filing_model import FilingModel
from hamkeep.training.fingerprint import filer_fingerprint, model_fingerprint
from hamkeep.training.learner import Learner
from hamkeep.training.model import Model
from hamkeep.training.registry import FilerRecipe
from hamkeep.training.worker import Job

_QUICKLY_FITTED = 3000  # filing lessons, which take about two seconds


class BackgroundLearner(Learner):
    def __init__(
        self, account: Account, log: LessonLog, directory: Path, builder: Builder, wake: Callable[[], None]
    ) -> None:
        """`directory` holds the account's state. `wake` is called from another thread as a build ends."""
        self._models = models = directory / account.models.name
        super().__init__(account.filter, account.classifiers, log, models)
        self._fingerprint = model_fingerprint(self._recipes)
        job = Job(str(directory), str(models), options_of(self._recipes), self._fingerprint)
        self._schedule = BuildSchedule(account.name, job, builder, wake)
        self._verified: tuple[int, ...] | None = None  # the checkpoint whose checksums were found right
        if filer := filer_of(account):
            options = {filer.name: filer.options.model_dump(mode="json")}
            job = job._replace(options=options, fingerprint=filer_fingerprint(filer), filing=True)
            schedule = BuildSchedule(account.name, job, builder, wake)
            self.filing = BackgroundFilingLearner(filer, FilingLog(log.file), models, schedule)

    @property
    def model(self) -> Model | None:
        """The last model that was published. None if there is none that can be used, until one is built."""
        if not self.readiness.can_sort:
            return None
        if (published := stamp(self._models)) != self._verified or self._build is None:
            self._build = load_build(self._models, self._recipes, verify=published != self._verified)
            self._verified = published if self._build else None
        if self._build:
            return self._build.model
        self._schedule.hurry()
        return None

    @property
    def failure(self) -> HamkeepError | None:
        return self._schedule.failure or super().failure

    def catch_up(self, progress: Progress = no_progress) -> None:
        self._schedule.note_outcome()
        super().catch_up(progress)
        if not self.readiness.can_sort:
            self._schedule.clear()
        self._schedule.start_if_due()

    def wait_for_model(self, progress: Progress = no_progress) -> None:
        self.catch_up(progress)
        if failure := self._schedule.wait():
            raise HamkeepError(*failure.args)  # not BuildFailed, which leaves a pass unharmed

    def close(self) -> None:
        self._schedule.cancel()
        super().close()

    def _follow(self, active: Sequence[Lesson], progress: Progress) -> None:
        header = saved_header(self._models)
        self._schedule.plan(header and lessons_to_append(header, self._fingerprint, active))


class BackgroundFilingLearner(FilingLearner):
    def __init__(self, recipe: FilerRecipe, log: FilingLog, models: Path, schedule: BuildSchedule) -> None:
        super().__init__(recipe, log, models)
        self._schedule = schedule
        self._verified: tuple[int, ...] | None = None

    @property
    def failure(self) -> HamkeepError | None:
        return self._schedule.failure

    def model(self) -> FilingModel | None:
        """The last model that was published, with the user's drags since. Mail never waits for one."""
        published = stamp(filing_folder(self._models))
        build = load_filing(self._models, self._recipe, verify=published != self._verified)
        self._verified = published if build else None
        if published and not build:
            self._schedule.hurry()
        return with_latest_drags(self._log, self._recipe, build)

    def catch_up(self, progress: Progress = no_progress) -> None:
        self._schedule.note_outcome()
        if self._has_changed():
            active, header = self._trimmed(), saved_header(filing_folder(self._models))
            if header or active:
                self._schedule.plan(header and filing_to_append(header, self._recipe, active))
        self._schedule.start_if_due()

    def wait_for_model(self, progress: Progress = no_progress) -> None:
        """Spam waits too, so this is only for a first build or a quick one, and a failure is passed over."""
        self.catch_up()
        if self._log.count() <= _QUICKLY_FITTED or not stamp(filing_folder(self._models)):
            self._schedule.wait()

    def close(self) -> None:
        self._schedule.cancel()
