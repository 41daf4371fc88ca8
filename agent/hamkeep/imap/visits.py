"""Opening folders and asking something in each, many folders in one round trip."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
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


def _is_in_order(firsts: Sequence[Request], answered: Sequence[Sequence[Reply]]) -> bool:
    """Whether each folder was opened after all that came before, and before anything was answered in it.

    RFC 9051 §5.5 asks that of a server, yet Stalwart does not do it.
    """
    turns = [[reply.turn for reply in replies] for replies in answered]
    return all(max(earlier) < min(later) for earlier, later in pairwise(turns)) and all(
        opened.turn == min(own) and (opened.refusal or "UIDVALIDITY" in opened.data)
        for first, (opened, *_), own in zip(firsts, answered, turns, strict=True)
        if first.folder
    )


class Visitor:
    """A folder is never left by CLOSE, which expunges what other clients have flagged."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        # Opening a large inbox anew can take a second, too long to do between a verdict and its move.
        self.ready_to_write = False
        self._keeps_order = True  # until the server has shown otherwise

    def at_once(self, wanted: int) -> int:
        """How many messages one command may cover. Yahoo takes 1,000 (RFC 9738); more may come meanwhile."""
        limits = (name.removeprefix("MESSAGELIMIT=") for name in self.connection.capabilities)
        return min([wanted, *(max(1, int(limit) * 9 // 10) for limit in limits if limit.isdigit())])

    def visit(self, visits: Sequence[Visit]) -> list[list[Reply]]:
        """For each, the reply to its opening and then, if that worked, those to what it asks."""
        # Stalwart refuses a command that needs a folder unless one was open when its packet came.
        if self._keeps_order and self.connection.selected:
            if (results := self._all_at_once(visits)) is not None:
                return results
            self._keeps_order, self.connection.selected = False, None
        return [self._step_by_step(visit) for visit in visits]

    def search(self, folder: Numbering, criteria: str) -> list[int]:
        (replies,) = self.visit([Visit(folder, [f"UID SEARCH {criteria}"], f"listing {folder.name}")])
        if refusal := first_refusal(replies):
            raise refusal
        return found_uids(gathered(replies, "SEARCH"))

    def uids_at(self, folder: Numbering, positions: Iterable[int]) -> list[int]:
        """Return the UIDs at these positions, which may be sent only on their own (RFC 9051 §5.5)."""
        asks = [f"UID SEARCH {','.join(map(str, positions))}"]
        replies = self._step_by_step(Visit(folder, asks, f"listing {folder.name}"))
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
            uidnext = [0, *found_uids(reply.data.get("UIDNEXT", ()))][-1]
            writable = request.words.startswith("SELECT") and "READ-ONLY" not in reply.data
            as_of = reply.arrivals if uidnext else None
            self.connection.selected = Selection(request.folder, uidvalidity, writable, uidnext, as_of)
        return self.connection.selected

    def _all_at_once(self, visits: Sequence[Visit]) -> list[list[Reply]] | None:
        """None if the server mixed up the folders' replies, which do not say whose they are."""
        groups = [self._requests(visit, may_be_open=not number) for number, visit in enumerate(visits)]
        replies = iter(self.connection.exchange([request for group in groups for request in group]))
        answered = [[next(replies) for _ in group] for group in groups]
        if not _is_in_order([group[0] for group in groups], answered):
            return None
        return [
            [self._checked(visit.folder, group[0], opened), *answers]
            for visit, group, (opened, *answers) in zip(visits, groups, answered, strict=True)
        ]

    def _step_by_step(self, visit: Visit) -> list[Reply]:
        first, *asks = self._requests(visit, may_be_open=True)
        opened = self._checked(visit.folder, first, *self.connection.exchange([first]))
        return [opened] if opened.refusal else [opened, *self.connection.exchange(asks)]

    def _requests(self, visit: Visit, *, may_be_open: bool) -> list[Request]:
        (folder, asks, doing), selected = visit, self.connection.selected
        is_open = may_be_open and selected and (selected.name, selected.uidvalidity) == folder
        # NOOP brings the view of an open folder up to date.
        first = Request("NOOP", doing) if is_open else self.opening(folder.name)
        return [first, *(Request(words, doing, folder.name) for words in asks)]

    def _checked(self, folder: Numbering, request: Request, reply: Reply) -> Reply:
        if not request.folder:
            return reply
        selection = self.note_opening(request, reply)
        if selection and selection.uidvalidity != folder.uidvalidity:
            refusal = Refused(f"{folder.name} was renumbered just now; the next pass will catch up")
            return reply._replace(refusal=refusal)
        return reply
