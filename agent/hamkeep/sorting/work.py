"""What the steps of one pass share."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from hamkeep.config import Account
from hamkeep.imap.errors import Refused
from hamkeep.imap.mailbox import Fetched, Mailbox, Numbering, Status
from hamkeep.imap.roles import Layout
from hamkeep.learning.learner import Learner
from hamkeep.mail.extract import READ_LIMIT, Extract
from hamkeep.sorting.arrival import receive
from hamkeep.sorting.journal import Journal
from hamkeep.store.folders import Retry
from hamkeep.store.records import Copy, Entry, Event, Flags, Folder, Message
from hamkeep.store.state import State
from hamkeep.terms import Progress

# Seconds until each further try at a message that cannot be fetched. All end while it still counts as new.
_FETCH_RETRIES = (0, 300, 3600, 6 * 3600)


def flags_of(names: frozenset[str]) -> Flags:
    return Flags("\\seen" in names, not names.isdisjoint({"\\flagged", "\\answered"}), "\\deleted" in names)


@dataclass
class Work:
    account: Account
    state: State
    mailbox: Mailbox
    learner: Learner
    journal: Journal
    layout: Layout
    clock: Callable[[], float]
    progress: Progress
    dry_run: bool
    started: float
    folders: dict[str, Folder] = field(default_factory=dict)
    statuses: dict[str, Status] = field(default_factory=dict)
    observed_at: float = 0.0
    unidentified: list[Retry] = field(default_factory=list)
    # Refusals that did not stop the pass, but make it a failure.
    problems: list[Refused] = field(default_factory=list)
    blind: bool = False  # an inbox, spam or unsure folder could not be seen

    @contextmanager
    def carrying_on(self) -> Iterator[None]:
        """One refusal must not hold up all other mail."""
        try:
            yield
        except Refused as refusal:
            self.problems.append(refusal)

    def receive(self, raw: bytes) -> Extract:
        return receive(self.account, self.state.contacts, raw)

    def numbering(self, folder: str) -> Numbering:
        return Numbering(folder, self.folders[folder].uidvalidity)

    def has_unidentified(self, folder: str, from_uid: int = 0) -> bool:
        """Whether it holds a message that could not be fetched yet, and so might be any."""
        known = self.folders.get(folder)
        return any(
            known and retry.folder_id == known.id and retry.uid >= from_uid for retry in self.unidentified
        )

    def load(self, ids: list[int]) -> list[Message]:
        """With today's flags. Flags are read only when needed: all those of a large folder take seconds."""
        messages = self.state.messages.load(ids)
        stale = (copy for message in messages for copy in message.copies if copy.found_at < self.observed_at)
        fresh: dict[tuple[str, int], Flags] = {}
        for folder, copies in _by_folder(stale).items():
            with self.carrying_on():
                names = self.mailbox.flags(self.numbering(folder), list(copies))
                now = {uid: flags_of(names[uid]) if uid in names else Flags(deleted=True) for uid in copies}
                changed = {uid: flags for uid, flags in now.items() if flags != copies[uid].flags}
                self.state.messages.set_flags(self.folders[folder], changed)
                fresh |= {(folder, uid): flags for uid, flags in changed.items()}

        def refreshed(copy: Copy) -> Copy:
            return replace(copy, flags=fresh.get((copy.folder, copy.uid), copy.flags))

        if fresh:
            return [replace(message, copies=tuple(map(refreshed, message.copies))) for message in messages]
        return messages

    def read(self, wanted: Iterable[Copy]) -> dict[Copy, Fetched | float | None]:
        """Each copy's content, or when to try again (None for never). Those that have gone are left out."""
        results: dict[Copy, Fetched | float | None] = {}
        for folder, copies in _by_folder(wanted).items():
            with self.carrying_on():
                for batch in self.mailbox.read(self.numbering(folder), list(copies), READ_LIMIT):
                    for reply in batch:
                        results[copies[reply.uid]] = (
                            reply if isinstance(reply, Fetched) else self.unreadable(folder, reply.uid)
                        )
        return results

    def unreadable(self, folder: str, uid: int) -> float | None:
        """Record a failed fetch, in the history only once. Returns when to try again, if at all."""
        folders, now = self.state.folders, self.clock()
        with self.state.database.transaction():
            failures = folders.failures(self.folders[folder], uid)
            retry_at = now + _FETCH_RETRIES[failures] if failures < len(_FETCH_RETRIES) else None
            folders.record_failure(self.folders[folder], uid, failures + 1, retry_at)
            if not failures:
                entry = Entry(now, Event.UNREADABLE, folder, reason=f"UID {uid}")
                self.journal.announce(self.journal.record(entry))
        return retry_at


def _by_folder(copies: Iterable[Copy]) -> dict[str, dict[int, Copy]]:
    grouped: dict[str, dict[int, Copy]] = defaultdict(dict)
    for copy in copies:
        grouped[copy.folder][copy.uid] = copy
    return grouped
