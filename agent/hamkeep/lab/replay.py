"""The replay protocol: what a user gets, when the only labels are those that their own moves give.

The first messages are the folders that the first run finds. The rest arrive day by day and are sorted, and
at each day's end a simulated user goes through them. Only the mailbox and the user are simulated: the table
of moves, the learning policy and the learner are the agent's own.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from hamkeep.api import Document, Label
from hamkeep.config.settings import DAY, ClassifierOptions, FilterSettings
from hamkeep.lab.replay_log import MemoryLog
from hamkeep.learning import policy
from hamkeep.learning.judgement import Judgement
from hamkeep.learning.learner import Learner
from hamkeep.learning.model import Scores
from hamkeep.mail.document import build_document
from hamkeep.mail.extract import Extract
from hamkeep.sorting.plan import Learn, Rules, Sort, Step, plan
from hamkeep.store.records import Copy, Flags, Message, NewLesson, Placement, Placer
from hamkeep.terms import Progress, Role, Source, Verdict, no_progress

FOUND_AT_FIRST = 500
DAILY_MAIL = 50
_TARGETS = {Verdict.SPAM: Role.SPAM, Verdict.UNSURE: Role.UNSURE}


class User(StrEnum):
    DILIGENT = "diligent"
    LAZY = "lazy"


class Outcome(NamedTuple):
    """How a message was sorted on arrival. With no judgement, hamkeep was still learning and left it."""

    position: int
    label: Label
    judgement: Judgement | None
    scores: Scores


def replay(
    mail: Sequence[tuple[Label, Extract]],
    user: User,
    settings: FilterSettings,
    options: ClassifierOptions,
    progress: Progress = no_progress,
    *,
    found: int = FOUND_AT_FIRST,
    seed: int = 0,
) -> list[Outcome]:
    """An outcome for each message after the first `found`, whose labels say which folder they are in."""
    mailbox = _Mailbox(mail, settings, options)
    mailbox.first_run(found)
    chance = random.Random(seed)
    outcomes: list[Outcome] = []
    days = range(found, len(mail), DAILY_MAIL)
    for start in progress(days, "Replaying", len(days)):
        today = range(start, min(start + DAILY_MAIL, len(mail)))
        outcomes += map(mailbox.deliver, today)
        mailbox.now += DAY / 2
        for position in today:
            label = mail[position][0]
            mailbox.put(position, *_handle(user, label, mailbox.role_of(position), chance))
        mailbox.review()
        mailbox.now += DAY / 2
    return outcomes


def _handle(user: User, label: Label, role: Role, chance: random.Random) -> tuple[Role, bool]:
    """Where the user leaves a message that they find in `role`, and whether they read it."""
    if user == User.DILIGENT:
        return (Role.INBOX, True) if label == Label.HAM else (Role.SPAM, False)
    if role == Role.SPAM:
        return Role.SPAM, False  # the lazy user never looks there
    if label == Label.HAM or (role == Role.INBOX and chance.random() < 1 / 5):
        return Role.INBOX, True
    return (Role.SPAM if chance.random() < 1 / 2 else Role.TRASH), False


@dataclass
class _Watched:
    copy: Copy
    placement: Placement | None = None
    review_at: float | None = None


class _Mailbox:
    """Stands in for the server, and for the part of the agent that carries out a plan there."""

    def __init__(
        self, mail: Sequence[tuple[Label, Extract]], settings: FilterSettings, options: ClassifierOptions
    ) -> None:
        self.now = 0.0
        self._mail = mail
        self._settling_period = settings.settling_period
        self._watched: dict[int, _Watched] = {}
        self._log = MemoryLog()
        self._learner = Learner(settings, options, self._log, None, lambda: self.now, self._decode)
        # A message is scored on arrival and again when it has settled, and then learned.
        self._document = lru_cache(maxsize=1024)(lambda position: build_document(mail[position][1]))

    def first_run(self, found: int) -> None:
        labels = [label for label, _ in self._mail[:found]]
        self._end_pass([(position, Learn(label, Source.FOUND)) for position, label in enumerate(labels)])
        self.now += DAY

    def deliver(self, position: int) -> Outcome:
        copy = Copy(Role.INBOX, position, Role.INBOX, Flags(), received_at=self.now, found_at=self.now)
        watched = self._watched[position] = _Watched(copy)
        label = self._mail[position][0]
        if not (isinstance(self._plan(position).action, Sort) and self._learner.ready):
            return Outcome(position, label, None, {})
        scores = self._learner.model.scores(self._document(position))
        judgement = self._learner.model.fuse(scores)
        if role := _TARGETS.get(judgement.verdict):
            watched.copy = replace(copy, folder=role, role=role)
            watched.placement = Placement(role, self.now, Placer.HAMKEEP)
        return Outcome(position, label, judgement, scores)

    def role_of(self, position: int) -> Role:
        return self._watched[position].copy.role

    def put(self, position: int, role: Role, read: bool) -> None:
        watched = self._watched[position]
        watched.copy = replace(
            watched.copy, folder=role, role=role, flags=Flags(seen=read), found_at=self.now
        )
        watched.review_at = self.now

    def review(self) -> None:
        """One pass over what has changed and what has come due."""
        offered = []
        for position, watched in list(self._watched.items()):
            if watched.review_at is None:
                del self._watched[position]
            elif watched.review_at <= self.now and isinstance(action := self._plan(position).action, Learn):
                offered.append((position, action))
        self._end_pass([offer for offer in offered if self._accepts(*offer)])

    def _plan(self, position: int) -> Step:
        watched = self._watched[position]
        message = Message(position, b"%d" % position, (watched.copy,), watched.placement)
        step = plan(message, Rules(self.now, self._settling_period, new_after=self.now - DAY))
        watched.placement, watched.review_at = step.placement, step.review_at
        return step

    def _accepts(self, position: int, lesson: Learn) -> bool:
        judgement = self._learner.model.judge(self._document(position)) if self._learner.ready else None
        return policy.accepts(lesson.source, lesson.label, judgement)

    def _decode(self, stored: list[bytes | None]) -> list[Document | None]:
        """In place of an extract, this log stores the message's position."""
        return [self._document(int(position)) if position else None for position in stored]

    def _end_pass(self, lessons: list[tuple[int, Learn]]) -> None:
        self._log.append(
            NewLesson(b"%d" % position, lesson.label, lesson.source, self.now, b"%d" % position)
            for position, lesson in lessons
        )
        self._learner.maintain(eager=False)
        self._learner.catch_up()
