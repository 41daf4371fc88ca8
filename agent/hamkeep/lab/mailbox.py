"""A simulated mailbox under the agent's own table of moves, learning policy and learner."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from hamkeep.api import Document, Label
from hamkeep.config.settings import DAY, ClassifierOptions, FilterSettings
from hamkeep.lab.memory_log import MemoryLog, key_at
from hamkeep.mail.document import build_document
from hamkeep.mail.extract import Extract
from hamkeep.sorting.plan import step_for
from hamkeep.sorting.snapshot import Facts, Horizon
from hamkeep.sorting.steps import Learn, ReviewJunked, Step
from hamkeep.store.records import Copy, Flags, Message, NewLesson, Placement, Placer
from hamkeep.terms import Role, Source, Verdict
from hamkeep.training import policy
from hamkeep.training.ensemble import Scores
from hamkeep.training.judgement import Judgement
from hamkeep.training.learner import Learner

Mail = Sequence[tuple[Label, Extract]]
_PROVIDERS_SPAM = Learn(Label.SPAM, Source.PROVIDER)
_TARGETS = {Verdict.SPAM: Role.SPAM, Verdict.UNSURE: Role.UNSURE}


class Outcome(NamedTuple):
    """How a message was sorted on arrival. With no judgement, hamkeep was still learning and left it."""

    position: int
    label: Label
    judgement: Judgement | None
    scores: Scores

    @property
    def verdict(self) -> Verdict:
        return self.judgement.verdict if self.judgement else Verdict.HAM


@dataclass
class _Watched:
    copy: Copy
    placement: Placement | None = None
    review_at: float | None = 0.0


class Mailbox:
    """Stands in for the server, and for the part of the agent that carries out a plan there.

    Messages are named by their positions in `mail`.
    """

    def __init__(self, mail: Mail, settings: FilterSettings, options: ClassifierOptions) -> None:
        self.now = 0.0
        self.mail = mail
        self.document = lru_cache(maxsize=8192)(lambda position: build_document(mail[position][1]))
        self._settling_period = settings.settling_period
        self._watched: dict[int, _Watched] = {}
        self._log = MemoryLog()
        self._learner = Learner(settings, options, self._log, None, lambda: self.now, self._decode)

    def first_run(self, found: Iterable[tuple[int, Label]], unread: Iterable[int] = ()) -> None:
        """Each with the label that its folder gives it, and then the old mail that is unread in the inbox."""
        self._learn([(position, Learn(label, Source.FOUND)) for position, label in found])
        kept = Learn(Label.HAM, Source.UNREAD)
        self._learn([(position, kept) for position in unread if self._accepts(position, kept)])
        self.now += DAY

    def deliver(self, position: int) -> Outcome:
        """To the inbox, where it is sorted at once."""
        self.arrive(position, Role.INBOX)
        self._plan(position)
        label = self.mail[position][0]
        if not self._learner.ready:
            return Outcome(position, label, None, {})
        scores = self._learner.model.scores(self.document(position))
        judgement = self._learner.model.judge(self.document(position), scores)
        if role := _TARGETS.get(judgement.verdict):
            watched = self._watched[position]
            watched.copy = replace(watched.copy, folder=role, role=role)
            watched.placement = Placement(role, self.now, Placer.HAMKEEP)
        return Outcome(position, label, judgement, scores)

    def arrive(self, position: int, role: Role, *, read: bool = False) -> None:
        """Before hamkeep can sort it: junked by the provider, or read at once."""
        copy = Copy(role, position, role, Flags(seen=read), received_at=self.now, found_at=self.now)
        self._watched[position] = _Watched(copy)

    def is_newsletter(self, position: int) -> bool:
        """Good mail in HTML."""
        label, extract = self.mail[position]
        return label == Label.HAM and any(part.content_type == "text/html" for part in extract.parts)

    def role_of(self, position: int) -> Role:
        return self._watched[position].copy.role

    def put(self, position: int, role: Role, read: bool) -> None:
        """The user's doing."""
        watched = self._watched[position]
        watched.copy = replace(
            watched.copy, folder=role, role=role, flags=Flags(seen=read), found_at=self.now
        )
        watched.review_at = self.now

    def review(self) -> None:
        """One pass over what has changed and what has come due. The user's own lessons come first."""
        offered = []
        for position, watched in list(self._watched.items()):
            if watched.review_at is None:
                del self._watched[position]
            elif watched.review_at <= self.now:
                action = self._plan(position).action
                if isinstance(action, Learn | ReviewJunked):
                    offered.append(
                        (position, _PROVIDERS_SPAM if isinstance(action, ReviewJunked) else action)
                    )
        self._learn([offer for offer in offered if not offer[1].source.inferred])
        self._learn([offer for offer in offered if offer[1].source.inferred and self._accepts(*offer)])

    def _plan(self, position: int) -> Step:
        watched = self._watched[position]
        message = Message(position, key_at(position), (watched.copy,), watched.placement)
        step = step_for(message, Facts(self.now, self._settling_period, Horizon(self.now, self.now)))
        watched.placement, watched.review_at = step.placement, step.review_at
        return step

    def _accepts(self, position: int, lesson: Learn) -> bool:
        judgement = self._learner.model.judge(self.document(position)) if self._learner.ready else None
        return policy.accepts(lesson.source, lesson.label, judgement)

    def _decode(self, stored: list[bytes | None]) -> list[Document | None]:
        """In place of an extract, this log stores the message's position."""
        return [self.document(int(position)) if position else None for position in stored]

    def _learn(self, lessons: list[tuple[int, Learn]]) -> None:
        self._log.append(
            NewLesson(key_at(position), lesson.label, lesson.source, self.now, b"%d" % position)
            for position, lesson in lessons
        )
        self._learner.catch_up()
