"""The accounts that were asked about lately, each with its database open and its model mapped.

They only read what passes and the builder have stored. So one process can answer for every shard's accounts.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hamkeep.config import Account
from hamkeep.filter.filing import folder_chooser
from hamkeep.filter.filter import Filter
from hamkeep.store.filings import FilingLog
from hamkeep.store.known_senders import KnownSenders
from hamkeep.store.lessons import LessonLog
from hamkeep.store.ownership import own_directory
from hamkeep.store.signing_key import signing_key
from hamkeep.store.sqlite_file import REVISION, SqliteFile, StoreFailed
from hamkeep.training import registry
from hamkeep.training.building import load_build
from hamkeep.training.checkpoint_header import stamp
from hamkeep.training.filing_builds import filing_folder
from hamkeep.training.filing_learner import published_filing_model
from hamkeep.training.filing_model import FilingModel
from hamkeep.training.model import Model
from hamkeep.training.readiness import readiness

_MOST_OPEN = 8
_OPEN_SECONDS = 60  # after which its memory is given back, and a state that was replaced is noticed

_Version = tuple[object, ...]
_UNKNOWN: _Version = (None,)


class OpenAccount:
    """For one thread at a time."""

    def __init__(self, account: Account, verified: dict[Path, _Version]) -> None:
        """`verified` holds the checkpoints whose checksums were found right, and outlasts this."""
        self.account = account
        self.opened_at = time.monotonic()
        self.database = database = SqliteFile.for_reading(own_directory(account))
        with database.closed_on_error():
            if damage := database.known_damage():
                raise StoreFailed(damage)
            if database.revision() != REVISION:
                raise StoreFailed(f"{database.path} is of another version of hamkeep")
            self.key = signing_key(account.directory)
        self._verified = verified
        self._can_sort, self._counted = False, _UNKNOWN
        self._model: Model | None = None
        self._filing_model: FilingModel | None = None
        self._loaded = self._filing_loaded = _UNKNOWN

    def filter(self) -> Filter | None:
        """Return the filter as a pass has it, or None while a pass would not sort by it yet."""
        account, log, filings = self.account, LessonLog(self.database), FilingLog(self.database)
        if (version := log.version()) != self._counted:
            self._can_sort, self._counted = readiness(log.counts(), account.filter).can_sort, version
        if not self._can_sort or not (model := self._published_model()):
            return None
        if account.hold_strangers and not KnownSenders(self.database).progress().surveyed:
            return None  # everyone would be a stranger
        filer = self._published_filing_model(filings) if account.file_into else None
        choose_folder = folder_chooser(account, filings, filer)
        return Filter.for_account(account, self.database, model, learning=False, choose_folder=choose_folder)

    def _published_model(self) -> Model | None:
        models = self.account.models
        if (published := stamp(models)) != self._loaded:
            recipes = registry.recipes(self.account.filter.classifiers, self.account.classifiers)
            build = load_build(models, recipes, verify=published != self._verified.get(models))
            self._model, self._loaded = build.model if build else None, published
            self._verified[models] = published if build else _UNKNOWN
        return self._model

    def _published_filing_model(self, filings: FilingLog) -> FilingModel | None:
        """It holds the user's latest drags, so it changes with the lessons too."""
        folder = filing_folder(self.account.models)
        published = stamp(folder)
        if (version := (published, filings.version(), self._counted)) != self._filing_loaded:
            verify = published != self._verified.get(folder)
            self._filing_model = published_filing_model(self.account, filings, verify=verify)
            self._filing_loaded = version
            self._verified[folder] = published if self._filing_model else _UNKNOWN
        return self._filing_model


class OpenAccounts:
    """Two requests for one account get one each, so that neither waits for the other."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._unused: list[OpenAccount] = []  # the last to be used comes last
        self._verified: dict[Path, _Version] = {}

    @contextmanager
    def using(self, account: Account) -> Iterator[OpenAccount]:
        opened = self._take(account) or OpenAccount(account, self._verified)
        with opened.database.closed_on_error():
            yield opened
        with self._lock:
            self._unused.append(opened)
        self.close_old()

    def close_old(self) -> None:
        oldest = time.monotonic() - _OPEN_SECONDS
        with self._lock:
            kept = [each for each in self._unused[-_MOST_OPEN:] if each.opened_at > oldest]
            old, self._unused = [each for each in self._unused if each not in kept], kept
        for each in old:
            each.database.close()

    def _take(self, account: Account) -> OpenAccount | None:
        with self._lock:
            # A reload makes every Account anew, so one that was opened with the old settings is passed over.
            found = next((each for each in reversed(self._unused) if each.account is account), None)
            if found:
                self._unused.remove(found)
            return found
