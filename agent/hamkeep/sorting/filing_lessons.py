"""Learning where good mail belongs, from where it lies.

Each message is marked with the folder that it has taught, in the same commit as its lesson. So a search for
the unmarked ones finds a drag, a newly named folder and whatever a crash left undone, all alike.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

from hamkeep.batching import batches
from hamkeep.config.settings import DAY
from hamkeep.imap.folder_paths import portable
from hamkeep.mail.document import ParsedMessage
from hamkeep.mail.extract import Extract
from hamkeep.mail.pdf import sharing_pdf_time
from hamkeep.sorting.bulk_reading import BulkReader, Found, within_download_limit
from hamkeep.sorting.plan import resting_copy
from hamkeep.sorting.report import Report
from hamkeep.sorting.snapshot import Facts, Snapshot
from hamkeep.sorting.tools import Effort, Tools
from hamkeep.store.records import Entry, Event, NewFilingLesson
from hamkeep.store.renaming import rename_lessons
from hamkeep.store.state import AccountState
from hamkeep.store.untaught import Untaught
from hamkeep.terms import Progress, Source
from hamkeep.training.features import derive, read_extracts
from hamkeep.training.filing_model import INBOX


class _Due(NamedTuple):
    message: Untaught
    lesson: NewFilingLesson


def learn_folders(
    tools: Tools, snapshot: Snapshot, report: Report, progress: Progress, *, only_drags: bool
) -> None:
    """Learn from the user's latest drags, and about once a day from the mail that has come to rest."""
    state, facts = tools.state, snapshot.facts
    health, last_move = state.health.read(), state.user_moves.last_id()
    first = health.filing_swept_at is None  # since the folders that are filed into last changed
    since = facts.now - (health.filing_swept_at or 0)
    sweep = not only_drags and not 0 <= since < min(DAY, facts.settling_period / 7)
    if not sweep and last_move == health.filing_moves_seen:
        return
    if first:
        _follow_change_of_server(state, facts.folders)
    untaught = state.untaught.all()
    due = [
        _Due(message, lesson)
        for message in untaught
        if (lesson := lesson_of(message, facts, first=first)) and (sweep or not lesson.source.inferred)
    ]
    reader = BulkReader(tools, snapshot, progress)
    _learn(tools, due, reader, report)
    report.problems += reader.problems
    if sweep and first and (filer := tools.learner.filing):
        if due:
            tools.journal.say(f"filing: learned from {len(due)} messages where your mail belongs")
        tools.announce(Effort.BULK)
        filer.wait_for_model(progress)
    if not reader.problems:
        with state.database.transaction():
            state.untaught.note_taught((one.id, one.folder) for one in untaught if _stayed_unread(one))
            swept = {"filing_swept_at": facts.now} if sweep else {}
            state.health.update(filing_moves_seen=last_move, **swept)


def lesson_of(message: Untaught, facts: Facts, *, first: bool) -> NewFilingLesson | None:
    """Return what it teaches by now. The `first` lessons of a folder bear the dates of their messages."""
    source, at = Source.KEPT, facts.now
    left_folder = facts.folders.get(message.moved_from or "")
    if message.moved_at and (not message.in_inbox or (left_folder and left_folder.filed_into)):
        source, at = Source.USER, message.moved_at
    elif message.moved_by_hamkeep and not message.in_inbox:
        if not message.seen or facts.now < message.since + facts.settling_period:
            return None
    elif message.in_inbox and not _has_rested(message, facts):
        return None
    elif first:
        source, at = Source.FOUND, min(message.received_at, facts.now)
    return NewFilingLesson(message.key, INBOX if message.in_inbox else message.folder, source, at)


def _has_rested(message: Untaught, facts: Facts) -> bool:
    # As for ham, read mail that the first run finds counts at once.
    return facts.now >= message.received_at + facts.settling_period or (message.found and message.seen)


