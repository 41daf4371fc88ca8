"""An account's saved model. It is only a cache: whatever goes wrong here costs a rebuild and no more."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from hamkeep.config.settings import ClassifierOptions, FilterSettings
from hamkeep.learning import ledger, registry
from hamkeep.learning.checkpoint import Damaged, Summary, read_checkpoint, read_summary, write_checkpoint
from hamkeep.learning.fingerprint import fingerprint
from hamkeep.learning.ledger import Held
from hamkeep.learning.model import Model
from hamkeep.store.records import Lesson

logger = logging.getLogger(__name__)


@dataclass
class Trail:
    """The way to a model: this checkpoint, and then these lessons."""

    checkpoint: Summary
    lessons: list[Lesson] = field(default_factory=list)


@dataclass
class Taught:
    """A model in memory."""

    model: Model
    held: list[Held] = field(default_factory=list)
    exact: bool = True
    trail: Trail | None = None  # None if no checkpoint leads to it

    def leads_to(self, wanted: Sequence[Lesson]) -> bool:
        """Whether it holds the first of these lessons, in this order, and no trace of any other."""
        pairs = zip(self.held, wanted, strict=False)
        return self.exact and len(self.held) <= len(wanted) and all(a[:3] == b[:3] for a, b in pairs)


class Cache:
    def __init__(self, settings: FilterSettings, options: ClassifierOptions, directory: Path | None) -> None:
        self._settings = settings
        self._options = options
        self._directory = directory

    def empty(self) -> Taught:
        return Taught(Model(registry.create(self._recipes), self._settings))

    def summary(self) -> Summary | None:
        """Of the checkpoint, if there is one that this code made with these options."""
        try:
            summary = read_summary(self._directory) if self._directory else None
        except (OSError, Damaged):
            return None
        return summary if summary and summary.fingerprint == self._fingerprint else None

    def trail_to(self, wanted: Sequence[Lesson]) -> Trail | None:
        """The way from the checkpoint to the exact model of these lessons, found without loading tables."""
        summary = self.summary()
        if not (summary and summary.exact and summary.digest == ledger.digest(wanted[: summary.lessons])):
            return None
        rest = list(wanted[summary.lessons :])
        return None if rest and summary.revised else Trail(summary, rest)

    def load(self) -> Taught | None:
        if not (self._directory and self.summary()):
            return None
        try:
            summary, arrays = read_checkpoint(self._directory)
        except (OSError, Damaged):
            logger.warning("The model in %s is damaged; rebuilding it from the lessons", self._directory)
            return None
        model = self.empty().model
        if summary.fingerprint != self._fingerprint or not model.load_state(arrays):
            return None
        return Taught(model, ledger.unpack(arrays), summary.exact, Trail(summary))

    def save(self, taught: Taught) -> bool:
        if not self._directory or (arrays := taught.model.export_state()) is None:
            return False
        held = taught.held
        summary = Summary(
            self._fingerprint, len(held), ledger.digest(held), taught.exact, taught.model.revises
        )
        try:
            write_checkpoint(self._directory, summary, {**arrays, **ledger.pack(held)})
        except OSError as error:
            logger.warning("The model cannot be saved in %s: %s", self._directory, error.strerror)
            return False
        taught.trail = Trail(summary)
        return True

    @cached_property
    def _recipes(self) -> dict[str, registry.Recipe]:
        return registry.recipes(self._settings.classifiers, self._options)

    @cached_property
    def _fingerprint(self) -> str:
        return fingerprint(self._recipes)
