"""One account's agent: a pass at a time, each recorded as a success or a failure."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

from hamkeep.api import Label
from hamkeep.config import Account
from hamkeep.config.settings import DAY
from hamkeep.filter.filter import Filter
from hamkeep.imap.connection import Connection
from hamkeep.imap.credentials import Credential, obtain_credential
from hamkeep.imap.errors import Refused
from hamkeep.imap.listing import is_the_inbox
from hamkeep.imap.mailbox import Mailbox
from hamkeep.sorting import backoff
from hamkeep.sorting.answers import Answers
from hamkeep.sorting.apply import apply
from hamkeep.sorting.dry_run import copy_of_state
from hamkeep.sorting.first_run import FirstRun
from hamkeep.sorting.hold import Hold
from hamkeep.sorting.journal import Journal
from hamkeep.sorting.observe import observe
from hamkeep.sorting.plan import plan
from hamkeep.sorting.report import Report
from hamkeep.sorting.resorting import apply_block
from hamkeep.sorting.snapshot import Snapshot
from hamkeep.sorting.tools import Announce, Effort, Tools
from hamkeep.store.database import StoreFailed
from hamkeep.store.lessons import LessonLog
from hamkeep.store.locks import sole_writer
from hamkeep.store.ownership import own_directory
from hamkeep.store.records import Folder, Health
from hamkeep.store.state import AccountState
from hamkeep.terms import Progress, Role, no_progress
from hamkeep.training.filing_learner import FilingLearner, filer_of
from hamkeep.training.learner import Learner
from hamkeep.training.readiness import lacking

# A server finishes a MOVE after its client has died, and an immediate retry would duplicate the message.
_GRACE_SECONDS = 3.0
_REACHABLE = {"failures": 0, "blocked_until": None, "refused_credential": None}
_MOST_ROUNDS = 20  # a move without MOVE takes three, and mail may keep coming


#: From an account, its lesson log and the folder that holds its state.
MakeLearner = Callable[[Account, LessonLog, Path], Learner]


def _go_ahead(effort: Effort) -> None:
    """Outside the service, no other account is waiting."""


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
        make_learner: MakeLearner | None = None,
        filter_type: type[Filter] = Filter,
    ) -> None:
        self.account = account
        self.report = Report()  # of the latest pass, even if that failed
        self._credential = credential
        self._clock = clock
        self._sleep = sleep
        self._announce: Announce = _go_ahead
        self._inbox: Folder | None = None
        self._swept = False  # whether it has looked at the backlog
        self._pruned_at = 0.0
        self._said_outlook: str | None = None
        own_directory(account)
        with ExitStack() as resources:
            directory = resources.enter_context(copy_of_state(account)) if dry_run else account.directory
            self.state = state = resources.enter_context(AccountState(directory))
            state.database.verify()
            self._directory = directory
            self.connection = Connection(account, credential)
            resources.callback(self.connection.close)
            self.learner = (make_learner or self._own_learner)(account, state.lessons, directory)
            resources.callback(self.learner.close)
            journal = Journal(account.name, state.activity, dry_run=dry_run)
            self.tools = Tools(
                account,
                state,
                Mailbox(self.connection),
                self.learner,
                journal,
                clock,
                lambda effort: self._announce(effort),
                dry_run,
                filter_type,
            )
            self._answers = Answers(self.tools, sleep)
            self._hold = Hold(self.tools)
            self._resources = resources.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._resources.close()

    def run_pass(
        self,
        *,
        backlog: bool = False,
        judging: bool = True,
        progress: Progress = no_progress,
        announce: Announce = _go_ahead,
    ) -> Report:
        """Without `judging` it only follows requests and corrections, and leaves new mail for later.

        A refusal that concerns only some messages is raised at the end.
        """
        self.report, self._announce = Report(), announce
        with self.visit() as health:
            newest = health.newest_received or 0.0
            for snapshot in self._rounds(health, progress, judging=judging, backlog=backlog):
                newest = max(newest, snapshot.newest_received)
            self._finish(snapshot, newest, judged=judging)
        self._maintain(progress)
        if self.report.problems:
            raise self.report.problems[0]
        return self.report

    def run_round(
        self, health: Health, progress: Progress, *, judging: bool, backlog: bool = False
    ) -> Snapshot:
        """Observe, plan and apply. Another round follows if the effect of a change has to be seen."""
        snapshot = observe(self.tools, health, progress, backlog=backlog)
        steps = self._hold.prepare(snapshot, plan(snapshot), progress, judging=judging)
        apply(self.tools, snapshot, steps, self.report, progress, judging=judging)
        return snapshot

    @contextmanager
    def visit(self) -> Iterator[Health]:
        """Sole use of the server, once it has finished whatever an earlier connection asked of it."""
        with sole_writer(self._directory), self._recording_failure():
            health = self.state.health.read()
            self.connection.probe()
            if not self.connection.is_open:
                credential = self._credential or obtain_credential(self.account)
                backoff.refuse_if_blocked(health, credential, self._clock())
                self.connection.verified_inbox = health.verified_inbox
                self.connection.connect(credential)
                if self.connection.verified_inbox != health.verified_inbox:
                    self.state.health.update(verified_inbox=self.connection.verified_inbox)
                # Not before a login has worked, since a mistyped username is nobody's.
                own_directory(self.account, claim=not self.tools.dry_run)
            if not self.tools.dry_run:
                self._wait_for_moves_in_flight()
            if health.first_run_at is None:
                self.state.health.update(first_run_at=self._clock())
                health = self.state.health.read()
            yield health

    def listen(self) -> bool | None:
        """Wait in the inbox until the next pass. Returns whether it has news already; None without IDLE."""
        mailbox, inbox = self.tools.mailbox, self._inbox
        with self._recording_failure():
            if not inbox or not mailbox.listen(inbox.name, ready_to_write=not self.tools.dry_run):
                return None
            return mailbox.open_folder_differs(inbox.uidnext, inbox.messages) or self.connection.has_news()

    def rest(self) -> None:
        """Give back the memory that only a busy account needs."""
        self.learner.release()
        self.state.database.release_memory()

    def _has_model(self) -> bool:
        self.learner.catch_up()
        return self.learner.model is not None

    def _own_learner(self, account: Account, log: LessonLog, directory: Path) -> Learner:
        models = directory / account.models.name
        learner = Learner(
            account.filter, account.classifiers, log, models, lambda: self._announce(Effort.BULK)
        )
        if filer := filer_of(account):
            learner.filing = FilingLearner(filer, self.state.filings, models)
        return learner

    def _rounds(
        self, health: Health, progress: Progress, *, judging: bool, backlog: bool
    ) -> Iterator[Snapshot]:
        """Until nothing is left to do. The first run, if one is due, comes before any sorting."""
        first_run_tried = sweep = changed = False
        for _ in range(_MOST_ROUNDS):
            sorting = judging and (health.first_run_done or first_run_tried)
            yield (snapshot := self.run_round(health, progress, judging=sorting, backlog=sweep))
            sweep, changed = False, changed or bool(snapshot.messages)
            # A folder's new role, or mail that could not be read before, calls for a first run again.
            health = self.state.health.read() if snapshot.messages else health
            if judging and not health.first_run_done and not first_run_tried:
                health, first_run_tried = self._first_run(snapshot, progress), True
            # Each sweep downloads the whole backlog, so one will do until it can be judged.
            elif backlog and ((can_judge := self._has_model()) or not self._swept):
                backlog, sweep, self._swept, self.report.swept = False, True, True, can_judge
            elif sorting and health.blocks_to_apply and not self.report.postponed:
                apply_block(
                    self.tools, snapshot, health.blocks_to_apply.splitlines()[0], self.report, progress
                )
                health = self.state.health.read()
            elif not (
                self.report.unfinished
                or (judging and self._answers.follow(snapshot, changed=changed))
                or (sorting and self._hold.release(snapshot, self.report))
            ):
                return

    def _wait_for_moves_in_flight(self) -> None:
        targets = self.state.messages.in_flight()
        before = None
        for _ in targets:  # for as long as they keep arriving
            if (now := self.tools.mailbox.survey(list(set(targets)))[1]) == before:
                return
            before = now
            self._sleep(_GRACE_SECONDS)

    def _first_run(self, snapshot: Snapshot, progress: Progress) -> Health:
        record, journal = self.state.health, self.tools.journal
        health = record.read()
        if health.first_received is None:
            record.update(first_received=snapshot.newest_received, newest_received=snapshot.newest_received)
        first_run = FirstRun(self.tools, snapshot, progress)
        if first_run.learn(health.first_run_at or snapshot.facts.now):
            record.update(first_run_done=True)
            counts = self.state.lessons.counts()
            start = "" if lacking(counts, self.account.filter) else "; new mail is sorted from now on"
            journal.say(f"first run: learned {counts[Label.HAM]} ham and {counts[Label.SPAM]} spam{start}")
            self.learner.wait_for_model(progress)
            if (model := self.learner.model) and model.suspects:
                journal.say(
                    f"set aside as wrongly filed: {len(model.suspects)}; see `hamkeep lessons --suspect`"
                )
        self.report.problems += first_run.problems
        return record.read()

    def _finish(self, snapshot: Snapshot, newest: float, *, judged: bool) -> None:
        report, record = self.report, self.state.health
        folders = (self.state.folders.all() if report.tried else snapshot.facts.folders).values()
        self._inbox = next(folder for folder in folders if is_the_inbox(folder.name))
        report.waiting = sum(folder.messages or 0 for folder in folders if folder.role == Role.UNSURE)
        # Mail that could not be seen or judged must still be new when it can.
        whole = judged and not (snapshot.facts.unidentified or report.problems or report.postponed)
        seen = {"observed_at": snapshot.facts.now, "newest_received": newest} if whole else {}
        # A pause begins only now, or a lasting soft throttle would let no pass end.
        if pause := self.connection.take_pause():
            record.update(**seen)
            raise pause
        if report.problems:
            backoff.record_failure(self.state, self.connection, report.problems[0], self._clock())
        elif failure := self.learner.failure:
            record.update(
                **seen, **_REACHABLE, error=str(failure), error_at=self._clock(), synced_at=self._clock()
            )
        else:
            record.update(**seen, **_REACHABLE, error=None, synced_at=self._clock())
        report.ended = True

    def _maintain(self, progress: Progress) -> None:
        with self._recording_failure():
            self.learner.catch_up(progress)
            if self._clock() > self._pruned_at + DAY:
                self.state.prune(self._clock())
                self._pruned_at = self._clock()
        if (outlook := self.learner.readiness.outlook_for(self.account)) != self._said_outlook:
            self.tools.journal.say(outlook or "now sorting, with all that it has learned")
            self._said_outlook = outlook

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
                backoff.record_failure(self.state, self.connection, error, self._clock())
            raise
