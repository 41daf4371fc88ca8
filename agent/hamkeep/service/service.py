"""The accounts on their schedules, following the configuration as it is reloaded."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from apscheduler.executors.debug import DebugExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from hamkeep.config import Account, Config, load_config
from hamkeep.errors import HamkeepError, describe_error
from hamkeep.imap.connection import Connection
from hamkeep.service.agent import Agent, Mode
from hamkeep.service.background_learner import BackgroundLearner
from hamkeep.service.builder import Builder
from hamkeep.service.listener import Listener
from hamkeep.service.metrics import Metrics
from hamkeep.service.pool import Pool
from hamkeep.service.presence import RELOAD, Presence, Record
from hamkeep.sorting.report import Report
from hamkeep.store.lessons import LessonLog
from hamkeep.store.locks import AlreadyRunning
from hamkeep.training.learner import Learner

logger = logging.getLogger(__name__)

Choose = Callable[[Config], Sequence[Account]]  # the accounts of this process; raises if it cannot run them
_MOST_NAMED = 10
_TICK_SECONDS = 0.2
_DELIVERY_SECONDS = 2  # from a verdict until the mail server has stored the message, as a rule


class Service:
    """`tick`, `reload` and `stop` are for the main thread."""

    def __init__(
        self, config: Config, choose: Choose, mode: Mode, follow: Callable[["Service"], None]
    ) -> None:
        """`follow` is called at the start and after each reload, for what else depends on the settings."""
        self.config = config
        self.pool = Pool(config.workers)
        self.metrics = Metrics(lambda: self.agents, lambda: self.pool.queued)
        self.on_stop = ExitStack()  # for what `follow` has started
        self._choose = choose
        self._mode = mode
        self._follow = follow
        self._agents: dict[str, Agent] = {}  # with those that were removed, which may still be closing
        self._expected: dict[str, float] = {}  # when to make a pass, by the account's name
        self._listener = Listener()
        self._builder = Builder()
        self._presence: Presence | None = None
        self._scheduler = BackgroundScheduler(
            timezone=UTC,  # it cannot read a POSIX-style TZ
            executors={"default": DebugExecutor()},  # in its own thread: a job only queues an account
            job_defaults={"misfire_grace_time": None},  # by default it drops a late run, as after a suspend
        )

    @property
    def agents(self) -> list[Agent]:
        return [agent for agent in list(self._agents.values()) if agent.account]

    @property
    def healthy(self) -> bool:
        oldest = time.time() - self.config.stale_after
        return not any(agent.error or agent.well_at < oldest for agent in self.agents)

    def next_pass_at(self, name: str) -> float | None:
        """Return when it will next try that account's server, or None if the account is not its own."""
        agent, poll = self._agents.get(name), self._scheduler.get_job(name)
        if not agent or not poll:
            return None
        wait = agent.seconds_held_back()
        return float(poll.next_run_time.timestamp()) if wait is None else time.time() + wait

    def expect_mail(self, name: str) -> None:
        """From any thread. Make a pass soon, since IDLE tells nothing of mail that passes the inbox by."""
        self._expected[name] = time.monotonic() + _DELIVERY_SECONDS

    def start(self) -> None:
        accounts = self._choose(self.config)
        self._agents = {account.name: Agent(account, self._mode, self) for account in accounts}
        self._refuse_if_all_are_taken(accounts)
        self._follow(self)
        self._publish()
        logger.info("watching %s", _some([account.name for account in accounts]))
        self._schedule(accounts)
        self._scheduler.start()

    def tick(self) -> None:
        self._listener.listen(_TICK_SECONDS)
        for request in self._presence.requests() if self._presence else ():
            if request == RELOAD:
                self.reload(may_be_empty=True)  # `remove` may have taken the last account
            elif agent := self._agents.get(request):
                agent.hurry()
                self.pool.submit(agent, urgent=True)
        for name, due in self._expected.copy().items():
            if due <= time.monotonic():
                del self._expected[name]
                if agent := self._agents.get(name):
                    self.pool.submit(agent, urgent=True)

    def reload(self, *, may_be_empty: bool = False) -> None:
        """Only the accounts that have changed are disturbed."""
        before = self.config
        try:
            config = load_config(before.path)
            if not may_be_empty:
                config.select(None)  # as at the start; the file may be half written
            if config.state_dir != before.state_dir:
                _check_writable(config)
            accounts = {account.name: account for account in self._choose(config)}
            self.config = config
            self._follow(self)
        except Exception as error:
            if self.config is not before:
                self.config = before
                with suppress(Exception):
                    self._follow(self)  # the page may have followed before spamd could not
            logger.error(
                "the configuration was not reloaded, and the old one goes on: %s", describe_error(error)
            )
            self._publish(describe_error(error))
            return
        self.pool.workers = config.workers
        running = {agent.name: agent.account for agent in self.agents}
        for name in running.keys() - accounts:
            self._agents[name].change(None)
            self._scheduler.remove_job(name)
            self.pool.restart(self._agents[name])
        changed = [account for name, account in accounts.items() if running.get(name) != account]
        for account in changed:
            self._agents.setdefault(account.name, Agent(account, self._mode, self)).change(account)
        self._schedule(changed)
        self._publish()
        added, removed = len(accounts.keys() - running), len(running.keys() - accounts)
        logger.info("reloaded: %d added, %d changed, %d removed", added, len(changed) - added, removed)

    def stop(self) -> None:
        self.on_stop.close()
        self._scheduler.shutdown(wait=False)
        if self._presence:
            self._presence.withdraw()

    def make_learner(self, agent: Agent, account: Account, log: LessonLog, directory: Path) -> Learner:
        wake = partial(self.pool.submit, agent, urgent=True)
        return BackgroundLearner(account, log, directory, self._builder, wake)

    def poll_after(self, agent: Agent, seconds: float) -> None:
        when = datetime.now(UTC) + timedelta(seconds=seconds)
        self._scheduler.add_job(
            self.pool.submit,
            "date",
            [agent],
            {"urgent": seconds < 1},
            f"{agent.name} once",
            run_date=when,
            replace_existing=True,
        )

    def watch(self, agent: Agent, connection: Connection) -> None:
        self._listener.watch(connection, lambda: self.pool.submit(agent, urgent=True))

    def unwatch(self, connection: Connection) -> None:
        self._listener.unwatch(connection)

    def count(self, report: Report) -> None:
        self.metrics.count(report)

    def count_error(self) -> None:
        self.metrics.count_error()

    def _schedule(self, accounts: Sequence[Account]) -> None:
        """The first pass as soon as there is a worker, and the polls spread evenly over the interval."""
        for position, account in enumerate(accounts, 1):
            agent, interval = self._agents[account.name], account.poll_interval
            first = datetime.now(UTC) + timedelta(seconds=interval * position / len(accounts))
            self._scheduler.add_job(
                self.pool.submit,
                "interval",
                [agent],
                id=account.name,
                seconds=interval,
                next_run_time=first,
                replace_existing=True,
            )
            (self.pool.restart if self._scheduler.running else self.pool.submit)(agent)

    def _publish(self, reload_error: str | None = None) -> None:
        if self._mode.dry_run:
            return
        try:
            if self._presence and self._presence.state_dir != self.config.state_dir:
                self._presence.withdraw()
                self._presence = None
            self._presence = self._presence or Presence(self.config.state_dir)
            names = [agent.name for agent in self.agents]
            self._presence.publish(
                Record(names, self.config.digest, reload_error, str(self.config.path.resolve()))
            )
        except OSError as error:
            logger.warning("`hamkeep status` will not see that this service runs: %s", error)

    def _refuse_if_all_are_taken(self, accounts: Sequence[Account]) -> None:
        refusals = []
        for account in accounts:
            try:
                self._agents[account.name].claim(account)
            except (AlreadyRunning, OSError) as refusal:
                refusals.append(f"{account.name}: {refusal}")
        if refusals and len(refusals) == len(accounts):
            raise HamkeepError(*refusals[:_MOST_NAMED])


def _check_writable(config: Config) -> None:
    try:
        Presence(config.state_dir).withdraw()
    except OSError as error:
        raise HamkeepError(
            f"{config.path}: state_dir: this service cannot write to {config.state_dir} ({error.strerror})"
        ) from None


def _some(names: Sequence[str]) -> str:
    return ", ".join(names) if 0 < len(names) <= _MOST_NAMED else f"{len(names):,} accounts"
