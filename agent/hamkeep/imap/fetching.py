"""Downloading messages, and telling one that cannot be fetched from a server that serves none."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any, NamedTuple

from imapclient.datetime_util import parse_to_datetime

from hamkeep.batching import batches
from hamkeep.imap.errors import ConnectionLost, Refused
from hamkeep.imap.replies import fetched_messages
from hamkeep.imap.visits import Numbering, Place, Visit, Visitor, first_refusal, gathered

_UIDS_A_COMMAND = 250
# Bounds on one round trip: the length of its commands, and the memory that their replies can take.
_MOST_UIDS = 500
_MOST_BYTES = 2**24
_MOST_DROPS = 3


class Fetched(NamedTuple):
    raw: bytes
    flags: frozenset[str]
    received_at: float
    saved_at: float | None  # when it came into this folder (RFC 8514)
    size: int


class Unreadable:
    """The server serves other messages, but not this one."""


Contents = dict[Place, Fetched | Unreadable | Refused]


def batch_size(limit: int) -> int:
    """How many messages one round trip fetches, at up to `limit` bytes each."""
    return max(1, min(_MOST_UIDS, _MOST_BYTES // limit))


def fetch_flags(visitor: Visitor, places: Iterable[Place]) -> dict[Place, frozenset[str] | Refused]:
    """Messages that have gone are left out."""
    flags: dict[Place, frozenset[str] | Refused] = {}
    for batch in batches(sorted(places), _MOST_UIDS):
        items, refusals = _fetch(visitor, batch, "FLAGS")
        with visitor.connection.parsing("reading flags"):
            flags |= {place: _flags(fields) for place, fields in items.items()}
        flags |= {place: refusals[place.folder] for place in batch if place.folder in refusals}
    return flags


def fetch_contents(
    visitor: Visitor, places: Sequence[Place], limit: int, stocked: Sequence[Numbering]
) -> Contents:
    """The first `limit` bytes of each. Messages that have gone are left out. `stocked` folders hold mail."""
    contents: Contents = {}
    for batch in batches(places, batch_size(limit)):
        contents |= _attempt(visitor, batch, limit)[0]
    # One bad message can fail a whole batch, or the connection, so the rest get a turn each.
    drops = 0
    for folder, missing in _by_folder(place for place in places if place not in contents):
        try:
            for place in still_there(visitor, folder, missing):
                if drops >= _MOST_DROPS:
                    raise Refused(f"the connection keeps failing while reading {folder.name}")
                found, failure = _attempt(visitor, [place], limit)
                drops += isinstance(failure, ConnectionLost)
                contents |= found
                if not found and still_there(visitor, folder, [place]):
                    if not _serves_others(visitor, place, stocked):
                        raise Refused(
                            f"no mail can be fetched just now: {failure or 'the server sends none'}"
                        )
                    contents[place] = Unreadable()
        except Refused as refusal:
            contents |= {place: refusal for place in missing if place not in contents}
    return contents


def _attempt(
    visitor: Visitor, places: Sequence[Place], limit: int
) -> tuple[dict[Place, Fetched], Refused | ConnectionLost | None]:
    visitor.connection.connect()
    dates = "INTERNALDATE SAVEDATE" if "SAVEDATE" in visitor.connection.capabilities else "INTERNALDATE"
    try:
        items, refusals = _fetch(visitor, places, f"FLAGS {dates} RFC822.SIZE BODY.PEEK[]<0.{limit}>")
        with visitor.connection.parsing("reading mail"):
            found = {place: one for place, fields in items.items() if (one := _fetched(fields, limit))}
    except ConnectionLost as loss:
        return {}, loss
    return found, next(iter(refusals.values()), None)


def _fetch(
    visitor: Visitor, places: Sequence[Place], items: str
) -> tuple[dict[Place, dict[bytes, Any]], dict[Numbering, Refused]]:
    visits = [
        Visit(
            folder,
            [
                f"UID FETCH {_uid_set(some)} (UID {items})"
                for some in batches(inside, visitor.at_once(_UIDS_A_COMMAND))
            ],
            f"reading {folder.name}",
        )
        for folder, inside in _by_folder(places)
    ]
    found: dict[Place, dict[bytes, Any]] = {}
    refusals = {}
    wanted = set(places)
    for visit, replies in zip(visits, visitor.visit(visits), strict=True):
        if refusal := first_refusal(replies):
            refusals[visit.folder] = refusal
            continue
        with visitor.connection.parsing(visit.doing):
            for fields in fetched_messages(gathered(replies, "FETCH")):
                # A notice about some other message may carry no UID, or one that was not asked for.
                if (place := Place(visit.folder, fields.get(b"UID", 0))) in wanted:
                    found[place] = found.get(place, {}) | fields
    return found, refusals


def still_there(visitor: Visitor, folder: Numbering, places: Sequence[Place]) -> list[Place]:
    visitor.connection.connect()
    uids = {
        uid
        for some in batches(places, visitor.at_once(_UIDS_A_COMMAND))
        for uid in visitor.search(folder, f"UID {_uid_set(some)}")
    }
    return [place for place in places if place.uid in uids]


def _serves_others(visitor: Visitor, failing: Place, stocked: Sequence[Numbering]) -> bool:
    """Asked of its own folder if that holds other mail, since one folder can fail alone."""
    for folder in dict.fromkeys([failing.folder, *stocked]):
        ((opened,),) = visitor.visit([Visit(folder, [], f"reading {folder.name}")])
        if opened.exists and not opened.refusal:
            # Far apart, since damage seldom stops at one message.
            positions = sorted({1, (opened.exists + 1) // 2, opened.exists})
            uids = visitor.uids_at(folder, positions)
            if witnesses := [place for uid in uids if (place := Place(folder, uid)) != failing]:
                return any(_attempt(visitor, [witness], 1)[0] for witness in witnesses)
    return False


def _by_folder(places: Iterable[Place]) -> Iterator[tuple[Numbering, list[Place]]]:
    return ((folder, list(inside)) for folder, inside in groupby(places, key=lambda place: place.folder))


def _uid_set(places: Iterable[Place]) -> str:
    return ",".join(str(place.uid) for place in places)


def _flags(fields: dict[bytes, Any]) -> frozenset[str]:
    return frozenset(flag.decode("latin-1").lower() for flag in fields[b"FLAGS"])


def _fetched(fields: dict[bytes, Any], limit: int) -> Fetched | None:
    raw = fields.get(b"BODY[]<0>", fields.get(b"BODY[]"))
    size = fields.get(b"RFC822.SIZE") or 0
    if raw is None or (size and not raw):
        return None
    # Without a date it is not new, and is left alone.
    received_at = _moment(fields.get(b"INTERNALDATE")) or 0.0
    return Fetched(raw[:limit], _flags(fields), received_at, _moment(fields.get(b"SAVEDATE")), size)


def _moment(spelling: bytes | None) -> float | None:
    if spelling:
        with suppress(ValueError, OverflowError, TypeError):
            return float(parse_to_datetime(spelling, normalise=False).timestamp())
    return None
