"""The accounts that were asked about lately, each with its database open and its model mapped.

They only read what passes and the builder have stored. So one process can answer for every shard's accounts.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hamkeep.config import Account
from hamkeep.filter.filter import Filter
from hamkeep.store.lessons import LessonLog
from hamkeep.store.ownership import own_directory
from hamkeep.store.signing_key import signing_key
from hamkeep.store.sqlite_file import REVISION, SqliteFile, StoreFailed
from hamkeep.training import registry
from hamkeep.training.building import load_build
from hamkeep.training.checkpoint_header import FILE_NAME
from hamkeep.training.model import Model
from hamkeep.training.readiness import readiness

_MOST_OPEN = 8
_OPEN_SECONDS = 60  # after which its memory is given back, and a state that was replaced is noticed

_Version = tuple[int, ...]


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
        self._checkpoint = account.models / FILE_NAME
        self._loaded: _Version | None = None
        self._model: Model | None = None
        self._counted: _Version | None = None
        self._can_sort = False

    def filter(self) -> Filter:
        """Return the filter of the last published model and today's senders, as a pass has it."""
        log = LessonLog(self.database)
        if (version := log.version()) != self._counted:
            self._can_sort, self._counted = readiness(log.counts(), self.account.filter).can_sort, version
        model = self._published_model() if self._can_sort else None
        return Filter.for_account(self.account, self.database, model, learning=not model)

    def _published_model(self) -> Model | None:
        try:
            found = self._checkpoint.stat()
        except FileNotFoundError:
            return None
        if (version := (found.st_ino, found.st_size, found.st_mtime_ns)) != self._loaded:
            recipes = registry.recipes(self.account.filter.classifiers, self.account.classifiers)
            is_new = version != self._verified.get(self._checkpoint)
            build = load_build(self.account.models, recipes, verify=is_new)
            self._model, self._loaded = build.model if build else None, version
            if build:
                self._verified[self._checkpoint] = version
        return self._model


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
