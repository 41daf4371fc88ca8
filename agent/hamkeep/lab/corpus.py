"""Labelled mail to measure on, in the order in which it is to be learned."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hamkeep.api import Label
from hamkeep.config import Account
from hamkeep.errors import UsageError
from hamkeep.lab.metrics import Scores, Truths
from hamkeep.mail.extract import Extract, read_message
from hamkeep.mail.sources import Mail, read_index, read_path, require_path
from hamkeep.store.database import has_database, open_database
from hamkeep.store.lessons import LessonLog
from hamkeep.store.ownership import own_directory
from hamkeep.terms import Progress, no_progress
from hamkeep.training.order import interleaved


class Example(NamedTuple):
    source: str
    label: Label
    extract: Extract


@dataclass(frozen=True)
class Corpus:
    name: str
    examples: Sequence[Example]

    @cached_property
    def is_spam(self) -> Truths:
        return np.array([example.label == Label.SPAM for example in self.examples], bool)

    @property
    def mail(self) -> list[tuple[Label, Extract]]:
        return [(example.label, example.extract) for example in self.examples]

    @property
    def counts(self) -> dict[Label, int]:
        return {Label.HAM: int((~self.is_spam).sum()), Label.SPAM: int(self.is_spam.sum())}

    def require(self, each: int, purpose: str) -> None:
        ham, spam = self.counts.values()
        if min(ham, spam) < each:
            raise UsageError(
                f"{self.name}: {ham:,} ham and {spam:,} spam; {purpose} needs at least {each} of each"
            )


@dataclass(frozen=True)
class Scored:
    """Log-odds for each message of a corpus, and NaN for those that were only learned from.

    The last series is the one that a measurement is about; the others are there for comparison.
    """

    is_spam: Truths
    series: Mapping[str, Scores]

    @property
    def main(self) -> str:
        return list(self.series)[-1]

    def tested(self, name: str) -> tuple[Truths, Scores]:
        scored = ~np.isnan(self.series[name])
        return self.is_spam[scored], self.series[name][scored]


def from_index(path: Path, progress: Progress = no_progress) -> Corpus:
    return Corpus(str(path), _read(read_index(path), progress))


def from_paths(ham: Sequence[Path], spam: Sequence[Path], progress: Progress = no_progress) -> Corpus:
    """With the classes evenly spread."""
    paths = [(Label.HAM, path) for path in ham] + [(Label.SPAM, path) for path in spam]
    for _, path in paths:
        require_path(path)
    examples = _read(((label, mail) for label, path in paths for mail in read_path(path)), progress)
    return Corpus("--ham and --spam", interleaved(examples, lambda example: example.label))


def from_account(account: Account, progress: Progress = no_progress) -> Corpus:
    """The active lessons, without any that the agent also leaves out for being damaged."""
    name = f"the lessons of {account.name}"
    if not has_database(account.directory):
        return Corpus(name, [])
    examples = []
    with open_database(own_directory(account)) as database:
        log = LessonLog(database)
        lessons = interleaved(log.active(), lambda lesson: lesson.label)
        stored = zip(lessons, log.extracts(lesson.key for lesson in lessons), strict=True)
        for lesson, packed in progress(stored, "Reading", len(lessons)):
            try:
                extract = Extract.unpack(packed or b"")
            except ValueError:
                continue
            examples.append(Example(f"lesson {lesson.number}", lesson.label, extract))
    return Corpus(name, examples)


def _read(mails: Iterable[tuple[Label, Mail]], progress: Progress) -> list[Example]:
    return [Example(mail.source, label, read_message(mail.raw)) for label, mail in progress(mails, "Reading")]
