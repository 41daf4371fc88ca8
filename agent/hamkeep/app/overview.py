"""Any number of accounts at a glance, the failing ones first."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from hamkeep.api import Label
from hamkeep.app.access import reading
from hamkeep.config import Account
from hamkeep.errors import describe_error
from hamkeep.service.agent import Agent
from hamkeep.store.database import StoreFailed, has_database
from hamkeep.terms import Role
from hamkeep.training.readiness import Stage, readiness


@dataclass(frozen=True)
class Glance:
    account: Account
    error: str | None = None  # with its remedy
    synced_at: float | None = None
    unsure_waiting: int = 0
    stage: Stage | None = None

    def is_stale(self, oldest: float) -> bool:
        return self.synced_at is not None and self.synced_at < oldest


def count_lessons(account: Account) -> dict[Label, int]:
    if not has_database(account.directory):
        return dict.fromkeys(Label, 0)
    with reading(account) as state:
        return state.lessons.counts()


def glance_at(accounts: Sequence[Account], agents: Iterable[Agent], oldest: float) -> list[Glance]:
    """A thousand databases take seconds to open, so an account's running agent speaks for it where it can.

    An account is stale if its last good pass was before `oldest`.
    """
    live = {agent.name: agent for agent in agents if agent.error or agent.passed_at}
    glances = [_live(each, live[each.name]) if each.name in live else _stored(each) for each in accounts]
    return sorted(
        glances, key=lambda one: (not one.error, not one.is_stale(oldest), one.account.name.casefold())
    )


def _live(account: Account, agent: Agent) -> Glance:
    error = agent.error
    why = describe_error(error) if error else None
    return Glance(account, why, agent.passed_at, agent.waiting, agent.stage)


def _stored(account: Account) -> Glance:
    if not has_database(account.directory):
        return Glance(account)
    try:
        with reading(account) as state:
            health = state.health.read()
            error = state.database.known_damage() or health.error
            stage = None if error else readiness(state.lessons.counts(), account.filter).stage
            return Glance(account, error, health.synced_at, state.messages.count_in(Role.UNSURE), stage)
    except StoreFailed as failure:
        return Glance(account, str(failure))
