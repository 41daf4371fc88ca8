"""An account whose state is in memory, so that a measurement touches no real one's."""

from collections.abc import Iterable
from hashlib import blake2b
from typing import NamedTuple

from hamkeep.config.settings import FilterSettings
from hamkeep.filter.decision import Decision
from hamkeep.filter.filter import Filter
from hamkeep.mail.document import ParsedMessage
from hamkeep.store.database import Database
from hamkeep.store.lessons import LessonLog
from hamkeep.store.records import NewLesson
from hamkeep.terms import Label, Source, Verdict
from hamkeep.training.features import derive
from hamkeep.training.model import Model


class Judged(NamedTuple):
    """A message of a corpus, and the decision on it as it arrived."""

    position: int
    label: Label
    decision: Decision

    @property
    def verdict(self) -> Verdict:
        """Ham if it was left in the inbox because hamkeep was still learning."""
        return self.decision.verdict if self.decision.sorts else Verdict.HAM


class SimulatedAccount:
    def __init__(self, settings: FilterSettings) -> None:
        self._settings = settings
        self._database = Database.in_memory()
        self.log = LessonLog(self._database)

    def filter(self, model: Model | None) -> Filter:
        return Filter(self._settings, "", self._database, model, learning=not model)

    def teach(self, lessons: Iterable[tuple[int, ParsedMessage, Label, Source]], at: float) -> None:
        """Each lesson begins with its message's position in the corpus. No extract is kept, only features."""
        self.log.append(
            NewLesson(key_at(position), label, source, at, b"", derive(message))
            for position, message, label, source in lessons
        )


def key_at(position: int) -> bytes:
    """Return a corpus message's key: a hash, as real keys are, since lessons are shuffled by them."""
    return blake2b(b"%d" % position, digest_size=8).digest()
