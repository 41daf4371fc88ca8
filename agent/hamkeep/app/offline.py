"""Learning and judging mail from files. Neither takes the account's lock, so both work beside the service."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from hamkeep.config.settings import Account
from hamkeep.filter.arrival import receive_all
from hamkeep.filter.filing import ChooseFolder, folder_chooser
from hamkeep.filter.filter import Filter
from hamkeep.imap.providers import authserv_ids
from hamkeep.log_odds import to_score
from hamkeep.mail.document import parse_all
from hamkeep.mail.extract import Arrival, extract_from
from hamkeep.mail.fingerprint import identify
from hamkeep.mail.raw_message import RawMessage
from hamkeep.mail.sources import Mail
from hamkeep.parallel import map_batches, processors
from hamkeep.store.contacts import Contacts
from hamkeep.store.filings import FilingLog
from hamkeep.store.lessons import LessonLog
from hamkeep.store.opening import open_plainly
from hamkeep.store.ownership import own_directory
from hamkeep.store.records import NewLesson
from hamkeep.terms import Label, Progress, Source, Verdict
from hamkeep.training import registry
from hamkeep.training.building import CannotSave, account_build, save_build
from hamkeep.training.features import new_lesson
from hamkeep.training.filing_learner import exact_filing_model, filer_of
from hamkeep.training.learner import Learner
from hamkeep.training.model import Model
from hamkeep.training.readiness import readiness


@dataclass(frozen=True)
class Training:
    read: dict[Label, int]
    added: dict[Label, int]
    learned: dict[Label, int]  # all that the account now knows
    given_as_both: list[str]  # the sources of spam that was also among the ham, and so is learned as ham


class Classified(NamedTuple):
    source: str
    verdict: Verdict
    score: float
    log_odds: float
    folder: str | None  # where it would be filed


def train_on(account: Account, mail: Mapping[Label, Iterable[Mail]], progress: Progress) -> Training:
    """Learn it all, and wait for the model. A file that cannot be read changes nothing."""
    lessons: dict[bytes, NewLesson] = {}
    read = dict.fromkeys(Label, 0)
    given_as_both = []
    # One time for all, since neither class is the later correction.
    to_lessons = partial(_to_lessons, Arrival(authserv_ids(account)), time.time())
    labelled = ((label, one) for label in Label for one in progress(mail[label], f"Reading {label}"))
    for source, lesson in map_batches(to_lessons, labelled, processors()):
        read[lesson.label] += 1
        if lessons.setdefault(lesson.key, lesson).label != lesson.label:
            given_as_both.append(source)

    with open_plainly(own_directory(account, claim=True), for_writing=True) as file:
        log = LessonLog(file)
        added = {
            label: len(log.append(lesson for lesson in lessons.values() if lesson.label == label))
            for label in Label
        }
        lessons.clear()
        Learner(account.filter, account.classifiers, log, account.models).wait_for_model(progress)
        return Training(read, added, log.counts(), given_as_both)


def _to_lessons(arrival: Arrival, at: float, batch: list[tuple[Label, Mail]]) -> list[tuple[str, NewLesson]]:
    raws = [RawMessage(mail.raw) for _, mail in batch]
    messages = parse_all([extract_from(raw, arrival) for raw in raws])
    return [
        (mail.source, new_lesson(identify(raw).key, label, Source.TRAINED, at, message))
        for (label, mail), raw, message in zip(batch, raws, messages, strict=True)
    ]


class FileClassifier:
    """Gives mail in files the verdicts that a pass would give it now. It makes no state for a new account."""

    def __init__(self, account: Account, progress: Progress) -> None:
        self._account = account
        self._model: Model | None = None
        self._choose_folder: ChooseFolder | None = None
        with open_plainly(own_directory(account)) as file:
            log = LessonLog(file)
            self.learned = log.counts()
            self._learning = not readiness(self.learned, account.filter).can_sort
            if any(self.learned.values()):
                build = account_build(account, log, progress)
                self._model = build.model
                if not self._learning:
                    with suppress(CannotSave):  # saving only spares the next command the wait
                        save_build(account.models, build)
            if account.file_into and not self._learning:
                filings = FilingLog(file)
                self._choose_folder = folder_chooser(
                    account, filings, exact_filing_model(account, filings, progress)
                )

    def classify(self, mail: Iterable[Mail]) -> Iterator[Classified]:
        """Yield a result for each message, in order."""
        # Another's plugin may hold threads, which a forked worker would wait on for ever.
        kinds = [
            kind for name, kind in registry.installed().items() if name in self._account.filter.classifiers
        ]
        filers = [filer.kind] if (filer := filer_of(self._account)) else []
        built_in = all(kind.__module__.startswith("hamkeep_plugins.") for kind in (*kinds, *filers))
        return map_batches(self._classify_batch, mail, processors() if built_in else 1)

    def _classify_batch(self, batch: list[Mail]) -> list[Classified]:
        account = self._account
        with open_plainly(account.directory) as file:  # a connection must not be carried across a fork
            messages = receive_all(account, Contacts(file), [RawMessage(mail.raw) for mail in batch])
            spam_filter = Filter.for_account(
                account, file, self._model, learning=self._learning, choose_folder=self._choose_folder
            )
            decisions = spam_filter.decide_all(messages)
        results = []
        for mail, decision in zip(batch, decisions, strict=True):
            log_odds = decision.score.log_odds if decision.score else 0.0
            results.append(
                Classified(mail.source, decision.verdict, to_score(log_odds), log_odds, decision.folder)
            )
        return results
