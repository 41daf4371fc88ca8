"""How an account is doing, from its stored state and the services' records."""

import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

from hamkeep.config import Account
from hamkeep.service.presence import Record, is_held, services
from hamkeep.store.lessons import LessonLog
from hamkeep.store.opening import open_plainly
from hamkeep.store.ownership import own_directory
from hamkeep.store.readers import ActivityReader, HealthReader, MessageReader
from hamkeep.store.records import RETENTION, Entry
from hamkeep.store.sqlite_file import PASS_LOCK, SqliteFile, StoreFailed, has_database
from hamkeep.terms import Label, Role, Verdict
from hamkeep.training.checkpoint_header import saved_suspects
from hamkeep.training.readiness import Stage, moved_while_learning, readiness

_DIED = "the service has died, so no mail is sorted; start it again"


@dataclass(frozen=True)
class Mistakes:
    """Of recent verdicts. Only the user's corrections show mistakes, so there may have been more."""

    ham: int = 0
    ham_lost: int = 0
    spam: int = 0
    spam_missed: int = 0
    unsure: int = 0
    total: int = 0

    @property
    def ham_lost_rate(self) -> float | None:
        """The least that it can be, or None if nothing shows it."""
        return self.ham_lost / self.ham if self.ham_lost else None

    @property
    def spam_missed_rate(self) -> float | None:
        return self.spam_missed / self.spam if self.spam_missed else None


@dataclass
class Status:
    learned: dict[Label, int] = field(default_factory=lambda: dict.fromkeys(Label, 0))
    stage: Stage = Stage.LEARNING
    needs: str | None = None  # before it moves mail
    meanwhile: str = ""  # what is moved until it has that, in words
    outlook: str | None = None
    suspect: Counter[Label] = field(default_factory=Counter)  # those of them that are set aside
    synced_at: float | None = None
    error: str | None = None
    error_at: float | None = None
    blocked_until: float | None = None
    stale: bool = True
    readable: bool = True  # if not, its error is all that is known
    first_run_at: float | None = None
    in_first_run: bool = False  # an agent is at work on it, and has yet to complete a pass
    running: bool = False  # whether a live service has the account
    today: Counter[Verdict] = field(default_factory=Counter)
    month: Counter[Verdict] = field(default_factory=Counter)
    mistakes: Mistakes = field(default_factory=Mistakes)
    unsure_waiting: int = 0
    held_waiting: int = 0  # in Unsure too, and not counted there
    may_be_good: list[Entry] = field(default_factory=list)  # the likeliest first

    @property
    def state(self) -> Literal["learning", "sorting", "error"]:
        learning = self.stage == Stage.LEARNING or self.in_first_run
        return "error" if self.error else "learning" if learning else "sorting"

    @property
    def healthy(self) -> bool:
        return not self.error and not self.stale


def account_status(
    account: Account,
    stale_after: float,
    now: float,
    records: Sequence[Record] | None = None,
    *,
    brief: bool = False,
) -> Status:
    """Give `records` to save looking for the services for each account. `brief` counts only the lessons."""
    status = _stored_status(account, stale_after, now, brief)
    status.stage, status.needs, status.outlook = readiness(status.learned, account.filter)
    status.meanwhile = moved_while_learning(account)
    if status.stage == Stage.LEARNING:
        status.suspect.clear()  # those of a model that is no longer used
    records = services(account.directory.parent) if records is None else records
    alive = [record.alive for record in records if account.name in record.accounts]
    status.running = any(alive)
    if alive and not status.running:
        status.error = f"{_DIED}. Before that: {status.error}" if status.error else _DIED
    if status.synced_at is None and not status.error:
        # `run --once` is no service, but holds the lock of its pass.
        status.in_first_run = status.running or is_held(account.directory / PASS_LOCK)
        status.stale = not status.in_first_run or now - (status.first_run_at or now) > stale_after
    return status


def _stored_status(account: Account, stale_after: float, now: float, brief: bool) -> Status:
    if not has_database(account.directory):
        return Status()
    try:
        with open_plainly(own_directory(account)) as file:
            if damage := file.known_damage():
                return Status(error=damage, readable=False)
            status = _essentials(file, stale_after, now)
            if not brief:
                status = _with_details(status, account, file, now)
    except StoreFailed as failure:
        return Status(error=str(failure), error_at=now, readable=False)
    if not shutil.disk_usage(account.directory).free:  # which the agent cannot record
        status.error, status.error_at = f"the disk that holds {account.directory} is full", now
    return status


def _essentials(file: SqliteFile, stale_after: float, now: float) -> Status:
    health = HealthReader(file).read()
    return Status(
        learned=LessonLog(file).counts(),
        synced_at=health.synced_at,
        first_run_at=health.first_run_at,
        error=health.error,
        error_at=health.error_at if health.error else None,
        blocked_until=health.blocked_until,
        stale=health.synced_at is None or now - health.synced_at > stale_after,
    )


def _with_details(status: Status, account: Account, file: SqliteFile, now: float) -> Status:
    history = ActivityReader(file)
    midnight = datetime.fromtimestamp(now).replace(hour=0, minute=0, second=0, microsecond=0)  # noqa: DTZ006
    messages = MessageReader(file)
    held = messages.count_held()
    return replace(
        status,
        suspect=LessonLog(file).counts_among(saved_suspects(account.models)),
        today=history.verdicts_between(midnight.timestamp()),
        month=history.verdicts_between(midnight.replace(day=1).timestamp()),
        mistakes=_mistakes(history, now - RETENTION),
        unsure_waiting=messages.count_in(Role.UNSURE) - held,
        held_waiting=held,
        may_be_good=history.may_be_good(),
    )


def _mistakes(history: ActivityReader, since: float) -> Mistakes:
    verdicts = history.verdicts_between(since)
    corrected = Counter(
        (each.verdict, each.label) for each in history.corrections() if each.sorted_at >= since
    )
    lost, missed = corrected[Verdict.SPAM, Label.HAM], corrected[Verdict.HAM, Label.SPAM]
    return Mistakes(
        ham=verdicts[Verdict.HAM] - missed + lost + corrected[Verdict.UNSURE, Label.HAM],
        ham_lost=lost,
        spam=verdicts[Verdict.SPAM] - lost + missed + corrected[Verdict.UNSURE, Label.SPAM],
        spam_missed=missed,
        unsure=verdicts[Verdict.UNSURE],
        total=verdicts.total(),
    )
