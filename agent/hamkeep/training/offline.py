"""Learning and judging mail from files. Neither takes the account's lock, so both work beside the service."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from hamkeep.api import Label
from hamkeep.config.settings import Account
from hamkeep.imap.providers import authserv_ids
from hamkeep.mail.document import build_documents
from hamkeep.mail.extract import Arrival, read_message
from hamkeep.mail.identity import identify
from hamkeep.mail.sources import Mail
from hamkeep.parallel import map_batches, processors
from hamkeep.store.readers import LessonReader, open_plainly
from hamkeep.store.records import NewLesson
from hamkeep.store.sqlite_file import SqliteFile, has_database
from hamkeep.terms import Progress, Source, Verdict
from hamkeep.training import registry
from hamkeep.training.judgement import Judgement
from hamkeep.training.learner import Learner
from hamkeep.training.model import Model
from hamkeep.training.reading import Log

if TYPE_CHECKING:
    from hamkeep.store.lessons import LessonLog

_NO_OPINION = Judgement(Verdict.UNSURE, log_odds=0.0, score=0.5)


@dataclass(frozen=True)
class Training:
    read: dict[Label, int]
    added: dict[Label, int]
    learned: dict[Label, int]  # all that the account now knows
    given_as_both: list[str]  # the sources of spam that was also among the ham, and so is learned as ham


def train_on(account: Account, mail: Mapping[Label, Iterable[Mail]], progress: Progress) -> Training:
    """All of it is read before any is learned, so a file that cannot be read changes nothing."""
    now = time.time()  # one time for all, since neither class is the later word
    lessons: dict[bytes, NewLesson] = {}
    read = dict.fromkeys(Label, 0)
    given_as_both = []
    pack = partial(_pack, Arrival(authserv_ids(account)))
    labelled = ((label, one) for label in Label for one in progress(mail[label], f"Reading {label}"))
    for label, source, key, extract in map_batches(pack, labelled, processors()):
        read[label] += 1
        if lessons.setdefault(key, NewLesson(key, label, Source.TRAINED, now, extract)).label != label:
            given_as_both.append(source)

    with _writing(account) as log:
        learner = _learner(account, log)
        added = {
            label: len(log.append(lesson for lesson in lessons.values() if lesson.label == label))
            for label in Label
        }
        lessons.clear()
        learner.catch_up(progress)
        return Training(read, added, log.counts(), given_as_both)


class Judge:
    """An account's model as it is now. An account without state gets none."""

    def __init__(self, account: Account, progress: Progress) -> None:
        self.learned = dict.fromkeys(Label, 0)
        self._model: Model | None = None
        self._ready = False
        self._arrival = Arrival(authserv_ids(account))
        # Another's plugin may hold threads, which a forked worker would wait on for ever.
        kinds = [kind for name, kind in registry.installed().items() if name in account.filter.classifiers]
        built_in = all(kind.__module__.startswith("hamkeep_plugins.") for kind in kinds)
        self._workers = processors() if built_in else 1
        if has_database(account.directory):
            with open_plainly(account.directory) as file:
                log = _SeldomWrittenLog(file, account)
                learner = _learner(account, log)
                learner.catch_up(progress)
                self.learned, self._model, self._ready = log.counts(), learner.model, learner.ready

    def judge(self, mail: Iterable[Mail]) -> Iterator[tuple[str, Judgement]]:
        """Each message's source and judgement, in order. While the account is learning, all are unsure."""
        return map_batches(self._judge_batch, mail, self._workers)

    def _judge_batch(self, batch: list[Mail]) -> list[tuple[str, Judgement]]:
        if self._model is None:
            return [(mail.source, _NO_OPINION) for mail in batch]
        documents = list(build_documents([read_message(mail.raw, self._arrival) for mail in batch]))
        return [
            (mail.source, found if self._ready else replace(found, verdict=Verdict.UNSURE))
            for mail, found in zip(batch, self._model.judge_all(documents), strict=True)
        ]


def _pack(arrival: Arrival, batch: list[tuple[Label, Mail]]) -> list[tuple[Label, str, bytes, bytes]]:
    extracts = [read_message(mail.raw, arrival) for _, mail in batch]
    return [
        (label, mail.source, identify(mail.raw).key, extract.pack())
        for (label, mail), extract in zip(batch, extracts, strict=True)
    ]


def _learner(account: Account, log: Log) -> Learner:
    return Learner(account.filter, account.classifiers, log, account.models, workers=processors())


@contextmanager
def _writing(account: Account) -> Iterator["LessonLog"]:
    from hamkeep.store.database import open_database  # SQLAlchemy is slow to load, and judging seldom writes
    from hamkeep.store.lessons import LessonLog

    with open_database(account.directory) as database:
        yield LessonLog(database)


class _SeldomWrittenLog(LessonReader):
    def __init__(self, file: SqliteFile, account: Account) -> None:
        super().__init__(file)
        self._account = account

    def trim(self, keys: Iterable[bytes]) -> None:
        with _writing(self._account) as log:
            log.trim(keys)

    def compact(self, before: float) -> None:
        with _writing(self._account) as log:
            log.compact(before)
