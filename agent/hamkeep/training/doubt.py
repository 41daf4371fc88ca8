"""Why a lesson is set aside."""

from enum import StrEnum


class Contradiction(StrEnum):
    """What contradicts a suspect lesson."""

    CORRECTIONS = "corrections"
    LESSONS = "lessons"
