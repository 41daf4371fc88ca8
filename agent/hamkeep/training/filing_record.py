"""How a filer's predictions have fared on this mailbox, and so how sure of a message hamkeep must be.

Once filing is on, errors come back as lessons and most rightly filed mail does not, so the record of the
surest predictions looks worse than they are. A cutoff taken from that alone would rise until nothing was
filed. So the record raises the cutoff no higher than the precision itself. Beyond that, errors only shift the
log-odds. Mail that is then left in the inbox comes back as lessons, and shifts them back.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hamkeep.api import STAYS, State
from hamkeep.log_odds import to_log_odds, to_score


class FolderRecord(NamedTuple):
    """How filing would have gone, had each lesson been judged by those before it."""

    lessons: int
    filed: int  # the messages that would have been filed there
    right: int  # those of them that belong there


class _ShiftLimits(NamedTuple):
    """A shift of the log-odds is an online logistic regression with an intercept alone.

    Its step is the error over the Fisher information so far. That is capped, so that old errors fade.
    """

    least: float
    most: float
    first_information: float
    most_information: float


# The mailbox's applies to a new folder too, and must leave room for three drags to work there. It can rise
# only a little, since a run of easy mail says nothing about mail that is unlike it.
_MAILBOX = _ShiftLimits(least=-1, most=0.5, first_information=10, most_information=50)
_FOLDER = _ShiftLimits(least=-10, most=1, first_information=2, most_information=15)
_SUREST = 0.999  # so that a few errors can stop a filer that claims to be certain
_LEAST_LESSONS = 3  # that a folder needs before it gets mail

# The chance of error that a message at the cutoff may have, as a multiple of what the precision allows.
_RISKS = np.linspace(4, 1, 13)
_FOLDER_LEEWAY = 2  # likewise for one folder's share of errors, which is known less well than the mailbox's
_WINDOW = 2000  # lessons that a cutoff is taken from
_PRIOR = 20  # predictions that are taken to have fared as their probabilities said
_GROWTH = 1024  # trials


class Record:
    def __init__(self) -> None:
        self._lessons = np.zeros(1, np.int64)  # of each folder
        # A shift and its information for each folder. Those in the inbox's place are the whole mailbox's.
        self._shifts = np.array([[0, _MAILBOX.first_information]], np.float64)
        # A column for each lesson: its folder, the filer's first choice, and the confidence in that.
        self._trials: NDArray[np.float32] = np.zeros((3, 0), np.float32)

    def is_sure(self, choice: int, probability: float, precision: float) -> bool:
        """Whether to file a message for which this is the filer's first choice."""
        return self._clears_cutoff(self._count, choice, self._confidence(choice, probability), precision)

    def add(self, folder: int, choice: int, probability: float) -> None:
        """Record the filer's first choice for a lesson. A new folder has the next number."""
        count, confidence = self._count, self._confidence(choice, probability)
        if count == self._trials.shape[1]:
            self._trials = np.pad(self._trials, [(0, 0), (0, _GROWTH)])
        self._trials[:, count] = folder, choice, confidence
        if folder == len(self._lessons):
            self._lessons = np.append(self._lessons, 0)
            self._shifts = np.vstack([self._shifts, [0, _FOLDER.first_information]])
        self._lessons[folder] += 1
        if confidence:
            self._shift(STAYS, _MAILBOX, confidence, folder == choice)
            self._shift(choice, _FOLDER, confidence, folder == choice)

    def by_folder(self, precision: float) -> list[FolderRecord]:
        folders, choices = self._trials[:2, : self._count].astype(np.intp)
        trials = enumerate(zip(choices.tolist(), self._trials[2].tolist(), strict=False))
        filed = np.array([self._clears_cutoff(count, *trial, precision) for count, trial in trials], np.bool_)
        columns = (folders, choices[filed], choices[filed & (folders == choices)])
        counts = (np.bincount(column, minlength=len(self._lessons)).tolist() for column in columns)
        return list(map(FolderRecord, *counts))

    def export_state(self) -> State:
        return {"lessons": self._lessons, "shifts": self._shifts, "trials": self._trials}

    def load_state(self, state: State) -> None:
        self._lessons, self._shifts, self._trials = state["lessons"], state["shifts"], state["trials"]

    @property
    def _count(self) -> int:
        return int(self._lessons.sum())

    def _confidence(self, choice: int, probability: float) -> float:
        """Return the chance that a first choice is right, by its record; or 0 if it could never be filed."""
        if choice == STAYS or probability <= 0.5 or self._lessons[choice] < _LEAST_LESSONS:
            return 0.0
        mailbox, own = self._shifts.item(STAYS, 0), self._shifts.item(choice, 0)
        shift = min(mailbox + own, max(mailbox, 0))  # a folder's good record only makes up for a bad one
        return float(np.float32(to_score(to_log_odds(min(probability, _SUREST)) + shift)))  # as it is stored

    def _shift(self, row: int, limits: _ShiftLimits, confidence: float, was_right: bool) -> None:
        shift, information = self._shifts[row].tolist()
        information = min(information + confidence * (1 - confidence), limits.most_information)
        shift += (was_right - confidence) / information
        self._shifts[row] = min(max(shift, limits.least), limits.most), information

    def _clears_cutoff(self, count: int, choice: int, confidence: float, precision: float) -> bool:
        """Whether a cutoff at or below this confidence was precise enough in the first `count` trials."""
        allowed = 1 - precision
        if not max(1 - allowed * _RISKS[0], 0.5) <= confidence < precision:
            return confidence >= precision
        cutoffs = np.maximum(1 - allowed * _RISKS, 0.5)
        cutoffs = cutoffs[cutoffs <= confidence]
        folders, choices, confidences = self._trials[:, max(count - _WINDOW, 0) : count]
        above = (confidences[:, None] >= cutoffs).astype(np.float32)
        wrong, here = folders != choices, choices == choice
        kinds = np.array([np.ones_like(wrong), wrong, here, wrong & here], np.float32)
        filed, errors, filed_here, errors_here = kinds @ above
        expected = _PRIOR * (1 - cutoffs) / 2  # of predictions that are spread evenly above the cutoff
        is_precise = errors + expected <= allowed * (filed + _PRIOR)
        is_precise_here = errors_here + expected <= _FOLDER_LEEWAY * allowed * (filed_here + _PRIOR)
        return bool((is_precise & is_precise_here).any())
