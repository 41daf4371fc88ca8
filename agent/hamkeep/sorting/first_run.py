"""Learning from the mail that is already there. None of it is moved."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from statistics import fmean

from hamkeep.api import Label
from hamkeep.batching import batches
from hamkeep.filter.inference import counts_against_its_folder
from hamkeep.mail.document import ParsedMessage
from hamkeep.mail.pdf import sharing_pdf_time
from hamkeep.sorting.bulk_reading import BulkReader, Found, within_download_limit
from hamkeep.sorting.plan import LABEL_OF_ROLE, accepts
from hamkeep.sorting.snapshot import Snapshot
from hamkeep.sorting.steps import Learn
from hamkeep.sorting.tools import Tools
from hamkeep.store.records import Copy
from hamkeep.store.state import AccountState
from hamkeep.terms import Progress, Source
from hamkeep.training.features import new_lesson
from hamkeep.training.readiness import MINIMUM_LESSONS

_MOST_LESSONS = 2000  # of each class
_MOST_UNREAD = 500
_FEWEST_TO_CHECK, _SAMPLE = 5, 21  # messages of one folder


class FirstRun:
    """It is safe to repeat: what is already learned is not fetched again."""

    def __init__(
        self, tools: Tools, snapshot: Snapshot, progress: Progress, sparing: Collection[bytes] = ()
    ) -> None:
        self._reader = BulkReader(tools, snapshot, progress)
        self.problems = self._reader.problems
        self._tools = tools
        self._snapshot = snapshot
        self._progress = progress
        self._sparing = sparing

    def learn(self, at: float) -> bool:
        """Returns whether it is complete."""
        state = self._tools.state
        self._learn(Learn(Label.SPAM, Source.FOUND), teachers(state, Label.SPAM), at)
        sure, unsure = _by_confidence(teachers(state, Label.HAM), self._snapshot.layout.presumed)
        self._learn(Learn(Label.HAM, Source.FOUND), sure, at)
        if self._reader.to_retry or self.problems:
            return False
        spammy = self._folders_that_score_as_spam(unsure)
        self._learn(Learn(Label.HAM, Source.FOUND), _outside(unsure, spammy), at)
        if self._reader.to_retry or self.problems:
            return False
        # Newsletters that are kept but never opened. All are judged by the model of the other lessons.
        settled = self._snapshot.facts.now - self._snapshot.facts.settling_period
        unread = _newest(
            state, Label.HAM, lambda copy: not copy.flags.seen and copy.received_at < settled, _MOST_UNREAD
        )
        unread = _outside(unread, spammy)
        if unread and self._has_current_model():
            self._learn(Learn(Label.HAM, Source.UNREAD), unread, at)
        return not self.problems

    @sharing_pdf_time()
    def _folders_that_score_as_spam(self, found: Found) -> set[str]:
        """By a sample of each, and the model of the folders that can be trusted."""
        tools = self._tools
        sample = [pair for inside in _by_folder(found).values() for pair in inside[:_SAMPLE]]
        if not sample or not self._has_current_model():
            return set()
        votes: dict[str, list[bool]] = defaultdict(list)
        for found_here, messages in self._read(sample, "Checking your folders"):
            for (_, copy), decision in zip(found_here, tools.filter().decide_all(messages), strict=True):
                votes[copy.folder].append(counts_against_its_folder(decision))
        spammy = {folder for folder, cast in votes.items() if sum(cast) > len(cast) / 2}
        for folder in spammy:
            tools.state.folders.doubt(folder)
            tools.journal.say(
                f"the mail in {folder} looks like spam, so it teaches nothing; see `hamkeep check`"
            )
        return spammy

    @sharing_pdf_time()  # for each label, so that spam's files cannot use up the time for good mail's
    def _learn(self, lesson: Learn, found: Found, at: float) -> None:
        tools = self._tools
        for found_here, messages in self._read(found[::-1], f"Reading {lesson.label}"):
            # What its folder says of read mail is taken whatever it scores.
            decisions = tools.filter(scoring=lesson.source == Source.UNREAD).decide_all(messages)
            tools.state.lessons.append(
                new_lesson(key, lesson.label, lesson.source, at, message)
                for (key, copy), message, decision in zip(found_here, messages, decisions, strict=True)
                if accepts(lesson, copy, decision)
            )

    def _has_current_model(self) -> bool:
        """A first run waits for the model of what it has learned so far, since no earlier one would do."""
        self._tools.learner.wait_for_model(self._progress)
        return self._tools.learner.model is not None

    def _read(self, found: Found, doing: str) -> Iterator[tuple[Found, list[ParsedMessage]]]:
        """Yield, a batch at a time, those that are not yet learned and can be fetched, and their messages."""
        tools = self._tools
        learned = {
            key for some in batches(found) for key in tools.state.lessons.active_for([key for key, _ in some])
        }
        wanted = [(key, copy) for key, copy in found if key not in learned and key not in self._sparing]
        return self._reader.read(wanted, doing)


def teachers(state: AccountState, label: Label) -> Found:
    """The newest messages that can teach this label, newest first."""
    return _newest(state, label, lambda copy: label == Label.SPAM or copy.flags.seen, _MOST_LESSONS)


def _by_confidence(good: Found, presumed: Collection[str]) -> tuple[Found, Found]:
    """Those to take on trust, and those in folders to check first. It takes some of the former to check."""
    folders = _by_folder(good)
    unsure = [
        name for name, inside in folders.items() if name in presumed and len(inside) >= _FEWEST_TO_CHECK
    ]
    # Nobody answers or flags spam.
    unsure.sort(key=lambda name: fmean(copy.flags.handled for _, copy in folders[name]))
    while unsure and len(good) - sum(len(folders[name]) for name in unsure) < MINIMUM_LESSONS:
        unsure.pop()
    return _outside(good, unsure), [pair for name in unsure for pair in folders[name]]


def _outside(found: Found, folders: Collection[str]) -> Found:
    return [(key, copy) for key, copy in found if copy.folder not in folders]


def _by_folder(found: Found) -> dict[str, Found]:
    folders: dict[str, Found] = defaultdict(list)
    for key, copy in found:
        folders[copy.folder].append((key, copy))
    return folders


def _newest(state: AccountState, label: Label, telling: Callable[[Copy], bool], most: int) -> Found:
    roles = [role for role, taught in LABEL_OF_ROLE.items() if taught == label]
    copies = {
        message.key: copy
        for ids in batches(state.messages.found(roles))
        for message in state.messages.load(ids)
        for copy in message.copies
        if copy.role in roles and not copy.flags.deleted and telling(copy)
    }
    newest = sorted(copies.items(), key=lambda pair: (-pair[1].received_at, -pair[1].uid))[:most]
    return within_download_limit(newest)
