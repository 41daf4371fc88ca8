"""How messages are divided into parts, and ranges of chosen parts (RFC 9051 §6.4.5, §7.5.2)."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import groupby, takewhile
from typing import Any, NamedTuple

from hamkeep.imap.errors import ConnectionLost
from hamkeep.imap.replies import fetched_messages
from hamkeep.imap.visits import Place, Visit, Visitor, gathered

_DEEPEST = 30
_MOST_DROPS = 3


class Section(NamedTuple):
    number: str  # such as `2.1`
    header: bytes  # its MIME fields, but for a multipart's boundary
    size: int = 0
    parts: tuple["Section", ...] = ()  # of a multipart
    enclosed: "Section | None" = None  # the body of a forwarded message, with its sender and subject


class Range(NamedTuple):
    number: str  # of a section
    start: int
    size: int


def fetch_structures(visitor: Visitor, places: Sequence[Place]) -> dict[Place, Section]:
    """Messages that the server cannot describe are left out."""
    structures = {}
    for place, fields in _fetch(visitor, dict.fromkeys(places, "BODYSTRUCTURE")).items():
        with suppress(AttributeError, LookupError, TypeError, ValueError):
            structures[place] = _body(fields[b"BODYSTRUCTURE"], "", _DEEPEST)
    return structures


def fetch_ranges(
    visitor: Visitor, wanted: Mapping[Place, Sequence[Range]]
) -> dict[Place, dict[Range, bytes]]:
    """A message is left out unless all of its ranges came."""
    asks = {
        place: " ".join(f"BODY.PEEK[{number}]<{start}.{size}>" for number, start, size in ranges)
        for place, ranges in wanted.items()
    }
    found = {}
    for place, fields in _fetch(visitor, asks).items():
        with suppress(KeyError, TypeError):
            found[place] = {one: _content(fields, one)[: one.size] for one in wanted[place]}
    return found


def _content(fields: dict[bytes, Any], wanted: Range) -> Any:
    whole = b"BODY[%s]" % wanted.number.encode()
    return fields[whole][wanted.start :] if whole in fields else fields[b"%s<%d>" % (whole, wanted.start)]


def _fetch(visitor: Visitor, asks: Mapping[Place, str]) -> dict[Place, dict[bytes, Any]]:
    """What fails is left out, since a message that trips the server would do so again."""
    if (found := _attempt(visitor, asks)) is not None or len(asks) == 1:
        return found or {}
    # One bad message can fail the connection, so each gets a turn of its own.
    found, drops = {}, 0
    for place, items in asks.items():
        if drops < _MOST_DROPS:
            alone = _attempt(visitor, {place: items})
            found, drops = found | (alone or {}), drops + (alone is None)
    return found


def _attempt(visitor: Visitor, asks: Mapping[Place, str]) -> dict[Place, dict[bytes, Any]] | None:
    """One round trip. None if the connection fails, or a reply makes no sense."""
    visits = [
        Visit(folder, [f"UID FETCH {one.uid} (UID {asks[one]})" for one in inside], f"reading {folder.name}")
        for folder, inside in groupby(sorted(asks), key=lambda place: place.folder)
    ]
    found: dict[Place, dict[bytes, Any]] = {}
    try:
        for visit, replies in zip(visits, visitor.visit(visits) if visits else (), strict=True):
            with visitor.connection.parsing(visit.doing):
                for fields in () if replies[0].refusal else fetched_messages(gathered(replies, "FETCH")):
                    if (place := Place(visit.folder, fields.get(b"UID", 0))) in asks:
                        found[place] = found.get(place, {}) | fields
    except (ConnectionLost, RecursionError):  # the latter for parts a thousand deep
        visitor.connection.connect()  # raises if the server is gone, and then the mail waits for it
        return None
    return found


def _body(structure: Any, prefix: str, depth: int, fields: bytes = b"") -> Section:
    """A message's body has no number of its own if it is a multipart, and otherwise is its part 1."""
    section = _section(structure, prefix if isinstance(structure[0], tuple) else f"{prefix}1.", depth)
    return section._replace(header=fields + section.header)


def _section(structure: Any, prefix: str, depth: int) -> Section:
    number = prefix.removesuffix(".")
    if children := list(takewhile(lambda item: isinstance(item, tuple), structure)):
        parts = [_section(one, f"{prefix}{n}.", depth - 1) for n, one in enumerate(children, 1) if depth]
        subtype = _line(structure[len(children)])
        return Section(number, b"Content-Type: multipart/" + subtype, parts=tuple(parts))
    kind, subtype, parameters, _, _, encoding, size, *rest = structure
    header = b"Content-Type: %s/%s%s" % (_line(kind), _line(subtype), _parameters(parameters))
    if depth and kind.lower() == b"message" and len(rest) > 2 and isinstance(rest[0], tuple):
        _, subject, authors, *_ = rest[0]
        name, _, local, domain = map(_line, authors[0] if authors else [None] * 4)
        fields = b"From: %s <%s@%s>\nSubject: %s\n" % (name, local, domain, _line(subject))
        return Section(number, header, enclosed=_body(rest[1], prefix, depth - 1, fields))
    header += b"\nContent-Transfer-Encoding: " + _line(encoding)
    # It follows the checksum, and for text the number of lines before that.
    for disposition in rest[2 if kind.lower() == b"text" else 1 :][:1]:
        if isinstance(disposition, tuple):
            header += b"\nContent-Disposition: " + _line(disposition[0]) + _parameters(disposition[1])
    return Section(number, header, int(size))


def _parameters(items: Any) -> bytes:
    pairs = zip(items[::2], items[1::2], strict=False) if items else ()
    return b"".join(b'; %s="%s"' % (_line(name), _line(value).replace(b'"', b"")) for name, value in pairs)


def _line(value: Any) -> bytes:
    return b" ".join(value.split()) if isinstance(value, bytes) else b""
