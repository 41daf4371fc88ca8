"""An account's saved model. It is only a cache: whatever goes wrong here costs a rebuild and no more."""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from hamkeep.config.settings import FilterSettings
from hamkeep.store.records import Lesson
from hamkeep.training.checkpoint import read_checkpoint, write_checkpoint
from hamkeep.training.checkpoint_header import Damaged, OtherLayout, Summary, read_summary
from hamkeep.training.ensemble import Ensemble
from hamkeep.training.fingerprint import fingerprint, save_notes
from hamkeep.training.model import Model
from hamkeep.training.order import fitted_count
from hamkeep.training.registry import Recipe

logger = logging.getLogger(__name__)


class Extent(NamedTuple):
    """The lessons that a model holds."""

    lessons: int
    digest: str

    @classmethod
    def of(cls, lessons: Sequence[Lesson]) -> Self:
        # Numbers alone would not tell this log from another one, restored or imported in its place.
        spelt = (f"{number} {key.hex()} {label} {source} {at}," for number, key, label, source, at in lessons)
        return cls(len(lessons), hashlib.sha256("".join(spelt).encode()).hexdigest())

    def leads_to(self, active: Sequence[Lesson]) -> bool:
        """Whether appending the rest of these lessons gives their model."""
        return fitted_count(active) <= self.lessons and self == self.of(active[: self.lessons])


class Cache:
    def __init__(self, directory: Path, recipes: Mapping[str, Recipe], settings: FilterSettings) -> None:
        self._directory = directory
        self._recipes = recipes
        self._settings = settings
        self._fingerprint = fingerprint(recipes, directory)  # now, before an upgrade can change the files

    def load(self, active: Sequence[Lesson]) -> tuple[Model, Extent] | None:
        """If this code made it, with these options, and it leads to these lessons."""
        try:
            summary = read_summary(self._directory)
            extent = Extent(summary.lessons, summary.digest)
            if summary.fingerprint != self._fingerprint or not extent.leads_to(active):
                return None
            same, arrays = read_checkpoint(self._directory)
        except (FileNotFoundError, NotADirectoryError, OtherLayout):
            return None
        except (OSError, Damaged):
            logger.warning("The model in %s is damaged; rebuilding it from the lessons", self._directory)
            return None
        if same != summary:  # another process has just replaced it
            return self.load(active)
        model = Model.from_state(Ensemble(self._recipes), arrays, summary.suspects, self._settings)
        return (model, extent) if model else None

    def save(self, model: Model, extent: Extent) -> bool:
        if (arrays := model.export_state()) is None:
            return False
        try:
            write_checkpoint(self._directory, Summary(self._fingerprint, *extent, model.suspects), arrays)
        except OSError as error:
            logger.warning("The model cannot be saved in %s: %s", self._directory, error.strerror)
            return False
        save_notes(self._directory)
        return True
