"""Opening folders and asking something in each, many folders in one round trip."""

from collections.abc import Sequence
from typing import NamedTuple

from hamkeep.imap.client import Request
from hamkeep.imap.connection import Connection, Reply, Selection
from hamkeep.imap.errors import Refused
from hamkeep.imap.listing import is_the_inbox
from hamkeep.imap.replies import Piece, found_uids


class Numbering(NamedTuple):
    """A folder, and the UIDVALIDITY that gives its UIDs their meaning."""

    name: str
    uidvalidity: int


class Place(NamedTuple):
    folder: Numbering
    uid: int


class Visit(NamedTuple):
    folder: Numbering
    asks: Sequence[str]  # only commands that read: they are sent before the UIDVALIDITY is known to hold
    doing: str


def gathered(replies: Sequence[Reply], kind: str) -> list[Piece]:
    return [piece for reply in replies for piece in reply.data.get(kind, ())]


def first_refusal(replies: Sequence[Reply]) -> Refused | None:
    return next((reply.refusal for reply in replies if reply.refusal), None)


class Visitor:
    """A folder is never left by CLOSE, which expunges what other clients have flagged."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        # Opening a large inbox anew can take a second, too long to do between a verdict and its move.
        self.ready_to_write = False

    def at_once(self, wanted: int) -> int:
        """How many messages one command may cover. Yahoo takes 1,000 (RFC 9738); more may come meanwhile."""
        limits = (name.removeprefix("MESSAGELIMIT=") for name in self.connection.capabilities)
        return min([wanted, *(max(1, int(limit) * 9 // 10) for limit in limits if limit.isdigit())])

    def visit(self, visits: Sequence[Visit]) -> list[list[Reply]]:
        """For each, the reply to its opening and then those to what it asks."""
        selected = self.connection.selected
        current = Numbering(selected.name, selected.uidvalidity) if selected else None
        groups = []
        for folder, asks, doing in visits:
            # NOOP brings the view of an open folder up to date.
            first = Request("NOOP", doing) if folder == current else self.opening(folder.name)
            groups.append([first, *(Request(words, doing, folder.name) for words in asks)])
            current = None
        replies = iter(self.connection.exchange([request for group in groups for request in group]))
        results = []
        for (folder, *_), group in zip(visits, groups, strict=True):
            opened, *answers = (next(replies) for _ in group)
            if group[0].folder:
                opened = self._checked(folder, group[0], opened)
            results.append([opened, *answers])
        return results

    def search(self, folder: Numbering, criteria: str) -> list[int]:
        (replies,) = self.visit([Visit(folder, [f"UID SEARCH {criteria}"], f"listing {folder.name}")])
        if refusal := first_refusal(replies):
            raise refusal
        return found_uids(gathered(replies, "SEARCH"))

    def open_for_writing(self, folder: Numbering) -> None:
        selected = self.connection.selected
        if selected and selected.writable and (selected.name, selected.uidvalidity) == folder:
            return
        request = self.opening(folder.name, writable=True)
        (reply,) = self.connection.exchange([request])
        if refusal := self._checked(folder, request, reply).refusal:
            raise refusal
        if "READ-ONLY" in reply.data:  # Dovecot would move from it all the same
            raise Refused(f"the folder {folder.name} is read-only")

    def opening(self, name: str, *, writable: bool = False) -> Request:
        writable |= self.ready_to_write and is_the_inbox(name)
        return Request("SELECT {}" if writable else "EXAMINE {}", f"opening {name}", name)

    def note_opening(self, request: Request, reply: Reply) -> Selection | None:
        self.connection.selected = None
        if not reply.refusal:
            with self.connection.parsing(request.doing):
                uidvalidity = found_uids(reply.data["UIDVALIDITY"])[-1]
            uidnext = max(found_uids(reply.data.get("UIDNEXT", ())), default=0)
            writable = request.words.startswith("SELECT") and "READ-ONLY" not in reply.data
            as_of = reply.arrivals if uidnext else None
            self.connection.selected = Selection(request.folder, uidvalidity, writable, uidnext, as_of)
        return self.connection.selected

    def _checked(self, folder: Numbering, request: Request, reply: Reply) -> Reply:
        selection = self.note_opening(request, reply)
        if selection and selection.uidvalidity != folder.uidvalidity:
            refusal = Refused(f"{folder.name} was renumbered just now; the next pass will catch up")
            return reply._replace(refusal=refusal)
        return reply
