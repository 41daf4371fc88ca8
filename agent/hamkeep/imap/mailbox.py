"""What hamkeep asks of a server, each in as few round trips as can be. Reading changes nothing."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise

from hamkeep.imap.client import Request
from hamkeep.imap.connection import Connection
from hamkeep.imap.errors import Refused
from hamkeep.imap.fetching import Contents, fetch_contents, fetch_flags, still_there
from hamkeep.imap.listing import Listing, is_the_inbox, read_listing
from hamkeep.imap.replies import copied_uids, found_uids
from hamkeep.imap.sections import Range, Section, fetch_ranges, fetch_structures
from hamkeep.imap.statuses import Status, Statuses, status_from_inside, take_statuses
from hamkeep.imap.visits import Numbering, Place, Visit, Visitor, first_refusal, gathered

_SEARCH_WINDOW = 50_000  # UIDs in one reply, which stays well under a megabyte


class Mailbox:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._visitor = Visitor(connection)
        self._stocked: list[Numbering] = []

    @property
    def can_move(self) -> bool:
        return "MOVE" in self.connection.capabilities

    @property
    def can_expunge_one(self) -> bool:
        return "UIDPLUS" in self.connection.capabilities

    def survey(self, names: Sequence[str] = (), unopened: Collection[str] = ()) -> tuple[Listing, Statuses]:
        """All folders, and the status of those named. Some servers tell that only inside a folder."""
        replies, statuses = take_statuses(self._visitor, names, [Request('LIST "" "*"', "listing folders")])
        if replies[0].refusal:
            raise replies[0].refusal
        with self.connection.parsing("listing folders"):
            listing = read_listing(tuple(gathered(replies, "LIST")), self.connection.namespaces)
        if not any(is_the_inbox(folder.name) for folder in listing.folders):
            raise Refused(f"{self.connection.host} listed no inbox, so its list of folders cannot be trusted")
        for name, status in statuses.items():
            if isinstance(status, Status) and not status.uidnext and name not in unopened:  # NetEase
                statuses[name] = status_from_inside(self._visitor, name)
        self._stocked = [
            Numbering(name, status.uidvalidity)
            for name, status in statuses.items()
            if isinstance(status, Status) and status.messages and name not in unopened
        ]
        return listing, statuses

    def status(self, name: str) -> Status:
        status = take_statuses(self._visitor, [name])[1][name]
        if isinstance(status, Refused):
            raise status
        return status

    def create(self, name: str) -> None:
        # Subscribed first, so that a crash between the two cannot leave a folder that clients hide.
        steps = [
            Request(f"{verb} {{}}", f"creating {name}", name) for verb in ("SUBSCRIBE", "CREATE", "SUBSCRIBE")
        ]
        if refusal := self.connection.exchange(steps)[1].refusal:
            raise refusal

    def uids(
        self, sizes: Mapping[Numbering, int], criteria: str = "ALL"
    ) -> dict[Numbering, list[int] | Refused]:
        """The UIDs that match in each folder, in order. `sizes` say about how many messages each holds."""
        window = self._visitor.at_once(_SEARCH_WINDOW)
        visits = [
            Visit(folder, [f"UID SEARCH {criteria}"] * (size < window), f"listing {folder.name}")
            for folder, size in sizes.items()
        ]
        listed: dict[Numbering, list[int] | Refused] = {}
        for (folder, asks, _), replies in zip(visits, self._visitor.visit(visits), strict=True):
            count = replies[0].exists
            try:
                if refusal := first_refusal(replies):
                    raise refusal
                whole = asks and count <= window
                found = (
                    found_uids(gathered(replies, "SEARCH"))
                    if whole
                    else self._in_windows(folder, count, criteria)
                )
                if count and not found and criteria == "ALL":
                    raise Refused(f"{folder.name} should hold {count} messages, but the server listed none")
                listed[folder] = sorted(set(found))
            except Refused as refusal:
                listed[folder] = refusal
        return listed

    def flags(self, places: Iterable[Place]) -> dict[Place, frozenset[str] | Refused]:
        return fetch_flags(self._visitor, places)

    def read(self, places: Sequence[Place], limit: int) -> Contents:
        return fetch_contents(self._visitor, places, limit, self._stocked)

    def structures(self, places: Sequence[Place]) -> dict[Place, Section]:
        return fetch_structures(self._visitor, places)

    def ranges(self, wanted: Mapping[Place, Sequence[Range]]) -> dict[Place, dict[Range, bytes]]:
        return fetch_ranges(self._visitor, wanted)

    def still_there(self, places: Sequence[Place]) -> list[Place]:
        """Of one folder. If the server will not say, all of them."""
        try:
            return still_there(self._visitor, places[0].folder, places)
        except Refused:
            return list(places)

    def move(self, source: Numbering, targets: Mapping[int, str]) -> dict[int, Place | Refused | None]:
        """Where each UID went, if the server says. Without MOVE they are copied.

        One command for each, since a batch that is cut short and retried gets duplicated.
        """
        verb, doing = ("MOVE", "moving") if self.can_move else ("COPY", "copying")
        requests = [
            Request(f"UID {verb} {uid} {{}}", f"{doing} a message to {name}", name)
            for uid, name in targets.items()
        ]
        try:
            self.open_for_writing(source)  # a copy is no use where the original cannot be removed
        except Refused as refusal:
            return dict.fromkeys(targets, Refused(*refusal.args))
        replies = self.connection.exchange(requests)
        went = copied_uids(gathered(replies, "COPYUID"))
        places = {
            uid: Place(Numbering(targets[uid], went[uid][0]), went[uid][1]) for uid in went if uid in targets
        }
        return {uid: places.get(uid) or reply.refusal for uid, reply in zip(targets, replies, strict=True)}

    def remove(self, folder: Numbering, uids: Sequence[int]) -> None:
        """Without UIDPLUS they stay, flagged: a plain EXPUNGE would take other clients' mail with them."""
        doing = f"removing a duplicate from {folder.name}"
        self._change(folder, uids, "UID STORE %d +FLAGS.SILENT (\\Deleted)", doing)
        if self.can_expunge_one:
            self._change(folder, uids, "UID EXPUNGE %d", doing)

    def set_seen(self, folder: Numbering, uids: Sequence[int], *, seen: bool) -> None:
        words = f"UID STORE %d {'+' if seen else '-'}FLAGS.SILENT (\\Seen)"
        self._change(folder, uids, words, f"marking a message in {folder.name}")

    def append(self, name: str, raw: bytes, doing: str) -> None:
        """A new message, unread, and dated by the server."""
        with self.connection.command(doing) as client:
            client.append(name, raw)

    def open_for_writing(self, folder: Numbering) -> None:
        self._visitor.open_for_writing(folder)

    def listen(self, inbox: str, *, ready_to_write: bool) -> bool:
        """Wait in the inbox for news, until the connection is next probed. False if the server will not."""
        if "IDLE" not in self.connection.capabilities:
            return False
        selected, was_ready = self.connection.selected, self._visitor.ready_to_write
        self._visitor.ready_to_write = ready_to_write
        if not selected or selected.name != inbox or was_ready != ready_to_write:
            request = self._visitor.opening(inbox)
            if not self._visitor.note_opening(request, *self.connection.exchange([request])):
                return False
        return self.connection.idle()

    def open_folder_differs(self, uidnext: int | None, messages: int | None) -> bool:
        """From these numbers, going by what the server has told unasked."""
        selected, (arrivals, exists) = self.connection.selected, self.connection.counts
        assert selected
        announced = selected.uidnext_as_of not in (None, arrivals)
        return announced or exists != messages or selected.uidnext > (uidnext or 0)

    def _change(self, folder: Numbering, uids: Sequence[int], words: str, doing: str) -> None:
        self.open_for_writing(folder)
        replies = self.connection.exchange([Request(words % uid, doing, folder.name) for uid in uids])
        if refusal := first_refusal(replies):
            raise refusal

    def _in_windows(self, folder: Numbering, count: int, criteria: str) -> list[int]:
        # Windows are bounded by UID, since positions shift as other clients expunge.
        window, search = self._visitor.at_once(_SEARCH_WINDOW), self._visitor.search
        edges = self._visitor.uids_at(folder, range(window, count, window)) if count > window else []
        spans = (f"{(below or 0) + 1}:{top or '*'}" for below, top in pairwise([0, *sorted(edges), None]))
        return [uid for span in spans for uid in search(folder, f"UID {span} {criteria}")]
