"""Fetching the text that lies past the first READ_LIMIT bytes of a message, and none of its pictures."""

import secrets
from collections.abc import Iterator, Mapping

from hamkeep.batching import batches
from hamkeep.imap.mailbox import Mailbox
from hamkeep.imap.sections import Range, Section
from hamkeep.imap.visits import Place
from hamkeep.mail.abridging import Allowance
from hamkeep.mail.fields import split_fields
from hamkeep.mail.limits import MIME_PARTS
from hamkeep.mail.mime import Kind, read_part_header, read_parts
from hamkeep.mail.parts import kept_parts, says_little
from hamkeep.mail.raw_message import RawMessage

_MOST_BYTES = 2**24  # in one round trip
_MOST_STRUCTURES = 64


def complete(mailbox: Mailbox, messages: Mapping[Place, RawMessage]) -> None:
    """Give each long message its parts. One that the server cannot take apart is judged on its start."""
    for places in batches([place for place, one in messages.items() if one.is_cut], _MOST_STRUCTURES):
        structures = mailbox.structures(places)
        wanted = {place: _wanted(messages[place], structure) for place, structure in structures.items()}
        for some in _round_trips(wanted):
            for place, ranges in mailbox.ranges(some).items():
                rebuilt = _rebuilt(structures[place], _bodies(ranges), secrets.token_hex(8).encode())
                messages[place].complete(kept_parts(*split_fields(rebuilt)))


def _wanted(start: RawMessage, structure: Section) -> list[Range]:
    """Return what to fetch: nothing if the start of the message lacks only the end of a file."""
    seen, _ = read_parts(start.fields, start.body)
    leaves = list(_leaves(structure))[:MIME_PARTS]
    headers = [read_part_header(split_fields(leaf.header)[0]) for leaf in leaves]
    allowance = Allowance(wants_pdf=any(one.kind == Kind.PDF for one in headers) and says_little(seen))
    ranges = []
    for (number, _, size, *_), header in zip(leaves, headers, strict=True):
        room, ending = allowance.for_body(header), allowance.for_ending(header)
        if not room or not size or (header.kind == Kind.PDF and size > room):
            continue
        if size <= room + ending:
            ranges.append(Range(number, 0, min(2 * size, room + ending)))  # some servers only estimate sizes
        else:
            ranges.append(Range(number, 0, room))
            if ending:
                ranges.append(Range(number, size - ending, ending))
        allowance.spend(0 if header.kind == Kind.PDF else min(size, room + ending))
    has_all = ranges and len(seen) == len(leaves) and ranges[-1].number != leaves[-1].number
    return [] if has_all else ranges


def _bodies(ranges: Mapping[Range, bytes]) -> dict[str, bytes]:
    """A part's start and its ending are joined at line ends, so that its encoding stays in step."""
    bodies: dict[str, bytes] = {}
    for (number, start, _), data in ranges.items():
        if start:
            data = bodies[number][: bodies[number].rfind(b"\n") + 1 or None] + data[data.find(b"\n") + 1 :]
        bodies[number] = data
    return bodies


def _leaves(section: Section) -> Iterator[Section]:
    if not (inner := [section.enclosed] if section.enclosed else section.parts):
        yield section
    for part in inner:
        yield from _leaves(part)


def _round_trips(wanted: Mapping[Place, list[Range]]) -> Iterator[dict[Place, list[Range]]]:
    batch: dict[Place, list[Range]] = {}
    room = _MOST_BYTES
    for place, ranges in wanted.items():
        if (size := sum(one.size for one in ranges)) > room:
            yield batch
            batch, room = {}, _MOST_BYTES
        if ranges:
            batch[place], room = ranges, room - size
    yield batch


def _rebuilt(section: Section, texts: Mapping[str, bytes], boundary: bytes) -> bytes:
    """Return the section as MIME, with no bodies but these. No sender can guess the boundary."""
    if section.enclosed:
        return section.header + b"\n\n" + _rebuilt(section.enclosed, texts, boundary)
    if not section.parts:
        return section.header + b"\n\n" + texts.get(section.number, b"").replace(b"\r\n", b"\n")
    parts = [b"\n--%s\n%s" % (boundary, _rebuilt(part, texts, boundary + b"x")) for part in section.parts]
    return b"%s; boundary=%s\n%s\n--%s--" % (section.header, boundary, b"".join(parts), boundary)
