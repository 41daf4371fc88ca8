"""All that is stored for one account."""

from pathlib import Path
from typing import Self

from hamkeep.store.activity import ActivityLog
from hamkeep.store.awaited_replies import AwaitedReplies
from hamkeep.store.contacts import Contacts
from hamkeep.store.database import open_database, open_for_reading
from hamkeep.store.digests import Digests
from hamkeep.store.filings import FilingLog
from hamkeep.store.folders import Folders
from hamkeep.store.health import HealthRecord
from hamkeep.store.held_mail import HeldMail
from hamkeep.store.known_senders import KnownSenders
from hamkeep.store.lessons import LessonLog
from hamkeep.store.lists import Lists
from hamkeep.store.messages import Messages
from hamkeep.store.records import RETENTION
from hamkeep.store.untaught import UntaughtMessages
from hamkeep.store.user_moves import UserMoves

_MESSAGES_KEPT = 30_000
_ENTRIES_KEPT = 10_000
_MOST_ENTRIES = 100_000
_CONTACTS_KEPT = 150_000
_USER_MOVES_KEPT = 30_000


class AccountState:
    def __init__(self, directory: Path, *, read_only: bool = False) -> None:
        self.database = database = open_for_reading(directory) if read_only else open_database(directory)
        self.awaited_replies = AwaitedReplies(database)
        self.contacts = Contacts(database)
        self.digests = Digests(database)
        self.filings = FilingLog(database)
        self.folders = Folders(database)
        self.health = HealthRecord(database)
        self.held_mail = HeldMail(database)
        self.known_senders = KnownSenders(database)
        self.activity = ActivityLog(database)
        self.lessons = LessonLog(database)
        self.lists = Lists(database)
        self.messages = Messages(database)
        self.untaught = UntaughtMessages(database)
        self.user_moves = UserMoves(database)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def prune(self, now: float) -> None:
        """Keep the file bounded over the years. The learner bounds the lessons, as that takes a rebuild."""
        with self.database.transaction():
            self.messages.prune(now - RETENTION, _MESSAGES_KEPT)
            self.activity.prune(now - RETENTION, _ENTRIES_KEPT, _MOST_ENTRIES)
            self.lessons.compact(now - RETENTION)
            self.contacts.prune(_CONTACTS_KEPT)
            self.user_moves.prune(_USER_MOVES_KEPT)
