"""The sender table: what the active lessons say of each address.

It is read straight from the lesson log, so a correction, an undo or an import counts at once.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import takewhile

from hamkeep.batching import batches
from hamkeep.mail.document import ParsedMessage
from hamkeep.store.lessons import LessonLog
from hamkeep.store.records import Lesson, Sender
from hamkeep.terms import Label
from hamkeep.training.features import read_extracts, sender_of

SenderLesson = tuple[Lesson, Sender]


class Reputation:
    """One address's lessons, oldest first. Spam that failed DMARC says nothing of it, and is left out."""

    def __init__(self, lessons: Iterable[SenderLesson]) -> None:
        self.lessons = [
            (lesson, sender)
            for lesson, sender in sorted(lessons)
            if not (lesson.label == Label.SPAM and sender.failed_dmarc)
        ]
        self.explicit = [(lesson, sender) for lesson, sender in self.lessons if not lesson.source.inferred]

    def of_writer(self, on_behalf_of: str) -> "Reputation":
        """Return the part that one person has earned, of the many who may write through this address."""
        if self._writers <= {on_behalf_of}:
            return self
        return Reputation(pair for pair in self.lessons if pair[1].on_behalf_of == on_behalf_of)

    @cached_property
    def _writers(self) -> set[str]:
        return {sender.on_behalf_of for _, sender in self.lessons}

    @cached_property
    def labels(self) -> set[Label]:
        return {lesson.label for lesson, _ in self.lessons}

    @cached_property
    def latest_spam(self) -> list[SenderLesson]:
        """What the user has called spam since they last called any good, the latest first."""
        return list(takewhile(lambda pair: pair[0].label == Label.SPAM, reversed(self.explicit)))

    @cached_property
    def correction(self) -> Lesson | None:
        """The latest explicit lesson, unless the same command or pass gave the sender the other label too."""
        if not self.explicit:
            return None
        latest, _ = self.explicit[-1]
        disputed = any(lesson.at == latest.at and lesson.label != latest.label for lesson, _ in self.explicit)
        return None if disputed else latest


class SenderTable:
    """For one batch of questions: it does not notice later changes to the log."""

    def __init__(self, log: LessonLog, set_aside: Container[int] = ()) -> None:
        self._log = log
        self._set_aside = set_aside
        self._reputations: dict[str, Reputation] = {}

    def reputation(self, address: str) -> Reputation:
        if address not in self._reputations:
            lessons = [*self._log.active_from(address), *self._unindexed[address]] if address else []
            counted = (pair for pair in lessons if pair[0].number not in self._set_aside)
            self._reputations[address] = Reputation(counted)
        return self._reputations[address]

    def reputations_within(self, lessons: Sequence[Lesson]) -> Iterator[Reputation]:
        """Yield every writer's reputation by these lessons alone."""
        by_writer = defaultdict(list)
        for address, found in _by_address(lessons, self._log.senders() | self._unindexed_senders).items():
            for lesson, sender in found if address else ():
                by_writer[address, sender.on_behalf_of].append((lesson, sender))
        return map(Reputation, by_writer.values())

    @cached_property
    def _unindexed_senders(self) -> dict[bytes, Sender]:
        """Those of lessons that were migrated or imported, until the next build stores them."""
        extracts = read_extracts(self._log, self._log.keys_without_sender())
        return {key: sender_of(ParsedMessage(extract)) for key, extract in extracts}

    @cached_property
    def _unindexed(self) -> dict[str, list[SenderLesson]]:
        senders = self._unindexed_senders
        active = [lesson for keys in batches(senders) for lesson in self._log.active_for(keys).values()]
        return _by_address(active, senders)


def _by_address(lessons: Iterable[Lesson], senders: dict[bytes, Sender]) -> dict[str, list[SenderLesson]]:
    found = defaultdict(list)
    for lesson in lessons:
        if sender := senders.get(lesson.key):
            found[sender.address].append((lesson, sender))
    return found
