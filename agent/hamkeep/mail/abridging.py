"""Cutting a long message down to what is read, so that no picture or file can push the text past a limit."""

from collections import deque
from collections.abc import Iterator
from io import BytesIO
from itertools import chain
from typing import BinaryIO

from hamkeep.mail.fields import split_fields
from hamkeep.mail.limits import MIME_PARTS, PDF_SIZE, READ_LIMIT, TEXT_SIZE
from hamkeep.mail.mime import Kind, PartHeader, read_part_header

_ENDING = 64 * 1024  # bytes of a text part that are read when its middle, perhaps an embedded picture, is not
_LEAST = 4_000  # bytes that each part gets when the room for text is used up


class Allowance:
    """How many bytes to read of each part of one message, asked in their order."""

    def __init__(self, *, wants_pdf: bool = True) -> None:
        self._text_room = TEXT_SIZE
        self._wants_pdf = wants_pdf

    @property
    def for_header(self) -> int:
        return max(min(self._text_room, READ_LIMIT), _LEAST)

    def for_body(self, header: PartHeader) -> int:
        if header.kind == Kind.PDF and self._wants_pdf:
            self._wants_pdf = False
            return PDF_SIZE
        return 0 if header.kind in (Kind.PDF, Kind.FILE) else max(self._text_room // 2, _LEAST)

    def for_ending(self, header: PartHeader) -> int:
        """Of a body that is longer than it is allowed to be."""
        return _ENDING if header.kind == Kind.TEXT and self._text_room > 2 * _ENDING else 0

    def spend(self, size: int) -> None:
        """Count bytes of a header or of text."""
        self._text_room -= size


class _Abridger:
    """The first READ_LIMIT bytes are kept as they are, since they identify the message."""

    def __init__(self) -> None:
        self._kept = bytearray()
        self._allowance = Allowance()
        self._delimiters: set[bytes] = set()
        self._parts_left = 2 * MIME_PARTS  # closing delimiters count too
        self._header: bytearray | None = bytearray()  # None in a body
        self._room = READ_LIMIT  # for the present header or body
        self._is_text = True
        self._ending: deque[bytes] = deque()  # the latest lines that were left out
        self._ending_room = 0

    def add(self, line: bytes) -> None:
        is_delimiter = line.startswith(b"--") and self._parts_left > 0 and line.rstrip() in self._delimiters
        ends_header = self._header is not None and line in (b"\n", b"\r\n")
        if is_delimiter or ends_header:
            self._keep_ending()
            if len(self._kept) >= READ_LIMIT:  # the line before may have been cut
                line = b"\n" * (not self._kept.endswith(b"\n")) + line.rstrip() + b"\n"
            self._kept += line
            if is_delimiter:
                self._start_part()
            else:
                self._start_body()
        elif (room := max(self._room, READ_LIMIT - len(self._kept))) > 0:
            line = line[: room + _LEAST]  # an ordinary line stays whole, or base64 would lose its step
            self._kept += line
            self._room -= len(line)
            self._allowance.spend(len(line) * self._is_text)
            if self._header is not None:
                self._header += line
        elif self._ending or self._ending_room:
            self._ending.append(line)
            self._ending_room -= len(line)
            while self._ending_room < 0:
                self._ending_room += len(self._ending.popleft())

    def finish(self) -> bytes:
        self._keep_ending()
        return bytes(self._kept)

    def _keep_ending(self) -> None:
        if ending := b"".join(self._ending):
            self._kept += ending
            self._allowance.spend(len(ending))
        self._ending.clear()
        self._ending_room = 0

    def _start_part(self) -> None:
        self._parts_left -= 1
        self._header, self._room, self._is_text = bytearray(), self._allowance.for_header, True

    def _start_body(self) -> None:
        header = read_part_header(split_fields(bytes(self._header or b"").replace(b"\r", b""))[0])
        if header.boundary:
            self._delimiters |= {b"--%s" % header.boundary, b"--%s--" % header.boundary}
        if header.kind == Kind.MESSAGE and header.encoding != "base64" and self._parts_left > 0:
            self._start_part()
        else:
            self._header, self._room = None, self._allowance.for_body(header)
            self._ending_room = self._allowance.for_ending(header)
            self._is_text = header.kind not in (Kind.PDF, Kind.FILE)


def lines_of(stream: BinaryIO) -> Iterator[bytes]:
    while line := _next_line(stream):
        yield line


def _next_line(stream: BinaryIO) -> bytes:
    """Of a line that is longer than READ_LIMIT, only that much and its ending."""
    start = piece = stream.readline(READ_LIMIT)
    ending = b""
    while len(piece) == READ_LIMIT and not piece.endswith(b"\n"):
        piece = stream.readline(READ_LIMIT)
        ending = (ending + piece)[-_ENDING:]
    return start + ending


def abridge(lines: Iterator[bytes]) -> bytes:
    """Return the message in these lines. A short one is returned whole."""
    start, size = deque[bytes](), 0
    for line in lines:
        start.append(line)
        if (size := size + len(line)) > READ_LIMIT:
            break
    else:
        return b"".join(start)
    abridger = _Abridger()
    while start:
        abridger.add(start.popleft())
    for line in lines:
        abridger.add(line)
    return abridger.finish()


def read_abridged(stream: BinaryIO, start: bytes = b"") -> bytes:
    """As `abridge`, for the message in a stream of which `start` has been read."""
    start += stream.read(max(READ_LIMIT - len(start), 0))
    if len(start) < READ_LIMIT:
        return start
    return abridge(chain(BytesIO(start + _next_line(stream)), lines_of(stream)))
