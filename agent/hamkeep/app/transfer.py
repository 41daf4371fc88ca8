"""An account's lessons as a file: gzipped JSON lines, a heading and then one lesson a line.

The heading also holds what `allow` and `block` added. Format 2 is format 1 with filing lessons, which have a
folder in place of a label.
"""

import base64
import gzip
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import Field, TypeAdapter

from hamkeep.api import Label
from hamkeep.app.access import reading, writing
from hamkeep.app.lists import adopt_senders
from hamkeep.batching import batches
from hamkeep.config import Account
from hamkeep.config.values import parse_sender
from hamkeep.errors import HamkeepError, UsageError
from hamkeep.mail.extract import Extract
from hamkeep.private_file import write_private_file
from hamkeep.store.database import has_database
from hamkeep.store.lessons import LessonLog
from hamkeep.store.records import FilingLesson, Lesson, NewFilingLesson, NewLesson
from hamkeep.terms import LIST_NAMES, Progress, Source, Verdict, no_progress
from hamkeep.training.learner import Learner
from hamkeep.training.registry import check_classifiers

_FORMAT = "hamkeep lessons"
_VERSIONS = (1, 2)
_LONGEST_LINE = 2_000_000
_LATEST = 2.5e11  # seconds; a later year has five digits, and cannot be shown
_LISTS = TypeAdapter(dict[str, list[str]])
_FOLDER = TypeAdapter[str](Annotated[str, Field(min_length=1)])
_MALFORMED = (
    ValueError,
    LookupError,
    TypeError,
    OverflowError,
    EOFError,
    RecursionError,
    zlib.error,
    gzip.BadGzipFile,
)


class _ImpossibleTime(Exception):
    pass


class Exported(NamedTuple):
    lessons: int
    senders: int


class Imported(NamedTuple):
    added: int
    known_already: int
    senders: int


def export_lessons(account: Account, path: Path, progress: Progress = no_progress) -> Exported:
    """In their order and with their times, so that an empty account which imports them scores alike."""
    if not has_database(account.directory):
        raise HamkeepError(f"{account.name} has learned nothing yet, so there is nothing to export")
    if path.exists() and path.stat().st_size and not _is_export(path):
        raise UsageError(f"{path} exists and is not an export; choose another name")
    with reading(account) as state:
        filings = state.filings.active()
        lines = _lines(state.lessons, [*state.lessons.active(), *filings], progress)
        senders, version = state.lists.active(), 2 if filings else 1
    lists = {name: [one for one in senders if senders[one] == kind] for kind, name in LIST_NAMES.items()}
    heading = json.dumps({"format": _FORMAT, "version": version, "lessons": len(lines), "lists": lists})
    write_private_file(path, gzip.compress("\n".join([heading, *lines, ""]).encode(), 1))
    return Exported(len(lines), len(senders))


def import_lessons(account: Account, path: Path, progress: Progress = no_progress) -> Imported:
    check_classifiers(account)
    # The whole file is read first, so that a damaged one is refused before any of it is imported.
    total = sum(1 for _ in progress(read_lessons(path), "Checking"))
    senders = _read_senders(path)
    with writing(account) as state:
        added = 0
        for batch in batches(progress(read_lessons(path), "Importing", total)):
            labelled = (one for one in batch if isinstance(one, NewLesson))
            filed = (one for one in batch if isinstance(one, NewFilingLesson))
            added += len(state.lessons.append(labelled, keep_newer=True))
            added += len(state.filings.append(filed, keep_newer=True))
        state.health.update(filing_swept_at=None)  # their folders may be spelt in another server's way
        adopted = adopt_senders(state, senders)
        Learner(account.filter, account.classifiers, state.lessons, account.models).wait_for_model(progress)
    return Imported(added, total - added, adopted)


def _read_senders(path: Path) -> dict[str, Verdict]:
    with gzip.open(path) as file:
        lists = (_heading(file) or {}).get("lists", {})
    try:
        named = _LISTS.validate_python(lists)
        return {parse_sender(one): kind for kind, name in LIST_NAMES.items() for one in named.get(name, ())}
    except ValueError:
        raise HamkeepError(f"{path} is damaged in its lists of senders; export it again") from None


def _lines(log: LessonLog, active: list[Lesson | FilingLesson], progress: Progress) -> list[str]:
    pairs = zip(active, log.extracts(lesson.key for lesson in active), strict=True)
    return [
        json.dumps(
            {
                "key": lesson.key.hex(),
                **({"label": lesson.label} if isinstance(lesson, Lesson) else {"folder": lesson.folder}),
                "source": lesson.source,
                "at": lesson.at,
                "extract": base64.b64encode(extract).decode(),
            }
        )
        for lesson, extract in progress(pairs, "Exporting", len(active))
        if extract
    ]


def read_lessons(path: Path) -> Iterator[NewLesson | NewFilingLesson]:
    count = 0
    with gzip.open(path) as file:
        heading = _heading(file)
        if heading is None:
            raise HamkeepError(f"{path} is not a file that `hamkeep export` wrote")
        if heading.get("version") not in _VERSIONS:
            raise HamkeepError(f"{path} was written by a newer hamkeep; upgrade hamkeep to import it")
        try:
            while line := file.readline(_LONGEST_LINE):
                yield _lesson(json.loads(line))
                count += 1
            intact = count == heading["lessons"]
        except _ImpossibleTime:
            raise HamkeepError(
                f"{path} is damaged: lesson {count + 1} has an impossible time; export it again"
            ) from None
        except _MALFORMED:
            intact = False
    if not intact:
        raise HamkeepError(f"{path} is damaged or cut short after {count} lessons; export it again")


def _lesson(fields: dict[str, str]) -> NewLesson | NewFilingLesson:
    extract = base64.b64decode(fields["extract"], validate=True)
    Extract.unpack(extract)
    key, at = bytes.fromhex(fields["key"]), float(fields["at"])
    if not 0 <= at < _LATEST:  # which also refuses NaN
        raise _ImpossibleTime
    if "folder" in fields:
        folder = _FOLDER.validate_python(fields["folder"])
        return NewFilingLesson(key, folder, Source(fields["source"]), at, extract)
    return NewLesson(key, Label(fields["label"]), Source(fields["source"]), at, extract)


def _heading(file: gzip.GzipFile) -> dict[str, object] | None:
    try:
        heading = json.loads(file.readline(_LONGEST_LINE))
        return dict(heading) if heading["format"] == _FORMAT else None
    except _MALFORMED:
        return None


def _is_export(path: Path) -> bool:
    with gzip.open(path) as file:
        return _heading(file) is not None
