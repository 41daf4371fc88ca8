"""Random histories of a user, their provider and a failing agent, checked against the five promises.

Besides drags and crashes there are filing, a provider's filter, second deliveries, snoozes and a wrong clock.
"""

import itertools
from contextlib import ExitStack
from dataclasses import dataclass, field

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test
from imapclient import SEEN

from tests.support import mail
from tests.support.agent import key_of
from tests.support.clock import DAY, HOUR
from tests.support.cuts import drop_at_command, kill_at_commit, kill_at_write, kill_in_mid_pipeline
from tests.support.filing import receipt
from tests.support.servers import FLAVOURS
from tests.support.user import WAYS

pytestmark = pytest.mark.usefixtures("scripted", "long_ago")

FILED_INTO = ("Receipts", "Choir")
GOOD = ("INBOX", "Archive", *FILED_INTO)
FOLDERS = (*GOOD, "Junk", "Unsure", "Trash")
VERDICTS = {"Junk": "spam", "Unsure": "unsure", "Receipts": "ham"}  # by where hamkeep moves mail
HIDING = ("Junk", "Unsure", "Snoozed")
CRASHES = st.one_of(
    st.tuples(st.sampled_from([kill_at_write, kill_in_mid_pipeline]), st.integers(0, 5)),
    st.tuples(st.just(kill_at_commit), st.integers(0, 12)),
    st.tuples(st.just(drop_at_command), st.integers(0, 25)),
)
which = st.integers(0, 3)


def labels_after(was, now, label):
    """The labels that the table of moves allows, once a message last seen in `was` is seen in `now`."""
    if now in (was, "Trash"):
        return {label}
    if was == "Trash" and now in GOOD:  # a rescue, if it had been in Junk or Unsure
        return {"ham"} if label == "spam" else {label, "ham"}
    if was in (None, "Trash"):  # an inferred lesson at most, or a row that the table does not have
        return {label, {"Junk": "spam", "Unsure": None}.get(now, label)}
    if now in ("Junk", "Unsure"):
        return {"spam" if now == "Junk" else None}
    return {"ham" if was in ("Junk", "Unsure") else label}


@dataclass
class Tracked:
    """What must be true of one message. A crash hides how much the agent saw, so `beliefs` is a set."""

    raw: bytes
    folder: str
    flags: frozenset
    received: object
    sortable: bool
    beliefs: set = field(default_factory=lambda: {(None, None)})  # where it was last seen, and its label
    doubled: bool = False  # delivered twice, or the user acted while a COPY stood beside its original
    sorted_to: str | None = None
    arriving: bool = True  # no pass has finished since it was delivered
    rescued_unseen: bool = False  # brought to the inbox from a watched folder before the agent saw it
    acted_on: set = field(default_factory=set)  # the labels that the user's drags could mean
    put_in: set = field(default_factory=set)  # the folders, by the user or by a rule of theirs

    def seen_in(self, folder):
        if folder == "Snoozed":  # which the agent never opens
            return set(self.beliefs)
        return {(folder, after) for was, label in self.beliefs for after in labels_after(was, folder, label)}


