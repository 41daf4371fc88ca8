"""What an account has learned from, in a form that lets its user find each message again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hamkeep.config import Account
from hamkeep.learning.doubt import Doubt
from hamkeep.learning.learner import model_in_memory
from hamkeep.learning.needs import lacking
from hamkeep.learning.registry import check_classifiers
from hamkeep.mail.extract import Extract
from hamkeep.store.database import has_database
from hamkeep.store.records import Lesson
from hamkeep.store.state import State
from hamkeep.terms import Progress, Source, no_progress

_WHY = {
    Source.USER: "you moved it",
    Source.TRAINED: "you trained it",
    Source.FOUND: "found at the first run",
    Source.UNREAD: "kept unread",
    Source.DELETED: "deleted unread",
    Source.KEPT: "read and kept",
    Source.PROVIDER: "your provider junked it",
    Source.VERDICT: "left in the spam folder",
}
_AGAINST = {Doubt.CORRECTIONS: "your word on its sender", Doubt.LESSONS: "the other lessons"}


@dataclass(frozen=True)
class Listed:
    account: str
    lesson: Lesson
    sender: str
    subject: str
    folder: str | None  # None if the message has gone, or came from a file
    doubt: Doubt | None  # if it is set aside

    @property
    def why(self) -> str:
        aside = f"; set aside, as it goes against {_AGAINST[self.doubt]}" if self.doubt else ""
        return _WHY[self.lesson.source] + aside


@dataclass(frozen=True)
class Listing:
    lessons: list[Listed]  # oldest first
    has_earlier: bool


def list_lessons(
    accounts: Sequence[Account], *, only_suspect: bool, most: int | None, progress: Progress = no_progress
) -> Listing:
    """The newest `most` of these accounts together."""
    found = [one for each in accounts for one in _newest(each, only_suspect, most and most + 1, progress)]
    found.sort(key=lambda one: one.lesson.at)
    shown = found[-most:] if most else found
    return Listing(shown, len(shown) < len(found))


def _newest(account: Account, only_suspect: bool, most: int | None, progress: Progress) -> list[Listed]:
    check_classifiers(account)
    if not has_database(account.directory):
        return []
    with State(account.directory, read_only=True) as state:
        suspects = _suspects(account, state, progress)
        chosen = [one for one in state.lessons.standing() if one.number in suspects or not only_suspect]
        chosen = chosen[-most:] if most else chosen
        return [
            Listed(
                account.name,
                lesson,
                extract.sender,
                extract.subject,
                _folder(state, lesson),
                suspects.get(lesson.number),
            )
            for lesson, extract in zip(chosen, _extracts(state, chosen), strict=True)
        ]


def _suspects(account: Account, state: State, progress: Progress) -> dict[int, Doubt]:
    if lacking(state.lessons.counts(), account.filter):
        return {}
    model = model_in_memory(account.filter, account.classifiers, state.lessons, account.models, progress)
    return model.suspects


def _extracts(state: State, lessons: Sequence[Lesson]) -> Iterator[Extract]:
    for packed in state.lessons.extracts(lesson.key for lesson in lessons):
        try:
            yield Extract.unpack(packed or b"")
        except ValueError:
            yield Extract((("subject", "(damaged, and left out of the model)"),), ())


def _folder(state: State, lesson: Lesson) -> str | None:
    message = state.messages.with_key(lesson.key)
    return next((copy.folder for copy in (message.copies if message else ()) if not copy.flags.deleted), None)
