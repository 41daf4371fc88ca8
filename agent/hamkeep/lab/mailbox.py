"""A simulated mailbox under the agent's own table of moves, filter and learner."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from hamkeep.api import Label
from hamkeep.config.settings import DAY, ClassifierOptions, FilterSettings
from hamkeep.filter.decision import Decision
from hamkeep.filter.inference import bears_out
from hamkeep.lab.account import Judged, SimulatedAccount, key_at
from hamkeep.mail.document import ParsedMessage
from hamkeep.mail.extract import Extract
from hamkeep.sorting.plan import conclude, step_for
from hamkeep.sorting.snapshot import Facts, Horizon
from hamkeep.sorting.steps import ApplyVerdict, Learn, ReviewJunked, Step
from hamkeep.store.records import Copy, Flags, Message, Placement, Placer
from hamkeep.terms import Role, Source
from hamkeep.training.learner import Learner

Mail = Sequence[tuple[Label, Extract]]


@dataclass
class _Watched:
    copy: Copy
    placement: Placement | None = None
    review_at: float | None = 0.0


class SimulatedMailbox:
    """Stands in for the server, and for the part of the agent that carries out a plan there.

    Messages are named by their positions in `mail`.
    """

    def __init__(self, mail: Mail, settings: FilterSettings, options: ClassifierOptions) -> None:
        self.now = 0.0
        self.mail = mail
        self.document = lru_cache(maxsize=8192)(lambda position: ParsedMessage(mail[position][1]))
        self._settling_period = settings.settling_period
        self._watched: dict[int, _Watched] = {}
        self._account = SimulatedAccount(settings)
        self.log = self._account.log
        self._learner = Learner(settings, options, self.log, None)
        self._filter = self._account.filter(None)

    def first_run(self, found: Iterable[tuple[int, Label]], unread: Iterable[int] = ()) -> None:
        """Each with the label that its folder gives it, and then the old mail that is unread in the inbox."""
        self._learn_found([(position, Learn(label, Source.FOUND)) for position, label in found])
        self._learn_found([(position, Learn(Label.HAM, Source.UNREAD)) for position in unread])
        self.now += DAY

    def deliver(self, position: int) -> Judged:
        """To the inbox, where it is sorted at once."""
        self.arrive(position, Role.INBOX)
        decision = self._filter.decide(self.document(position))
        self._conclude(position, self._plan(position), decision)
        return Judged(position, self.mail[position][0], decision)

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
        explicit, to_judge = [], []
        for position, watched in list(self._watched.items()):
            if watched.review_at is None:
                del self._watched[position]
            elif watched.review_at <= self.now:
                step = self._plan(position)
                if isinstance(step.action, Learn) and not step.action.source.inferred:
                    explicit.append((position, step.action))
                elif isinstance(step.action, Learn | ReviewJunked):
                    to_judge.append((position, step))
        self._learn(explicit)
        decisions = self._filter.decide_all([self.document(position) for position, _ in to_judge])
        concluded = [
            (position, self._conclude(position, step, decision))
            for (position, step), decision in zip(to_judge, decisions, strict=True)
        ]
        self._learn(
            [(position, step.action) for position, step in concluded if isinstance(step.action, Learn)]
        )

    def _plan(self, position: int) -> Step:
        watched = self._watched[position]
        message = Message(position, key_at(position), (watched.copy,), watched.placement)
        step = step_for(message, Facts(self.now, self._settling_period, Horizon(self.now, self.now)))
        watched.placement, watched.review_at = step.placement, step.review_at
        return step

    def _conclude(self, position: int, step: Step, decision: Decision) -> Step:
        step, watched = conclude(step, decision), self._watched[position]
        if isinstance(step.action, ApplyVerdict) and (role := step.action.move_to):
            watched.copy = replace(watched.copy, folder=role, role=role)
            watched.placement = Placement(role, self.now, Placer.HAMKEEP)
        return step

    def _learn_found(self, offered: list[tuple[int, Learn]]) -> None:
        decisions = self._filter.decide_all([self.document(position) for position, _ in offered])
        self._learn(
            [
                (position, lesson)
                for (position, lesson), decision in zip(offered, decisions, strict=True)
                if bears_out(decision, lesson.label, lesson.source)
            ]
        )

    def _learn(self, lessons: list[tuple[int, Learn]]) -> None:
        taught = [(at, self.document(at), lesson.label, lesson.source) for at, lesson in lessons]
        self._account.teach(taught, self.now)
        self._learner.catch_up()
        self._filter = self._account.filter(self._learner.model)
