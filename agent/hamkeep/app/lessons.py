"""What an account has learned from, in a form that lets its user find each message again."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from hamkeep.api import Label
from hamkeep.app.access import reading, writing
from hamkeep.app.mark import mark_message
from hamkeep.config import Account
from hamkeep.errors import HamkeepError
from hamkeep.mail.extract import Extract
from hamkeep.printable import printable
from hamkeep.sorting.journal import TEXT_LIMIT
from hamkeep.store.database import has_database
from hamkeep.store.records import Entry, Event, Lesson
from hamkeep.store.state import AccountState
from hamkeep.terms import Progress, Source, no_progress
from hamkeep.training.building import account_build
from hamkeep.training.checkpoint_header import Contradiction, saved_suspects
from hamkeep.training.readiness import lacking
from hamkeep.training.registry import check_classifiers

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
_AGAINST = {
    Contradiction.CORRECTIONS: "your correction of its sender",
    Contradiction.LESSONS: "the other lessons",
}


@dataclass(frozen=True)
class Listed:
    account: str
    lesson: Lesson
    sender: str
    subject: str
    folder: str | None  # None if the message has gone, or came from a file
    doubt: Contradiction | None  # if it is set aside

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


def saved_lessons(account: Account, most_suspect: int, most_other: int) -> tuple[Listing, Listing]:
    """The newest suspect ones, and the newest others. It goes by the saved model, and so never rebuilds."""
    if not has_database(account.directory):
        return Listing([], False), Listing([], False)
    with reading(account) as state:
        suspects = _saved_suspects(account, state)

        def newest(most: int, *, suspect: bool) -> Listing:
            chosen = state.lessons.newest(most + 1, list(suspects), among=suspect)
            return Listing(_listed(account, state, chosen[-most:], suspects), len(chosen) > most)

        return newest(most_suspect, suspect=True), newest(most_other, suspect=False)


def relabel_lesson(account: Account, key: bytes, label: Label) -> Entry:
    """As `mark` on its message, which moves too if it is still on the server."""
    with writing(account) as state, state.database.transaction():
        return mark_message(state, key, *_who_and_what(state, _standing(state, key)), label)


def drop_lesson(account: Account, key: bytes) -> Entry:
    """Its message stays where it is. `undo` brings the lesson back."""
    with writing(account) as state, state.database.transaction():
        lesson, now = _standing(state, key), time.time()
        entry = Entry(now, Event.RETRACTED, _folder(state, lesson) or "", key, *_who_and_what(state, lesson))
        entry = replace(entry, reason="dropped", lesson=state.lessons.retract(key, now))
        return replace(entry, id=state.activity.add(entry))


def _standing(state: AccountState, key: bytes) -> Lesson:
    if not (lesson := state.lessons.active_for([key]).get(key)):
        raise HamkeepError("that message is no longer among the lessons")
    return lesson


def _who_and_what(state: AccountState, lesson: Lesson) -> tuple[str, str]:
    extract = next(_extracts(state, [lesson]))
    return printable(extract.sender, TEXT_LIMIT), printable(extract.subject, TEXT_LIMIT)


def _newest(account: Account, only_suspect: bool, most: int | None, progress: Progress) -> list[Listed]:
    check_classifiers(account)
    if not has_database(account.directory):
        return []
    with reading(account) as state:
        suspects = _suspects(account, state, progress)
        chosen = [one for one in state.lessons.active() if one.number in suspects or not only_suspect]
        return _listed(account, state, chosen[-most:] if most else chosen, suspects)


def _listed(
    account: Account, state: AccountState, lessons: Sequence[Lesson], suspects: Mapping[int, Contradiction]
) -> list[Listed]:
    return [
        Listed(
            account.name,
            lesson,
            extract.sender,
            extract.subject,
            _folder(state, lesson),
            suspects.get(lesson.number),
        )
        for lesson, extract in zip(lessons, _extracts(state, lessons), strict=True)
    ]


def _saved_suspects(account: Account, state: AccountState) -> Mapping[int, Contradiction]:
    suspects = saved_suspects(account.models)
    return {} if suspects and lacking(state.lessons.counts(), account.filter) else suspects


def _suspects(account: Account, state: AccountState, progress: Progress) -> Mapping[int, Contradiction]:
    if lacking(state.lessons.counts(), account.filter):
        return {}
    return account_build(account, state.lessons, progress).model.suspects


def _extracts(state: AccountState, lessons: Sequence[Lesson]) -> Iterator[Extract]:
    for packed in state.lessons.extracts(lesson.key for lesson in lessons):
        try:
            yield Extract.unpack(packed or b"")
        except ValueError:
            yield Extract((("subject", "(damaged, and left out of the model)"),), ())


def _folder(state: AccountState, lesson: Lesson) -> str | None:
    message = state.messages.with_key(lesson.key)
    return next((copy.folder for copy in (message.copies if message else ()) if not copy.flags.deleted), None)
