"""Measuring filing: in order, each message's folder is predicted and then learned."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from hamkeep.api import Document
from hamkeep.errors import UsageError
from hamkeep.mail.abridging import read_abridged
from hamkeep.mail.document import parse_all
from hamkeep.mail.extract import Extract, read_message
from hamkeep.mail.sources import require_path
from hamkeep.terms import Progress, no_progress
from hamkeep.training.filing_model import INBOX, FilingModel, FolderRecord
from hamkeep.training.registry import FilerRecipe

#: The first messages are learned but not counted, since most of their folders are new.
WARM_UP = 100


@dataclass
class FilingEvaluation:
    """Counts of the messages after the warm-up. A folder that had not been seen yet counts as an error."""

    precision: float  # that was asked for
    counted: int = 0
    first_choice: int = 0
    first_three: int = 0
    by_sender: int = 0  # those that went where their sender's last message did
    folders: Mapping[str, FolderRecord] = field(default_factory=dict)

    @property
    def filed(self) -> int:
        return sum(record.filed for record in self.folders.values())

    @property
    def right(self) -> int:
        return sum(record.right for record in self.folders.values())


def evaluate_filing(
    mail: Iterable[tuple[Document, str]], recipe: FilerRecipe, precision: float
) -> FilingEvaluation:
    model, result = FilingModel(recipe), FilingEvaluation(precision)
    lessons, filed, right = Counter[str](), Counter[str](), Counter[str]()
    latest: dict[str, str] = {}
    for number, (document, folder) in enumerate(mail):
        if number >= WARM_UP:
            suggestion = model.suggest(document, lessons, precision)
            likeliest = [name for name, _ in suggestion.likeliest]
            result.counted += 1
            result.first_choice += folder in likeliest[:1]
            result.first_three += folder in likeliest
            result.by_sender += latest.get(document.sender) == folder
            if suggestion.folder:
                filed[suggestion.folder] += 1
                right[folder] += suggestion.folder == folder
        lessons[folder] += number >= WARM_UP
        latest[document.sender] = folder
        model.learn(document, folder, explicit=False)
    result.folders = {name: FolderRecord(count, filed[name], right[name]) for name, count in lessons.items()}
    return result


def read_filed(path: Path, progress: Progress = no_progress) -> Iterator[tuple[Document, str]]:
    """Return each message with its folder. `path` is an index of `FOLDER PATH` lines, or holds one."""
    require_path(path)
    index = path / "index" if path.is_dir() else path
    require_path(index)
    lines = index.read_text("utf-8-sig", "replace").split("\n")
    entries = [_entry(line.strip(), index, number) for number, line in enumerate(lines, 1) if line.strip()]
    extracts = (_extract(file) for _, file in progress(entries, "Filing", len(entries)))
    return zip(parse_all(extracts), (folder for folder, _ in entries), strict=True)


def _entry(line: str, index: Path, number: int) -> tuple[str, Path]:
    """Both may hold spaces, so the line is cut at the first gap that has a file after it."""
    cuts = [(line[: gap.start()], index.parent / line[gap.end() :]) for gap in re.finditer(r"\s+", line)]
    for folder, file in cuts:
        if os.path.isfile(file):  # noqa: PTH113 (`Path.is_file` raises on a name that is too long)
            return INBOX if folder.upper() == INBOX else folder, file
    fault = f"no such file: {cuts[-1][1]}" if cuts else "expected `FOLDER PATH`"
    raise UsageError(f"{index}, line {number}: {fault}")


def _extract(file: Path) -> Extract:
    require_path(file)
    with file.open("rb") as stream:
        return read_message(read_abridged(stream))