class Mailbox(RuleBasedStateMachine):
    def __init__(self, new_agent):
        super().__init__()
        self.stack = ExitStack()
        self.agent = self.stack.enter_context(new_agent())
        self.user = self.agent.user
        self.old = {*itertools.chain(*self.user.seed(ham=15, spam=15))}
        self.user.create("Snoozed", *FILED_INTO)
        self.agent.configure(file_into=list(FILED_INTO))
        self.agent.run()
        self.first_lessons = self.agent.lesson_log()
        self.messages = []
        self.waited = 0
        self.among_deliveries = False
        self.deliver(mail.spam, "INBOX", read=False)

    def pick(self, number):
        return self.messages[-1 - number % len(self.messages)]

    @rule(
        kind=st.sampled_from([mail.spam, mail.doubtful, mail.ham, receipt, receipt]),
        folder=st.sampled_from(["INBOX"] * 4 + ["Junk", "Archive", "Choir"]),
        read=st.sampled_from([False, False, False, True]),
    )
    def deliver(self, kind, folder, read):
        raw = self.user.deliver(kind(), folder, flags=[SEEN] * read)
        (stored,) = self.user.copies(raw, folder)
        self.messages.append(
            Tracked(raw, folder, stored.flags, stored.received, sortable=not read, put_in={folder})
        )

    @precondition(lambda self: self.messages)
    @rule(number=which, folder=st.sampled_from(FOLDERS), way=st.sampled_from(WAYS), copy=st.integers(0, 1))
    def drag(self, number, folder, way, copy):
        self.move(self.pick(number), folder, way, copy)

    def move(self, message, folder, way="move", copy=0):
        copies = self.user.copies(message.raw)
        source = copies[copy % len(copies)].folder
        if source == folder or [stored.folder for stored in copies].count(source) > 1:
            return
        self.user.drag(message.raw, folder, way, source)
        message.doubled |= len(copies) > 1
        message.folder = folder
        message.received = self.user.copies(message.raw, folder)[-1].received
        message.acted_on |= {"spam"} if folder == "Junk" else {"ham"} if folder in GOOD else set()
        message.put_in.add(folder)
        # Brought to the inbox before the agent has seen it anywhere, it is as new as any delivery.
        unseen = any(was is None for was, _ in message.beliefs) and not message.sorted_to
        message.sortable &= unseen
        message.rescued_unseen |= message.sortable and source in HIDING and folder == "INBOX"

    @rule(kind=st.sampled_from([mail.spam, mail.ham]), rescued=st.booleans())
    def provider_junks(self, kind, rescued):
        self.deliver(kind, "Junk", read=False)
        if rescued:
            self.move(self.messages[-1], "INBOX")

    @precondition(lambda self: self.messages)
    @rule(number=which, folder=st.sampled_from(["INBOX", "Junk"]))
    def redeliver(self, number, folder):
        self.run()
        message = self.pick(number)
        if folder not in self.user.where(message.raw):
            self.user.clock.advance(5)
            self.user.deliver(message.raw, folder)
            message.doubled = True

    @precondition(lambda self: self.messages)
    @rule(number=which, via=st.sampled_from(["Trash", "Snoozed"]), seen_there=st.booleans())
    def away_and_back(self, number, via, seen_there):
        message = self.pick(number)
        if message.doubled or (via == "Snoozed" and self.user.where(message.raw) != ["INBOX"]):
            return
        self.move(message, via)
        if seen_there:
            self.run()
        self.move(message, "INBOX")

    @rule(days=st.sampled_from([0, 2, -2]))
    def set_the_clock_wrong(self, days):
        self.agent.clock_error = days * DAY

    @precondition(lambda self: self.waited < 30)  # less than the settling period, even by a wrong clock
    @rule(hours=st.sampled_from([2, 25]))
    def wait(self, hours):
        self.user.clock.advance(hours * HOUR)
        self.waited += hours

    @precondition(lambda self: self.messages)
    @rule(number=which)
    def delete(self, number):
        message = self.pick(number)
        self.user.delete(message.raw)
        self.messages.remove(message)

    @rule()
    def renumber(self):
        self.user.renumber()

    @rule(crash=CRASHES)
    def crash(self, crash):
        cut, step = crash
        self.look(finished=not cut(self.agent, step))

    @rule(crash=CRASHES, kind=st.sampled_from([mail.spam, receipt]))
    def crash_while_sorting(self, crash, kind):
        self.deliver(kind, "INBOX", read=False)
        self.crash(crash)

    @rule()
    def run(self):
        self.agent.run()
        self.look(finished=True)

    def teardown(self):
        with self.stack:
            self.run()
            log = self.agent.lesson_log()
            self.run()
            assert (self.agent.proxy.writes(), self.agent.lesson_log()) == ([], log)

    def look(self, *, finished):
        live = [stored for stored in self.user.snapshot() if stored.live]
        log = self.agent.lesson_log()
        assert sorted(stored.raw for stored in live if stored.raw in self.old) == sorted(self.old)
        assert [entry for entry in log if entry[0] in set(map(key_of, self.old))] == self.first_lessons
        assert {stored.original for stored in live} - self.old == {message.raw for message in self.messages}
        filings = [entry for entry in log if entry[1] not in ("ham", "spam", None)]
        log = [entry for entry in log if entry not in filings]
        history = self.agent.history()
        # A rescue that no pass saw is final, unless it is among deliveries that may have the same dates.
        self.among_deliveries = any(
            message.arriving and message.folder == "INBOX" and not message.rescued_unseen
            for message in self.messages
        )
        for message in self.messages:
            message.arriving &= not finished
            copies = [stored for stored in live if stored.original == message.raw]
            labels = [label for key, label, _ in log if key == key_of(message.raw)]
            lessons = [(label, source.inferred) for key, label, source in log if key == key_of(message.raw)]
            assert all(one != other for one, other in itertools.pairwise(lessons)), "a double lesson"
            strong = {label for label, inferred in lessons if label and not inferred}
            assert strong <= message.acted_on, "an explicit lesson without an act of the user"
            taught = {folder for key, folder, _ in filings if key == key_of(message.raw)}
            assert taught <= set(map(self.user.on_server, message.put_in)), "it learned its own filing"
            if message.doubled:
                assert message.folder in [stored.folder for stored in copies], "the user's move is final"
                continue
            self.check_place(message, copies, finished)
            self.check_lesson(message, labels[-1] if labels else None, finished)
            if message.sorted_to:
                verdicts = [
                    entry["verdict"]
                    for entry in history
                    if (entry["key"], entry["event"]) == (key_of(message.raw), "sorted")
                ]
                assert verdicts == [VERDICTS[message.sorted_to]], "unexplained"

    def check_place(self, message, copies, finished):
        assert {(stored.flags, stored.received) for stored in copies} == {(message.flags, message.received)}
        assert len(copies) == 1 or not finished, "a duplicate"
        elsewhere = [stored.folder for stored in copies if stored.folder != message.folder]
        may_sort = message.sortable and message.folder == "INBOX"
        may_sort &= self.among_deliveries or not message.rescued_unseen
        if may_sort and not finished:
            # A move that it may have sent cannot be told from the same move by the user.
            message.beliefs |= {(folder, None) for folder in VERDICTS}
        if elsewhere:
            assert may_sort, "the user's move is final"
            assert elsewhere in [[folder] for folder in VERDICTS]
            (message.sorted_to,) = elsewhere
        if elsewhere and len(copies) == 1:
            # Killed before it heard the answer, it cannot know that the move happened.
            message.beliefs = {(message.sorted_to, None)} | (set() if finished else {("INBOX", None)})
            message.folder, message.sortable = message.sorted_to, False
        message.sortable &= not finished

    def check_lesson(self, message, label, finished):
        possible = message.seen_in(message.folder) | (set() if finished else message.beliefs)
        message.beliefs = {belief for belief in possible if belief[1] == label}
        assert message.beliefs, f"labelled {label}, but the table allows {possible}"


def explore(agent_for, server, histories):
    options = settings(
        max_examples=histories,
        stateful_step_count=16,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
    )
    run_state_machine_as_test(lambda: Mailbox(lambda: agent_for(server)), settings=options)


@pytest.mark.parametrize("server", ["dovecot-no-move", "cyrus"], indirect=True)
def test_the_promises_hold(agent_for, server):
    explore(agent_for, server, histories=3)


@pytest.mark.slow
@pytest.mark.parametrize("server", FLAVOURS, indirect=True)
def test_the_promises_hold_over_many_histories(agent_for, server):
    explore(agent_for, server, histories=25)