def _stayed_unread(message: Untaught) -> bool:
    """Whether hamkeep filed it, and has stopped watching whether it gets read."""
    own = message.moved_by_hamkeep and not message.in_inbox and not message.moved_at
    return own and message.settled and not message.seen


@sharing_pdf_time()
def _learn(tools: Tools, due: list[_Due], reader: BulkReader, report: Report) -> None:
    state = tools.state
    by_key = {one.message.key: one for one in sorted(due, key=lambda one: one.message.received_at)}
    stored = {key for some in batches(by_key) for key in state.lessons.keys_kept(some)}
    for some in batches(key for key in by_key if key in stored):
        _commit(tools, [by_key[key] for key in some], report)

    missing = _copies(state, [one.message.id for key, one in by_key.items() if key not in stored])
    affordable = within_download_limit(missing)
    for found, messages in reader.read(affordable[::-1], "Reading filed mail"):
        _commit(
            tools,
            [_with_text(by_key[key], one) for (key, _), one in zip(found, messages, strict=True)],
            report,
        )
    with state.database.transaction():
        too_many = (by_key[key].message for key, _ in missing[len(affordable) :])
        state.untaught.note_taught((message.id, message.folder) for message in too_many)


def _copies(state: AccountState, ids: list[int]) -> Found:
    """Newest first."""
    messages = (message for some in batches(ids) for message in state.messages.load(some))
    found = [(message.key, copy) for message in messages if (copy := resting_copy(message))]
    return sorted(found, key=lambda pair: (-pair[1].received_at, -pair[1].uid))


def _with_text(due: _Due, message: ParsedMessage) -> _Due:
    return due._replace(lesson=due.lesson._replace(extract=message.extract.pack(), derived=derive(message)))


def _commit(tools: Tools, due: list[_Due], report: Report) -> None:
    state, now = tools.state, tools.clock()
    with state.database.transaction():
        state.lessons.keep_messages([lesson for _, lesson in due if lesson.extract])
        rested = any(lesson.source == Source.KEPT for _, lesson in due)
        newest_folder = state.filings.last_folder_begun_at() if rested else 0.0
        numbers = state.filings.append(
            one.lesson for one in due if not _is_outdated(state, one, newest_folder)
        )
        state.untaught.note_taught((message.id, message.folder) for message, _ in due)
        dragged = {
            message.key: message
            for message, lesson in due
            if lesson.key in numbers and not lesson.source.inferred and lesson.at > now - DAY
        }
        entries = [
            tools.journal.record(_entry(dragged[key], extract, numbers[key], now))
            for key, extract in read_extracts(state.lessons, list(dragged))
        ]
    for entry in entries:
        tools.journal.announce(entry)
    report.entries += entries


def _entry(message: Untaught, extract: Extract, lesson: int, now: float) -> Entry:
    entry = Entry(now, Event.FILED, message.folder, message.key, extract.sender, extract.subject)
    return replace(entry, filed_in=message.folder, filing_lesson=lesson, reason=Source.USER)


def _is_outdated(state: AccountState, due: _Due, last_folder_begun_at: float) -> bool:
    """Whether it has only rested, while the user has begun a folder or begun to put its sender elsewhere.

    As the newer lesson, it would seem to take those drags back.
    """
    message, lesson = due
    if lesson.source != Source.KEPT:
        return False
    if message.in_inbox and message.received_at < last_folder_begun_at:
        return True
    began = state.filings.first_drags_of_sender(lesson.key)
    return any(at > message.received_at for folder, at in began.items() if folder != lesson.folder)


def _follow_change_of_server(state: AccountState, folders: Collection[str]) -> None:
    """Lessons that were given on another server spell their folders in its way."""
    here: Mapping[tuple[str, ...], str] = {portable(name): name for name in folders}
    unknown = state.filings.taught_folders().difference(folders, [INBOX])
    rename_lessons(state.database, {name: here[portable(name)] for name in unknown if portable(name) in here})
