"""What an account has learned from, in a form that lets its user find each message again."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from email.utils import parsedate_to_datetime

from hamkeep.api import Label
from hamkeep.app.access import reading, writing
from hamkeep.app.mark import mark_message, waiting_mark, withdraw_mark
from hamkeep.config import Account
from hamkeep.errors import HamkeepError
from hamkeep.mail.document import ParsedMessage
from hamkeep.mail.extract import Extract
from hamkeep.printable import printable
from hamkeep.sorting.journal import TEXT_LIMIT
from hamkeep.store.database import has_database
from hamkeep.store.records import Entry, Event, Lesson, Message
from hamkeep.store.search import matches, search_terms
from hamkeep.store.state import AccountState
from hamkeep.terms import Progress, Source, no_progress
from hamkeep.training.building import account_build
from hamkeep.training.checkpoint_header import Contradiction, saved_suspects
from hamkeep.training.readiness import lacking
from hamkeep.training.registry import check_classifiers

_PREVIEW_LENGTH = 500
_NO_LESSON = "that message is no longer among the lessons"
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
    received_at: float | None
    answer: Label | None  # that the user has given it since, while that waits for the server
    preview: str | None  # the start of its text, if that was asked for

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


def saved_lessons(
    account: Account, most_suspect: int, most_other: int, address: str = ""
) -> tuple[Listing, Listing]:
    """The newest suspect ones, and the newest others. It goes by the saved model, and so never rebuilds.

    With `address`, only those whose sender's address matches that search.
    """
    if not has_database(account.directory):
        return Listing([], False), Listing([], False)
    with reading(account) as state:
        suspects, found = _saved_suspects(account, state), _from(state, address) if address else None

        def newest(most: int, *, suspect: bool) -> Listing:
            if found is None:
                chosen = state.lessons.newest(most + 1, list(suspects), among=suspect)
            else:
                chosen = [lesson for lesson in found if (lesson.number in suspects) == suspect]
            listed = _listed(account, state, chosen[-most:], suspects, previews=suspect)
            return Listing(listed, len(chosen) > most)

        return newest(most_suspect, suspect=True), newest(most_other, suspect=False)


def saved_lesson(account: Account, key: bytes) -> Listed | None:
    """Return that message's active lesson, if it has one. It never rebuilds either."""
    with reading(account) as state:
        lessons = list(state.lessons.active_for([key]).values())
        listed = _listed(account, state, lessons, _saved_suspects(account, state), previews=True)
    return listed[0] if listed else None


def last_entry_about(account: Account, key: bytes) -> int | None:
    with reading(account) as state:
        return next((entry.id for entry in state.activity.about(key)), None)


def relabel_lesson(account: Account, key: bytes, label: Label) -> Entry:
    """As `mark` on its message, which moves too if it is still on the server."""
    with writing(account) as state, state.database.transaction():
        return mark_message(state, key, *_who_and_what(state, key), label)


def drop_lesson(account: Account, key: bytes) -> Entry:
    """Its message stays where it is. `undo` brings the lesson back."""
    with writing(account) as state, state.database.transaction():
        message, now = state.messages.with_key(key), time.time()
        if not (retraction := state.lessons.retract(key, now)):
            raise HamkeepError(_NO_LESSON)
        entry = Entry(now, Event.RETRACTED, _folder(message) or "", key, *_who_and_what(state, key))
        entry = replace(entry, reason="dropped", lesson=retraction, replaces=withdraw_mark(state, message))
        return replace(entry, id=state.activity.add(entry))


def _who_and_what(state: AccountState, key: bytes) -> tuple[str, str]:
    if (packed := next(state.lessons.extracts([key]))) is None:
        raise HamkeepError(_NO_LESSON)
    extract = _unpacked(packed)
    return printable(extract.sender, TEXT_LIMIT), printable(extract.subject, TEXT_LIMIT)


def _from(state: AccountState, address: str) -> list[Lesson]:
    terms = search_terms(address)
    keys = {key for key, sender in state.lessons.senders().items() if matches(terms, sender.address)}
    return [lesson for lesson in state.lessons.active() if lesson.key in keys]


def _newest(account: Account, only_suspect: bool, most: int | None, progress: Progress) -> list[Listed]:
    check_classifiers(account)
    if not has_database(account.directory):
        return []
    with reading(account) as state:
        suspects = _suspects(account, state, progress)
        chosen = [one for one in state.lessons.active() if one.number in suspects or not only_suspect]
        return _listed(account, state, chosen[-most:] if most else chosen, suspects)


def _listed(
    account: Account,
    state: AccountState,
    lessons: Sequence[Lesson],
    suspects: Mapping[int, Contradiction],
    *,
    previews: bool = False,
) -> list[Listed]:
    def listed(lesson: Lesson, packed: bytes | None) -> Listed:
        extract, message = _unpacked(packed), state.messages.with_key(lesson.key)
        mark = waiting_mark(message)
        return Listed(
            account.name,
            lesson,
            extract.sender,
            extract.subject,
            _folder(message),
            suspects.get(lesson.number),
            (message.received_at if message else None) or _date(extract),
            Label(str(mark.verdict)) if mark else None,
            _preview(extract) if previews else None,
        )

    return list(map(listed, lessons, state.lessons.extracts(lesson.key for lesson in lessons)))


def _date(extract: Extract) -> float | None:
    """Return the time in its Date field, unless that is senseless or in the future."""
    try:
        at = parsedate_to_datetime(extract.header("date")).timestamp()
    except (ValueError, OverflowError):
        return None
    return at if 0 < at < time.time() else None


def _preview(extract: Extract) -> str:
    return printable(" ".join(ParsedMessage(extract).text.split()), _PREVIEW_LENGTH)


def _saved_suspects(account: Account, state: AccountState) -> Mapping[int, Contradiction]:
    suspects = saved_suspects(account.models)
    return {} if suspects and lacking(state.lessons.counts(), account.filter) else suspects


def _suspects(account: Account, state: AccountState, progress: Progress) -> Mapping[int, Contradiction]:
    if lacking(state.lessons.counts(), account.filter):
        return {}
    return account_build(account, state.lessons, progress).model.suspects


def _unpacked(packed: bytes | None) -> Extract:
    try:
        return Extract.unpack(packed or b"")
    except ValueError:
        return Extract((("subject", "(damaged, and left out of the model)"),), ())


def _folder(message: Message | None) -> str | None:
    return next((copy.folder for copy in (message.copies if message else ()) if not copy.flags.deleted), None)
