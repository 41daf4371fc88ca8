"""The Spambase holdout: a table of ready-made features, two thirds to learn from and a third to test on."""

import csv
import math
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hamkeep.api import Label, RowClassifier
from hamkeep.errors import UsageError
from hamkeep.lab.corpus import Scored
from hamkeep.lab.holdout import Positions
from hamkeep.lab.metrics import Confusion
from hamkeep.mail.sources import require_path

_LABELS = {"0": 0, "1": 1, "ham": 0, "nonspam": 0, "spam": 1}
_LARGEST = 1e100  # its square must stay finite


@dataclass(frozen=True)
class Holdout:
    seed: int
    scored: Scored
    confusion: Confusion


def split(rows: int, seed: int) -> tuple[Positions, Positions]:
    """The rows to learn from and to test on: those of scikit-learn's `train_test_split` for this seed."""
    shuffled = np.random.RandomState(seed).permutation(rows)
    held_out = math.ceil(rows / 3)
    return shuffled[held_out:], shuffled[:held_out]


def hold_out(path: Path, name: str, classifier: RowClassifier, seed: int) -> Holdout:
    table = read_table(path, len(classifier.columns))
    features, is_spam = table[:, :-1], table[:, -1] == 1
    training, tested = split(len(table), seed)
    if any(len(set(is_spam[part])) < 2 for part in (training, tested)):
        raise UsageError(
            f"{path}: {(~is_spam).sum():,} ham and {is_spam.sum():,} spam; "
            "a holdout needs both among the rows to learn from and among those to test on"
        )
    for row in training:
        classifier.learn_row(features[row], Label.SPAM if is_spam[row] else Label.HAM)
    scores = np.full(len(table), np.nan)
    scores[tested] = [classifier.score_row(features[row]) or 0.0 for row in tested]
    scored = Scored(is_spam, {name: scores})
    return Holdout(seed, scored, Confusion.of(*scored.tested(name)))


def read_table(path: Path, features: int) -> NDArray[np.float64]:
    """Rows of features, each with its label last. Lines of words above the first row are headings."""
    require_path(path)
    file = path / "spambase.data" if path.is_dir() else path
    rows: list[list[float]] = []
    for number, line in enumerate(file.read_text("utf-8-sig", "replace").split("\n"), 1):
        place = f"{file}, line {number}"
        cells = _cells(line, place)
        if not cells or (not rows and sum(not re.search("[A-Za-z]", cell) for cell in cells) < features / 2):
            continue
        if len(cells) != features + 1:
            raise UsageError(f"{place}: {len(cells)} values; expected {features} features and a label")
        rows.append([*(_feature(cell, place) for cell in cells[:-1]), _label(cells[-1], place)])
    if not rows:
        raise UsageError(
            f"{file}: no rows of {features} numbers and a label; expected UTF-8 text like spambase.data"
        )
    return np.array(rows)


def _cells(line: str, place: str) -> list[str]:
    delimiter = next((mark for mark in ";\t," if mark in line), " ")
    try:
        cells = next(csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error as error:
        raise UsageError(f"{place}: {error}") from None
    while cells and not cells[-1].strip():
        cells.pop()
    return [cell.strip() for cell in cells]


def _feature(cell: str, place: str) -> float:
    try:
        if abs(value := float(cell)) < _LARGEST:
            return value
    except ValueError:
        pass
    raise UsageError(f"{place}: {cell[:40]!r} is not a number; write numbers as in 1234.5")


def _label(cell: str, place: str) -> int:
    if (label := _LABELS.get(re.sub(r"\.0+$", "", cell.lower()))) is None:
        raise UsageError(f"{place}: the label is {cell[:40]!r}; write 1 for spam and 0 for ham")
    return label
