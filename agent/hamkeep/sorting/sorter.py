"""One account's agent: a pass at a time, each recorded as a success or a failure."""

import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

from hamkeep.api import Label
from hamkeep.config import Account
from hamkeep.config.settings import DAY
from hamkeep.errors import describe_error
from hamkeep.imap.connection import Connection
from hamkeep.imap.credentials import Credential, obtain_credential
from hamkeep.imap.errors import LoginRefused, Refused
from hamkeep.imap.mailbox import Mailbox, Numbering
from hamkeep.imap.roles import Layout, find_roles
from hamkeep.learning.learner import Learner
from hamkeep.learning.needs import lacking
from hamkeep.sorting import backoff
from hamkeep.sorting.apply import apply_plan
from hamkeep.sorting.first_run import learn_what_is_there
from hamkeep.sorting.journal import Journal
from hamkeep.sorting.locks import sole_writer
from hamkeep.sorting.moves import Mover
from hamkeep.sorting.observe import identify_backlog, observe
from hamkeep.sorting.plan import Rules
from hamkeep.sorting.work import Work
from hamkeep.store.database import StoreFailed, has_database, open_database
from hamkeep.store.records import Health, Stage
from hamkeep.store.state import State
from hamkeep.terms import Progress, Role, no_progress

# A server finishes a MOVE after its client has died, and an immediate retry would duplicate the message.
_GRACE_SECONDS = 3.0


