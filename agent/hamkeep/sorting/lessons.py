"""What an account has learned from, in a form that lets its user find each message again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hamkeep.config import Account
from hamkeep.learning.learner import Learner
from hamkeep.learning.suspects import Doubt
from hamkeep.mail.extract import Extract
from hamkeep.store.database import has_database
from hamkeep.store.records import Lesson
from hamkeep.store.state import State
from hamkeep.terms import Progress


@dataclass(frozen=True)
class Listed:
    lesson: Lesson
    sender: str
    subject: str
    folder: str | None  # None if the message has gone, or came from a file
    doubt: Doubt | None  # if it is set aside


def list_lessons(
    account: Account, *, only_suspect: bool, most: int | None, progress: Progress
) -> list[Listed]:
    """The newest `most`, oldest first."""
    if not has_database(account.directory):
        return []
    with State(account.directory) as state:
        learner = Learner(account.filter, account.classifiers, state.lessons, account.models)
        learner.catch_up(progress)
        suspects = learner.model.suspects if learner.ready else {}
        chosen = [one for one in state.lessons.standing() if one.number in suspects or not only_suspect]
        chosen = chosen[-most:] if most else chosen
        return [
            Listed(
                lesson, extract.sender, extract.subject, _folder(state, lesson), suspects.get(lesson.number)
            )
            for lesson, extract in zip(chosen, _extracts(state, chosen), strict=True)
        ]


def _extracts(state: State, lessons: Sequence[Lesson]) -> Iterator[Extract]:
    for packed in state.lessons.extracts(lesson.key for lesson in lessons):
        try:
            yield Extract.unpack(packed or b"")
        except ValueError:
            yield Extract((("subject", "(damaged, and left out of the model)"),), ())


def _folder(state: State, lesson: Lesson) -> str | None:
    messages = state.messages.load(state.messages.with_key(lesson.key))
    return next((copy.folder for each in messages for copy in each.copies if not copy.flags.deleted), None)
