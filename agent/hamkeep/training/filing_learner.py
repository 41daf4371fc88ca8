"""Keeping an account's filing model in step with its lessons."""

import logging
from collections.abc import Sequence
from pathlib import Path

from hamkeep.config import Account
from hamkeep.errors import HamkeepError
from hamkeep.store.filings import FilingLog
from hamkeep.store.records import FilingLesson
from hamkeep.terms import Progress, no_progress
from hamkeep.training import registry
from hamkeep.training.building import CannotSave
from hamkeep.training.features import cache_missing_features
from hamkeep.training.filing_builds import (
    FilingBuild,
    current_filing,
    filing_surplus,
    load_filing,
    save_filing,
    with_latest_drags,
)
from hamkeep.training.filing_model import FilingModel
from hamkeep.training.registry import FilerRecipe

logger = logging.getLogger(__name__)


def filer_of(account: Account) -> FilerRecipe | None:
    """Return None if the account files nothing, or its filer cannot be loaded."""
    if not account.file_into:
        return None
    return registry.filer_recipe(account.filer, account.filers, account.config_file)


def exact_filing_model(account: Account, log: FilingLog, progress: Progress) -> FilingModel | None:
    """Return the model of all the active lessons, for a command that can wait. It writes nothing."""
    recipe = filer_of(account)
    return recipe and current_filing(log, recipe, load_filing(account.models, recipe), progress).model


def published_filing_model(account: Account, log: FilingLog, *, verify: bool = True) -> FilingModel | None:
    """Return the model that the service files by, for a caller that cannot wait."""
    recipe = filer_of(account)
    return recipe and with_latest_drags(log, recipe, load_filing(account.models, recipe, verify=verify))


class FilingLearner:
    """It builds in the caller's thread."""

    def __init__(self, recipe: FilerRecipe, log: FilingLog, models: Path) -> None:
        self._recipe = recipe
        self._log = log
        self._models = models
        self._build: FilingBuild | None = None
        self._version: object = None

    @property
    def failure(self) -> HamkeepError | None:
        """Why the last build failed, if that happened out of the caller's sight."""
        return None

    def model(self) -> FilingModel | None:
        """Return the latest model, or None if there is none that can be used."""
        return (self._build or self._bring_up_to_date(no_progress)).model

    def catch_up(self, progress: Progress = no_progress) -> None:
        """Trim a full log, and see to it that the model follows."""
        if self._has_changed():
            self._trimmed()
            self._bring_up_to_date(progress)

    def wait_for_model(self, progress: Progress = no_progress) -> None:
        """Return once `model` holds every active lesson."""
        self.catch_up(progress)

    def release(self) -> None:
        self._build = None

    def close(self) -> None:
        self.release()

    def _bring_up_to_date(self, progress: Progress) -> FilingBuild:
        self._build = None
        cache_missing_features(self._log.lessons, progress)
        build = current_filing(self._log, self._recipe, load_filing(self._models, self._recipe), progress)
        try:
            build = save_filing(self._models, build)
        except CannotSave as error:
            logger.warning("%s", error)  # it is only a cache
        self._build = build
        return build

    def _has_changed(self) -> bool:
        """Whether the active lessons may have, since this was last asked."""
        before, self._version = self._version, (self._log.version(), self._log.lessons.version())
        return before != self._version

    def _trimmed(self) -> Sequence[FilingLesson]:
        """Trim a full log, and return the active lessons."""
        active = self._log.active()
        if excess := filing_surplus(active):
            self._log.trim([lesson.key for lesson in excess])
            return self._log.active()
        return active