class Sorter:
    """A dry run works on a throwaway copy of the state, and sends the server nothing that writes."""

    def __init__(
        self,
        account: Account,
        credential: Credential | None = None,
        *,
        dry_run: bool = False,
        clock: Callable[[], float] = time.time,
        sleep: Callable[[float], object] = time.sleep,
    ) -> None:
        self.account = account
        self._credential = credential
        self._dry_run = dry_run
        self._clock = clock
        self._sleep = sleep
        self._pruned_at = 0.0
        self._said_outlook: str | None = None
        with ExitStack() as resources:
            self._directory = (
                resources.enter_context(_copy_of_state(account)) if dry_run else account.directory
            )
            self.state = resources.enter_context(State(self._directory))
            self.state.database.verify()
            self.connection = Connection(account, credential)
            resources.callback(self.connection.close)
            models = self._directory / account.models.name
            self.learner = Learner(account.filter, account.classifiers, self.state.lessons, models, clock)
            self._journal = Journal(account.name, self.state.history, dry_run=dry_run)
            self._resources = resources.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._resources.close()

    @property
    def cut_off_in_mid_move(self) -> bool:
        return Stage.SENT in self.state.messages.moving().values()

    def run_pass(self, *, backlog: bool = False, progress: Progress = no_progress) -> None:
        """Observe, plan and apply."""
        with self.visit(progress) as (work, mover):
            health = self.state.health.read()
            if not health.first_run_done:
                self._first_run(work, mover, health)
            if backlog:
                identify_backlog(work)
            apply_plan(work, mover, self.rules(work, backlog=backlog))
            if not self._dry_run:
                mover.settle()
                if work.state.messages.due(work.started):
                    apply_plan(work, mover, self.rules(work), sort=False)
            self._finish(work)
        self._maintain(progress)

    @contextmanager
    def visit(self, progress: Progress = no_progress) -> Iterator[tuple[Work, Mover]]:
        """Sole use of the server, freshly observed and with earlier moves settled."""
        with sole_writer(self._directory), self._recording_failure():
            work = self._begin(progress)
            mover = Mover(work)
            observe(work)
            if work.blind:
                raise work.problems[0]
            if not self._dry_run:
                mover.settle()
            yield work, mover

    def rules(self, work: Work, *, backlog: bool = False) -> Rules:
        health = self.state.health.read()
        first_run_at = health.first_run_at or work.started
        new_after = (health.observed_at or first_run_at) - DAY
        if health.has_unidentified:
            # An unknown message from before then may be one that the first run passed over.
            new_after = max(new_after, first_run_at - 2)
        settling = self.account.filter.settling_period
        inboxes = (name for name, folder in work.folders.items() if folder.role == Role.INBOX)
        inbox_in_view = not any(map(work.has_unidentified, inboxes))
        return Rules(work.started, settling, new_after, self.connection.is_gmail, backlog, inbox_in_view)

    def rest(self) -> None:
        """Give back the memory that only a busy account needs."""
        self.learner.release()
        self.state.database.release_memory()

    def _begin(self, progress: Progress) -> Work:
        health = self.state.health.read()
        self.connection.probe()
        if not self.connection.is_open:
            self._connect(health)
        if not self._dry_run and self.cut_off_in_mid_move:
            self._sleep(_GRACE_SECONDS)
        started = self._clock()
        if health.first_run_at is None:
            self.state.health.update(first_run_at=started)
        known = self.state.folders.all().values()
        mailbox = Mailbox(self.connection, {Numbering(f.name, f.uidvalidity): f.uidnext or 0 for f in known})
        work = Work(
            self.account,
            self.state,
            mailbox,
            self.learner,
            self._journal,
            self._layout(),
            self._clock,
            progress,
            self._dry_run,
            started,
        )
        if work.layout.missing and not self._dry_run:
            for name in work.layout.missing:
                with work.carrying_on():
                    mailbox.create(name)
                    self._journal.say(f"created the folder {name}")
            work.layout = self._layout()
        return work

    def _connect(self, health: Health) -> None:
        credential = self._credential or obtain_credential(self.account)
        backoff.refuse_if_blocked(health, credential, self._clock())
        self.connection.connect(credential)

    def _layout(self) -> Layout:
        return find_roles(
            self.connection.list_folders(), self.account.folders, gmail=self.connection.is_gmail
        )

    def _first_run(self, work: Work, mover: Mover, health: Health) -> None:
        apply_plan(work, mover, self.rules(work), sort=False)
        if not learn_what_is_there(work, health.first_run_at or work.started):
            return
        self.state.health.update(first_run_done=True)
        counts = self.state.lessons.counts()
        start = "" if lacking(counts, self.account.filter) else "; new mail is sorted from now on"
        self._journal.say(f"first run: learned {counts[Label.HAM]} ham and {counts[Label.SPAM]} spam{start}")
        self.learner.catch_up(work.progress)
        if self.learner.ready and (suspects := len(self.learner.model.suspects)):
            self._journal.say(f"set aside as wrongly filed: {suspects}; see `hamkeep lessons --suspect`")

    def _finish(self, work: Work) -> None:
        work.mailbox.leave()
        # Mail that could not be seen or fetched must still be new when it can.
        seen = {} if work.blind or work.unidentified else {"observed_at": work.started}
        # A pause begins only now, or a lasting soft throttle would let no pass end.
        if failure := self.connection.take_pause() or next(iter(work.problems), None):
            self.state.health.update(**seen)
            raise failure
        self.state.health.update(
            **seen,
            synced_at=self._clock(),
            error=None,
            failures=0,
            blocked_until=None,
            refused_credential=None,
        )

    def _maintain(self, progress: Progress) -> None:
        with self._recording_failure():
            self.learner.catch_up(progress)
            if self._clock() > self._pruned_at + DAY:
                self.state.prune(self._clock())
                self._pruned_at = self._clock()
        if self.learner.outlook != self._said_outlook:
            self._journal.say(self.learner.outlook or "now sorting, with all that it has learned")
            self._said_outlook = self.learner.outlook

    @contextmanager
    def _recording_failure(self) -> Iterator[None]:
        try:
            yield
        except backoff.BackingOff:
            raise
        except Exception as error:
            if not isinstance(error, Refused):
                self.connection.discard()
            with suppress(StoreFailed):
                self._record_failure(error)
            raise

    def _record_failure(self, error: Exception) -> None:
        now, record = self._clock(), self.state.health
        failures = record.read().failures + 1
        with self.state.database.transaction():
            record.update(error=describe_error(error), error_at=now)
            if block := backoff.block_for(error, failures):
                refused = self.connection.refused_credential if isinstance(error, LoginRefused) else None
                fingerprint = refused and backoff.fingerprint(refused)
                record.update(failures=failures, blocked_until=now + block, refused_credential=fingerprint)


@contextmanager
def _copy_of_state(account: Account) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="hamkeep-") as name:
        copy = Path(name)
        if has_database(account.directory):
            with open_database(account.directory) as database:
                database.verify()
                database.copy_to(copy)
            with suppress(OSError):  # without the checkpoint the model is rebuilt
                shutil.copytree(account.models, copy / account.models.name)
        yield copy
