"""How an account is doing, from its stored state alone."""

import shutil
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from hamkeep.api import Label
from hamkeep.config import Account
from hamkeep.learning.checkpoint import Damaged, read_summary
from hamkeep.learning.needs import Stage, readiness
from hamkeep.store.database import StoreFailed, has_database
from hamkeep.store.records import Entry, Event
from hamkeep.store.state import RETENTION, State
from hamkeep.terms import Role, Verdict


@dataclass(frozen=True)
class Mistakes:
    """Of recent verdicts, taking those that the user has not corrected to be right."""

    ham: int = 0
    ham_lost: int = 0
    spam: int = 0
    spam_missed: int = 0
    unsure: int = 0
    total: int = 0

    @property
    def ham_lost_rate(self) -> float | None:
        return self.ham_lost / self.ham if self.ham else None

    @property
    def spam_missed_rate(self) -> float | None:
        return self.spam_missed / self.spam if self.spam else None


@dataclass
class Status:
    learned: dict[Label, int] = field(default_factory=lambda: dict.fromkeys(Label, 0))
    stage: Stage = Stage.LEARNING
    needs: str | None = None  # before it moves mail
    outlook: str | None = None
    suspect: Counter[Label] = field(default_factory=Counter)  # those of them that are set aside
    synced_at: float | None = None
    error: str | None = None
    error_at: float | None = None
    blocked_until: float | None = None
    stale: bool = True
    today: Counter[Verdict] = field(default_factory=Counter)
    month: Counter[Verdict] = field(default_factory=Counter)
    mistakes: Mistakes = field(default_factory=Mistakes)
    unsure_waiting: int = 0
    may_be_good: list[Entry] = field(default_factory=list)  # the likeliest first

    @property
    def state(self) -> Literal["learning", "sorting", "error"]:
        return "error" if self.error else "learning" if self.stage == Stage.LEARNING else "sorting"

    @property
    def healthy(self) -> bool:
        return not self.error and not self.stale


def account_status(account: Account, stale_after: float, now: float) -> Status:
    status = _stored_status(account, stale_after, now)
    status.stage, status.needs, status.outlook = readiness(status.learned, account.filter)
    if status.stage == Stage.LEARNING:
        status.suspect.clear()  # those of a model that is no longer used
    return status


def _stored_status(account: Account, stale_after: float, now: float) -> Status:
    if not has_database(account.directory):
        return Status()
    try:
        with State(account.directory, read_only=True) as state:
            if damage := state.database.known_damage():
                return Status(error=damage)
            status = _read(state, stale_after, now)
            status.suspect = _suspects(account, state)
    except StoreFailed as failure:
        return Status(error=str(failure), error_at=now)
    if not shutil.disk_usage(account.directory).free:  # which the agent cannot record
        status.error, status.error_at = f"the disk that holds {account.directory} is full", now
    return status


def _read(state: State, stale_after: float, now: float) -> Status:
    health = state.health.read()
    midnight = datetime.fromtimestamp(now).replace(hour=0, minute=0, second=0, microsecond=0)  # noqa: DTZ006
    listed = (entry for key in state.messages.may_be_good() for entry in state.history.about(key))
    doubted = (entry for entry in listed if entry.event == Event.MAY_BE_GOOD)
    return Status(
        learned=state.lessons.counts(),
        synced_at=health.synced_at,
        error=health.error,
        error_at=health.error_at if health.error else None,
        blocked_until=health.blocked_until,
        stale=health.synced_at is None or now - health.synced_at > stale_after,
        today=state.history.verdicts_between(midnight.timestamp()),
        month=state.history.verdicts_between(midnight.replace(day=1).timestamp()),
        mistakes=_mistakes(state, now - RETENTION),
        unsure_waiting=state.messages.count_in(Role.UNSURE),
        may_be_good=sorted(doubted, key=lambda entry: entry.score or 0),
    )


def _suspects(account: Account, state: State) -> Counter[Label]:
    """As of the saved model, since a question must not start a rebuild."""
    try:
        numbers = read_summary(account.models).suspects
    except (OSError, Damaged):
        numbers = {}
    standing = state.lessons.standing() if numbers else []
    return Counter(lesson.label for lesson in standing if lesson.number in numbers)


def _mistakes(state: State, since: float) -> Mistakes:
    verdicts = state.history.verdicts_between(since)
    corrected = Counter(
        (each.verdict, each.label) for each in state.history.corrections() if each.sorted_at >= since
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
