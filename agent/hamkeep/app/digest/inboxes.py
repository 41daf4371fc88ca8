"""The inbox that a digest goes into: the account's own, or with `digest_to` another account's."""

from collections.abc import Callable
from contextlib import suppress

from hamkeep.app.access import reading, writing
from hamkeep.config import Account
from hamkeep.imap.connection import Connection
from hamkeep.imap.credentials import obtain_credential
from hamkeep.imap.errors import Refused
from hamkeep.imap.fetching import Fetched
from hamkeep.imap.folder_paths import UNSELECTABLE
from hamkeep.imap.mailbox import Mailbox
from hamkeep.imap.statuses import Status
from hamkeep.imap.visits import Numbering, Place
from hamkeep.sorting.backoff import refuse_if_blocked
from hamkeep.store.database import StoreFailed, has_database
from hamkeep.store.records import Health

_INBOX = "INBOX"
_FIRST_ARRIVALS, _HEADER_BYTES = 20, 8192


class Inbox:
    """The account's own. Its passes notice a digest that has arrived."""

    name = "the inbox"

    def __init__(self, mailbox: Mailbox) -> None:
        self._mailbox = mailbox

    def open(self) -> None:
        """The pass has done that."""

    def uidnext(self) -> int:
        self.open()
        return self._mailbox.status(_INBOX).uidnext

    def append(self, raw: bytes, message_id: str) -> None:
        self._mailbox.append(_INBOX, raw, "adding the digest")

    def has_arrived(self, message_id: str, uidnext: int) -> bool | None:
        """`uidnext` is from just before the APPEND. None means that it cannot be told.

        It is surely missing only if nothing at all has come: the user may have deleted it unseen.
        """
        return False if 0 < self.uidnext() == uidnext else None


class OthersInbox(Inbox):
    """It has a connection of its own, since that account may run in another process, or not at all."""

    def __init__(self, owner: Account, clock: Callable[[], float]) -> None:
        self.name = f"the inbox of {owner.name}"
        self._owner = owner
        self._clock = clock
        self._connection = Connection(owner)
        super().__init__(Mailbox(self._connection))

    def close(self) -> None:
        self._connection.close()

    def open(self) -> None:
        if not self._connection.is_open:
            credential = obtain_credential(self._owner)
            refuse_if_blocked(self._health(), credential, self._clock())
            self._connection.connect(credential)

    def append(self, raw: bytes, message_id: str) -> None:
        # Only a server that stamps what is appended makes this necessary: see `recognise_digest`.
        if has_database(self._owner.directory):
            with suppress(StoreFailed), writing(self._owner) as state:
                state.digests.await_from_other(message_id)
        super().append(raw, message_id)

    def has_arrived(self, message_id: str, uidnext: int) -> bool:
        """No pass of this account will see it, so it is looked for wherever it may have been moved."""
        if super().has_arrived(message_id, uidnext) is False:
            return False
        mailbox = self._mailbox
        names = [
            folder.name
            for folder in mailbox.survey()[0].folders
            if UNSELECTABLE.isdisjoint(folder.attributes)
        ]
        sizes = {
            Numbering(name, status.uidvalidity): status.messages
            for name, status in mailbox.survey(names)[1].items()
            if isinstance(status, Status) and status.messages
        }
        found = mailbox.uids(sizes, f'HEADER Message-ID "{message_id}"').values()
        return any(uids and not isinstance(uids, Refused) for uids in found) or self._is_among_arrivals(
            message_id, uidnext
        )

    def _is_among_arrivals(self, message_id: str, uidnext: int) -> bool:
        """A server's search index can lag behind."""
        status = self._mailbox.status(_INBOX)
        inbox = Numbering(_INBOX, status.uidvalidity)
        places = [Place(inbox, uid) for uid in range(max(uidnext, 1), status.uidnext)[:_FIRST_ARRIVALS]]
        contents = self._mailbox.read(places, _HEADER_BYTES).values()
        return any(isinstance(one, Fetched) and message_id.encode() in one.raw for one in contents)

    def _health(self) -> Health:
        if has_database(self._owner.directory):
            with suppress(StoreFailed), reading(self._owner) as state:
                return state.health.read()
        return Health()
