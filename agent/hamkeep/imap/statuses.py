"""Every folder's status in one round trip, with the inbox left open."""

from collections.abc import Sequence
from typing import NamedTuple

from hamkeep.imap.client import Request
from hamkeep.imap.connection import Connection, Reply, Selection
from hamkeep.imap.errors import Refused
from hamkeep.imap.listing import folder_name, is_the_inbox
from hamkeep.imap.replies import folder_statuses, found_uids
from hamkeep.imap.visits import Visitor, first_refusal, gathered

_NEWEST = "UID SEARCH UID *"


class Status(NamedTuple):
    """Any arrival raises `uidnext`, and any departure without one lowers `messages`."""

    uidvalidity: int
    uidnext: int
    messages: int
    # Otherwise `uidnext` is one past the highest UID, which falls when the newest message leaves.
    exact: bool = True


Statuses = dict[str, Status | Refused]


def take_statuses(
    visitor: Visitor, names: Sequence[str], before: Sequence[Request] = ()
) -> tuple[list[Reply], Statuses]:
    """Also returns the replies to `before`. A status has `uidnext` 0 where the server does not tell it."""
    connection = visitor.connection
    inbox = next(filter(is_the_inbox, names), None)
    others = [name for name in names if name != inbox]
    selected = connection.selected
    # STATUS on the open folder can be stale (RFC 3501 §6.3.10).
    leaving = [_leaving(connection)] if selected and selected.name in others else []
    asking = [
        Request("STATUS {} (UIDVALIDITY UIDNEXT MESSAGES)", f"checking {name}", name) for name in others
    ]
    looking = _looking_at(inbox, visitor) if inbox else []
    arrivals, _ = connection.counts
    replies = connection.exchange([*before, *leaving, *asking, *looking])
    if leaving:
        connection.selected = None

    with connection.parsing("checking folders"):
        told = {folder_name(name): items for name, items in folder_statuses(gathered(replies, "STATUS"))}
        statuses = {
            name: reply.refusal or _status(name, told.get(name))
            for name, reply in zip(others, replies[len(before) + len(leaving) :], strict=False)
        }
    if inbox:
        seen = replies[-len(looking) :]
        if opened := bool(looking[0].folder):
            visitor.note_opening(looking[0], _with_earlier_data(seen[0], replies))
        elif looking[0].words == _NEWEST and selected and not first_refusal(seen):
            _note_newest(selected, replies, arrivals)
        statuses[inbox] = first_refusal(seen) or _status_of_open_folder(connection, just_opened=opened)
        # The inbox must be seen last: on Gmail, new mail seen only in All Mail would pass for archived.
        if connection.is_gmail and others and min(one.turn for one in seen) < len(replies) - len(seen):
            statuses |= take_statuses(visitor, [inbox])[1]
    return replies, statuses


def status_from_inside(visitor: Visitor, name: str) -> Status | Refused:
    request = visitor.opening(name)
    (reply,) = visitor.connection.exchange([request])
    visitor.note_opening(request, reply)
    return reply.refusal or _status_of_open_folder(visitor.connection, just_opened=True)


def _with_earlier_data(opened: Reply, replies: Sequence[Reply]) -> Reply:
    """What the only opening of an exchange tells may come ahead of other commands' answers."""
    earlier = sorted((reply for reply in replies if reply.turn <= opened.turn), key=lambda reply: reply.turn)
    return opened._replace(data={kind: told for reply in earlier for kind, told in reply.data.items()})


def _leaving(connection: Connection) -> Request:
    return Request("UNSELECT" if "UNSELECT" in connection.capabilities else "NOOP", "leaving a folder")


def _looking_at(inbox: str, visitor: Visitor) -> list[Request]:
    """An open inbox that tells of changes is believed. A silent one is opened anew: it may never tell."""
    selected, counts = visitor.connection.selected, visitor.connection.counts
    if not selected or not is_the_inbox(selected.name) or selected.surveyed == counts:
        return [visitor.opening(inbox)]
    arrivals, exists = counts
    asks = [_NEWEST, "NOOP"] if exists and selected.uidnext_as_of != arrivals else ["NOOP"]
    return [Request(words, f"checking {inbox}") for words in asks]


def _status_of_open_folder(connection: Connection, *, just_opened: bool) -> Status | Refused:
    selected = connection.selected
    assert selected
    exact = just_opened and selected.uidnext > 0
    arrivals, exists = connection.counts
    if exists and selected.uidnext_as_of != arrivals:
        replies = connection.exchange([Request(_NEWEST, f"checking {selected.name}")])
        if refusal := first_refusal(replies):
            return refusal
        _note_newest(selected, replies, arrivals)
    selected.surveyed = arrivals, exists
    return Status(selected.uidvalidity, max(selected.uidnext, 1), exists, exact)


def _note_newest(selected: Selection, replies: Sequence[Reply], arrivals: int) -> None:
    selected.uidnext = max(selected.uidnext, max(found_uids(gathered(replies, "SEARCH")), default=0) + 1)
    selected.uidnext_as_of = arrivals


def _status(name: str, items: dict[bytes, int] | None) -> Status | Refused:
    if not items or not items.keys() >= {b"UIDVALIDITY", b"MESSAGES"}:
        return Refused(f"the server did not tell the status of {name}")
    return Status(items[b"UIDVALIDITY"], items.get(b"UIDNEXT", 0), items[b"MESSAGES"], b"UIDNEXT" in items)
