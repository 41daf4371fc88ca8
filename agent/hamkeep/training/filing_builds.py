"""Getting the model of the active filing lessons: load the saved one, append to it, or fit one anew."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hamkeep.batching import batches
from hamkeep.store.filings import FilingLog
from hamkeep.store.records import FilingLesson
from hamkeep.terms import Progress, no_progress
from hamkeep.training.building import digest_of, publish, read_published
from hamkeep.training.checkpoint_header import Header
from hamkeep.training.features import read_documents
from hamkeep.training.filing_model import FilingModel
from hamkeep.training.fingerprint import filer_fingerprint
from hamkeep.training.order import LOG_LIMIT, LOG_SLACK
from hamkeep.training.registry import FilerRecipe

_MOST_TOGETHER = 50  # drags of one sitting that are held in memory
_LAST_LESSON = "last_lesson"
_MOST_AHEAD = 50  # drags that a caller learns for itself. It takes a few milliseconds for each


class FilingBuild(NamedTuple):
    model: FilingModel
    header: Header
    last_lesson: int  # the highest number among its lessons
    saved: bool = False


def filing_folder(models: Path) -> Path:
    """Return where the filing model is saved, given the account's folder of models."""
    return models / "filing"


def current_filing(
    log: FilingLog, recipe: FilerRecipe, start: FilingBuild | None, progress: Progress = no_progress
) -> FilingBuild:
    """Return the model of the active lessons, and write nothing. It uses up `start`."""
    active = log.active()
    if excess := set(filing_surplus(active)):
        active = [lesson for lesson in active if lesson not in excess]
    missing = start and filing_to_append(start.header, recipe, active)
    if start and missing == []:
        return start
    model = start.model if start and missing else FilingModel(recipe)
    _teach(model, log, missing or active, progress)
    header = Header(filer_fingerprint(recipe), {}, [], len(active), digest_of(active), {})
    return FilingBuild(model, header, max((lesson.number for lesson in active), default=0))


def filing_to_append(
    header: Header, recipe: FilerRecipe, active: Sequence[FilingLesson]
) -> list[FilingLesson] | None:
    """Return the lessons that came after this model, or None if appending them would not be enough."""
    if header.fingerprint != filer_fingerprint(recipe) or header.absent:
        return None
    known, missing = active[: header.lessons], active[header.lessons :]
    splits_a_sitting = known and missing and _sitting(known[-1]) == _sitting(missing[0])
    return list(missing) if header.digest == digest_of(known) and not splits_a_sitting else None


def load_filing(models: Path, recipe: FilerRecipe, *, verify: bool = True) -> FilingBuild | None:
    """Return the saved model if this filer made it, even if the lessons have changed."""
    if not (saved := read_published(filing_folder(models), verify=verify)):
        return None
    header, arrays = saved
    if header.fingerprint != filer_fingerprint(recipe):
        return None
    last_lesson = int(arrays.pop(_LAST_LESSON)[0])
    model = FilingModel.from_state(recipe, arrays)
    return FilingBuild(model, header._replace(absent=[recipe.name] * model.absent), last_lesson, saved=True)


def save_filing(models: Path, build: FilingBuild) -> FilingBuild:
    if not build.saved:
        with suppress(OSError):  # `publish` will say so
            models.mkdir(mode=0o700, exist_ok=True)
        arrays = {**build.model.export_state(), _LAST_LESSON: np.array([build.last_lesson])}
        publish(filing_folder(models), build.header, arrays)
    return build._replace(saved=True)


def with_latest_drags(
    log: FilingLog, recipe: FilerRecipe, published: FilingBuild | None
) -> FilingModel | None:
    """Return the published model, with the drags that it lacks, so that they count before the next build.

    It uses up `published`. Without one, only an account's first few lessons make a model.
    """
    if published:
        model, lacking = published.model, log.explicit_after(published.last_lesson, _MOST_AHEAD)
    elif log.count() <= _MOST_AHEAD:
        model, lacking = FilingModel(recipe), log.active()
    else:
        return None
    _teach(model, log, lacking)
    return model


def filing_surplus(active: Sequence[FilingLesson]) -> list[FilingLesson]:
    """What to trim from a full log: the oldest of the fullest folders, so that a quiet one keeps its own."""
    if len(active) <= LOG_LIMIT + LOG_SLACK:
        return []
    newer: Counter[str] = Counter()
    ranks = {}
    for lesson in reversed(active):
        ranks[lesson] = newer[lesson.folder]
        newer[lesson.folder] += 1
    return sorted(ranks, key=ranks.__getitem__)[LOG_LIMIT:]


def _teach(
    model: FilingModel, log: FilingLog, lessons: Sequence[FilingLesson], progress: Progress = no_progress
) -> None:
    documents = read_documents(log.lessons, [lesson.key for lesson in lessons])
    shown: Iterable[FilingLesson] = lessons
    if len(lessons) > _MOST_AHEAD:
        shown = progress(lessons, "Learning your folders", len(lessons))
    for _, sitting in groupby(zip(shown, documents, strict=True), key=lambda pair: _sitting(pair[0])):
        for some in batches(sitting, _MOST_TOGETHER):
            readable = [(document, lesson.folder) for lesson, document in some if document]
            model.learn_together(readable, explicit=not some[0][0].source.inferred)


def _sitting(lesson: FilingLesson) -> object:
    """Return a value that the drags of one pass share. Any other lesson has its own."""
    return (lesson.number,) if lesson.source.inferred else lesson.at
