"""Getting the model of the active lessons: load the saved one, append to it, or fit one anew.

All three give the model that `fit_model` would, so it depends on the active lessons alone.
"""

import hashlib
import logging
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from hamkeep.api import State
from hamkeep.config import Account
from hamkeep.errors import HamkeepError, UsageError
from hamkeep.store.lessons import LessonLog
from hamkeep.store.records import FilingLesson, Lesson
from hamkeep.terms import Progress, no_progress
from hamkeep.training import registry
from hamkeep.training.calibration import Calibration
from hamkeep.training.checkpoint import read_checkpoint, write_checkpoint
from hamkeep.training.checkpoint_header import Contradiction, Damaged, Header, OtherLayout
from hamkeep.training.corrections import overruled_lessons
from hamkeep.training.ensemble import Ensemble
from hamkeep.training.features import read_cases
from hamkeep.training.fingerprint import model_fingerprint
from hamkeep.training.fitting import append_lessons, fit_model
from hamkeep.training.model import Model
from hamkeep.training.near_copies import NearCopies
from hamkeep.training.order import fitted_count, surplus
from hamkeep.training.registry import Recipe
from hamkeep.training.senders import SenderTable

logger = logging.getLogger(__name__)


class Build(NamedTuple):
    """A model, and what it was made from."""

    model: Model
    header: Header
    saved: bool = False


class CannotSave(HamkeepError):
    """The model's folder cannot be written to."""


def current_build(
    log: LessonLog,
    recipes: Mapping[str, Recipe],
    last: Callable[[], Build | None],
    progress: Progress = no_progress,
    before_fitting: Callable[[], None] = lambda: None,
) -> Build:
    """Return the model of the active lessons, and write nothing. It uses up the build that `last` gives."""
    active = log.active()
    if excess := set(surplus(active)):
        active = [lesson for lesson in active if lesson not in excess]
    start = last()
    missing = start and lessons_to_append(start.header, model_fingerprint(recipes), active)
    if start and missing == []:
        return start

    read = partial(read_cases, log)
    overruled = overruled_lessons(active, SenderTable(log), read)
    if start and missing and _overruled_in(start.model) == overruled - {each.number for each in missing}:
        model = append_lessons(start.model, missing, read, overruled)
    else:
        del start  # never two sets of tables at once
        before_fitting()
        model = fit_model(active, read, recipes, overruled, progress)
    made_of = (
        model_fingerprint(recipes),
        options_of(recipes),
        model.ensemble.absent,
        len(active),
        digest_of(active),
    )
    return Build(model, Header(*made_of, model.suspects))


def account_build(account: Account, log: LessonLog, progress: Progress) -> Build:
    """Return `current_build` by this account's settings, starting from its saved model."""
    recipes = registry.recipes(account.filter.classifiers, account.classifiers)
    return current_build(log, recipes, partial(load_build, account.models, recipes), progress)


def options_of(recipes: Mapping[str, Recipe]) -> dict[str, Any]:
    return {name: recipe.options.model_dump(mode="json") for name, recipe in recipes.items()}


def lessons_to_append(header: Header, fingerprint: str, active: Sequence[Lesson]) -> list[Lesson] | None:
    """Return the lessons that came after this model, or None if appending them would not be enough."""
    if header.fingerprint != fingerprint or header.absent or fitted_count(active) > header.lessons:
        return None
    return list(active[header.lessons :]) if header.digest == digest_of(active[: header.lessons]) else None


def load_build(directory: Path, recipes: Mapping[str, Recipe], *, verify: bool = True) -> Build | None:
    """Return the saved model if today's code can use it, even if the lessons or the options have changed."""
    if not (saved := read_published(directory, verify=verify)):
        return None
    header, arrays = saved
    if header.fingerprint != model_fingerprint(recipes):
        try:
            recipes = registry.recipes(header.options, header.options)
        except UsageError:
            return None
        if header.fingerprint != model_fingerprint(recipes):
            return None
    ensemble = Ensemble.from_state(recipes, arrays, header.absent)
    model = Model(ensemble, Calibration.from_state(arrays), header.suspects, NearCopies.from_state(arrays))
    return Build(model, header._replace(absent=ensemble.absent), saved=True)


def save_build(directory: Path, build: Build) -> Build:
    """Publish it in place of the last one. Whoever has that one open can go on using it."""
    if build.saved:
        return build
    arrays, absent = build.model.ensemble.export_state()
    header = build.header._replace(absent=absent)
    arrays = {**arrays, **build.model.calibration.export_state(), **build.model.copies.export_state()}
    publish(directory, header, arrays)
    return build._replace(saved=True)


def read_published(directory: Path, *, verify: bool) -> tuple[Header, dict[str, NDArray[Any]]] | None:
    """Return the checkpoint's header and arrays, or None if there is none that can be read."""
    try:
        return read_checkpoint(directory, verify=verify)
    except (FileNotFoundError, NotADirectoryError, OtherLayout):
        return None
    except (OSError, Damaged):
        logger.warning("The model in %s is damaged; rebuilding it from the lessons", directory)
        return None


def publish(directory: Path, header: Header, arrays: State) -> None:
    try:
        write_checkpoint(directory, header, arrays)
    except OSError as error:
        raise CannotSave(f"the model cannot be saved in {directory}: {error.strerror}") from None


def _overruled_in(model: Model) -> set[int]:
    return {number for number, why in model.suspects.items() if why == Contradiction.CORRECTIONS}


def digest_of(lessons: Sequence[Lesson | FilingLesson]) -> str:
    # Numbers alone would not tell this log from another one, restored or imported in its place.
    spelt = [f"{number} {key.hex()} {label} {source} {at}," for number, key, label, source, at in lessons]
    return hashlib.sha256("".join(spelt).encode()).hexdigest()
