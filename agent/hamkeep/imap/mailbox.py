"""What hamkeep asks of a server. Reading changes nothing, not even the \\Seen flag."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

from imapclient.datetime_util import parse_to_datetime
from imapclient.imap_utf7 import encode as encode_folder_name

from hamkeep.imap.connection import Connection, Selection
from hamkeep.imap.errors import ConnectionLost, Refused

# A SEARCH reply over a megabyte breaks imaplib.
_SEARCH_WINDOW = 50_000
# Bounds on one FETCH: the length of its UID list, and the memory that its reply can take.
_FETCH_UIDS = 250
_FETCH_BYTES = 8_000_000
_MOST_DROPS = 3
_MANY_FOLDERS = 12
_STATUS_ITEMS = "UIDVALIDITY UIDNEXT MESSAGES"


class Numbering(NamedTuple):
    """A folder, and the UIDVALIDITY that gives its UIDs their meaning."""

    name: str
    uidvalidity: int


class Status(NamedTuple):
    """Any arrival raises `uidnext`, and any departure without one lowers `messages`."""

    uidvalidity: int
    uidnext: int
    messages: int


class Fetched(NamedTuple):
    uid: int
    raw: bytes
    flags: frozenset[str]
    received_at: float
    size: int


class Unreadable(NamedTuple):
    uid: int


class Mailbox:
    def __init__(self, connection: Connection, uidnexts: Mapping[Numbering, int] | None = None) -> None:
        """`uidnexts` are those last seen, which matter only where the server does not tell them."""
        self.connection = connection
        self._uidnexts = dict(uidnexts or {})

    @property
    def can_move(self) -> bool:
        return "MOVE" in self.connection.capabilities

    @property
    def can_expunge_one(self) -> bool:
        return "UIDPLUS" in self.connection.capabilities

    def status(self, name: str) -> Status:
        if self.connection.selected and self.connection.selected.name == name:
            self.leave()  # STATUS on the selected folder can be stale (RFC 3501 §6.3.10)
        with self.connection.command(f"checking {name}") as client:
            reply = client.status_of(name, _STATUS_ITEMS)
            if b"UIDNEXT" in reply:
                return _status(reply)
            folder = Numbering(name, reply[b"UIDVALIDITY"])
        return self._status_from_inside(folder)

    def statuses_at_once(self, names: Sequence[str]) -> dict[str, Status]:
        """Those that can be had in one round trip, where there are enough folders for that to matter."""
        if len(names) < _MANY_FOLDERS or "LIST-STATUS" not in self.connection.capabilities:
            return {}
        self.leave()
        wanted = {encode_folder_name(name): name for name in names}
        with suppress(Refused), self.connection.command("checking folders") as client:
            replies = client.list_statuses(_STATUS_ITEMS)
            return {
                wanted[name]: _status(reply)
                for name, reply in replies
                if name in wanted and b"UIDNEXT" in reply
            }
        return {}

    def leave(self) -> None:
        """Never by CLOSE, which expunges what other clients have flagged."""
        if self.connection.selected:
            with suppress(Refused), self.connection.command("leaving a folder") as client:
                client.unselect_folder() if "UNSELECT" in self.connection.capabilities else client.noop()
            self.connection.selected = None

    def create(self, name: str) -> None:
        # Subscribed first, so that a crash between the two cannot leave a folder that clients hide.
        with suppress(Refused):
            self._subscribe(name)
        with self.connection.command(f"creating {name}") as client:
            client.create_folder(name)
        with suppress(Refused):
            self._subscribe(name)

    def uids(self, folder: Numbering, criteria: str = "ALL") -> list[int]:
        """The UIDs in the whole folder that match, in order."""
        count = self._select(folder)
        if not count:
            return []
        # Windows are bounded by UID, since positions shift as other clients expunge.
        window = self._search_window()
        edges = [uid for position in range(window, count, window) for uid in self._search(str(position))]
        found: set[int] = set()
        for below, top in pairwise([0, *sorted(edges), None]):
            found.update(self._search(f"UID {(below or 0) + 1}:{top or '*'} {criteria}"))
        if not found and criteria == "ALL":
            raise Refused(f"{folder.name} should hold {count} messages, but the server listed none")
        return sorted(found)

    def uids_between(self, folder: Numbering, first: int, end: int) -> list[int]:
        """The UIDs from `first` up to but not including `end`."""
        if end - first > self._search_window():
            found = self.uids(folder)
        else:
            self._catch_up(folder)
            found = self._search(f"UID {first}:{end - 1}") if first < end else []
        return sorted(uid for uid in found if first <= uid < end)

    def flags(self, folder: Numbering, uids: Sequence[int]) -> dict[int, frozenset[str]]:
        """Messages that have gone are left out."""
        self._catch_up(folder)
        flags: dict[int, frozenset[str]] = {}
        for start in range(0, len(uids), _FETCH_UIDS):
            with self.connection.command(f"reading flags in {folder.name}") as client:
                replies = client.fetch_by_uid(uids[start : start + _FETCH_UIDS], "FLAGS")
                flags |= {reply[b"UID"]: _flags(reply) for reply in replies}
        return flags

    def read(
        self, folder: Numbering, uids: Sequence[int], limit: int
    ) -> Iterator[list[Fetched | Unreadable]]:
        """The first `limit` bytes of each message, in batches. Messages that have gone are left out."""
        size = max(1, min(_FETCH_UIDS, _FETCH_BYTES // limit))
        drops = 0
        for start in range(0, len(uids), size):
            batch = uids[start : start + size]
            found = self._try_fetch(folder, batch, limit)
            if found:
                yield [found[uid] for uid in batch if uid in found]
            # One bad message can fail a whole batch, or the connection, so the rest get a turn each.
            for uid in [uid for uid in batch if uid not in found]:
                if alone := self._try_fetch(folder, [uid], limit):
                    yield [alone[uid]]
                    continue
                drops += not self.connection.is_open
                self.connection.connect()
                if self.uids_between(folder, uid, uid + 1):
                    yield [Unreadable(uid)]
                if drops >= _MOST_DROPS:
                    raise ConnectionLost(f"the connection keeps failing while reading {folder.name}")

    def move(self, folder: Numbering, uid: int, target: str) -> None:
        self.open_for_writing(folder)
        with self.connection.command(f"moving a message to {target}") as client:
            client.move([uid], target)

    def copy(self, folder: Numbering, uid: int, target: str) -> None:
        self.open_for_writing(folder)  # a copy is no use where the original cannot be removed
        with self.connection.command(f"copying a message to {target}") as client:
            client.copy([uid], target)

    def remove(self, folder: Numbering, uid: int) -> None:
        """Without UIDPLUS it stays, flagged: a plain EXPUNGE would take other clients' messages with it."""
        self.open_for_writing(folder)
        with self.connection.command(f"removing a duplicate from {folder.name}") as client:
            client.add_flags([uid], [b"\\Deleted"], silent=True)
            if self.can_expunge_one:
                client.uid_expunge([uid])

    def open_for_writing(self, folder: Numbering) -> None:
        if self.connection.selected != Selection(*folder, writable=True):
            self._select(folder, writable=True)

    def _status_from_inside(self, folder: Numbering) -> Status:
        """NetEase tells no UIDNEXT. One past the highest UID ever seen also rises with every arrival."""
        count = self._select(folder)
        newest = self._search(str(count)) if count else [0]
        if not newest:
            raise Refused(f"{folder.name} changed just now; the next pass will catch up")
        # Were it to fall when the newest message leaves, the folder would pass for restored from a backup.
        self._uidnexts[folder] = max(self._uidnexts.get(folder, 0), max(newest) + 1)
        return Status(folder.uidvalidity, self._uidnexts[folder], count)

    def _subscribe(self, name: str) -> None:
        with self.connection.command(f"subscribing to {name}") as client:
            client.subscribe_folder(name)

    def _catch_up(self, folder: Numbering) -> None:
        """Opening a large Maildir again can take a second, and NOOP brings the view up to date as well."""
        if self.connection.selected and self.connection.selected[:2] == folder:
            with self.connection.command(f"checking {folder.name}") as client:
                client.noop()
                client.drop_notices()
        else:
            self._select(folder)

    def _select(self, folder: Numbering, *, writable: bool = False) -> int:
        """Always afresh, since Dovecot's view of a selected folder lags by a command. Returns the count."""
        self.connection.selected = None
        with self.connection.command(f"opening {folder.name}") as client:
            reply = client.select_folder(folder.name, readonly=not writable)
            count: int = reply[b"EXISTS"]
            uidvalidity = reply[b"UIDVALIDITY"]
        self.connection.selected = Selection(folder.name, uidvalidity, writable)
        if uidvalidity != folder.uidvalidity:
            raise Refused(f"{folder.name} was renumbered just now; the next pass will catch up")
        return count

    def _search(self, criteria: str) -> list[int]:
        with self.connection.command("listing messages") as client:
            return client.search_uids(criteria)

    def _search_window(self) -> int:
        # RFC 9738: Yahoo takes 1,000 messages a command. The margin is for mail that arrives meanwhile.
        limits = (name.removeprefix("MESSAGELIMIT=") for name in self.connection.capabilities)
        return min(
            (max(1, int(limit) * 9 // 10) for limit in limits if limit.isdigit()), default=_SEARCH_WINDOW
        )

    def _try_fetch(self, folder: Numbering, uids: Sequence[int], limit: int) -> dict[int, Fetched]:
        self.connection.connect()
        self._catch_up(folder)
        items = f"FLAGS INTERNALDATE RFC822.SIZE BODY.PEEK[]<0.{limit}>"
        with suppress(Refused, ConnectionLost), self.connection.command(f"reading {folder.name}") as client:
            replies = (_fetched(reply, limit) for reply in client.fetch_by_uid(uids, items))
            return {reply.uid: reply for reply in replies if reply}
        return {}


def _status(reply: dict[bytes, int]) -> Status:
    return Status(reply[b"UIDVALIDITY"], reply[b"UIDNEXT"], reply[b"MESSAGES"])


def _flags(reply: dict[bytes, Any]) -> frozenset[str]:
    return frozenset(flag.decode("latin-1").lower() for flag in reply[b"FLAGS"])


def _fetched(reply: dict[bytes, Any], limit: int) -> Fetched | None:
    raw = reply.get(b"BODY[]<0>", reply.get(b"BODY[]"))
    size = reply.get(b"RFC822.SIZE") or 0
    if raw is None or (size and not raw):
        return None
    try:
        received_at = parse_to_datetime(reply[b"INTERNALDATE"], normalise=False).timestamp()
    except (ValueError, OverflowError, TypeError, KeyError):
        received_at = 0.0  # not new, so it is left alone
    return Fetched(reply[b"UID"], raw[:limit], _flags(reply), received_at, size)
