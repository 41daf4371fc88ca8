"""Reading a request in SpamAssassin's network protocol, version 1.5."""

import asyncio
import re
import zlib
from asyncio import StreamReader
from collections.abc import AsyncIterator
from enum import IntEnum, StrEnum
from typing import NamedTuple

from hamkeep.spamd.spool import Spool

_LARGEST = 256 * 1024 * 1024  # bytes of a message, which is also the most that spamc sends
_CHUNK = 256 * 1024
_MOST_HEADERS = 50
_FIRST_LINE = re.compile(rb"([A-Z_]+) SPAMC/(\d{1,3})\.(\d{1,3})")


class Command(StrEnum):
    CHECK = "CHECK"
    SYMBOLS = "SYMBOLS"
    REPORT = "REPORT"
    REPORT_IFSPAM = "REPORT_IFSPAM"
    PROCESS = "PROCESS"
    HEADERS = "HEADERS"
    PING = "PING"
    SKIP = "SKIP"
    TELL = "TELL"


class Code(IntEnum):
    """From sysexits.h."""

    DATA_ERROR = 65
    UNAVAILABLE = 69
    IO_ERROR = 74
    PROTOCOL = 76


class Refusal(Exception):
    """The reason goes to the client and the log, so it repeats nothing that the client sent."""

    def __init__(self, code: Code, reason: str) -> None:
        super().__init__(reason)
        self.code = code


class Request(NamedTuple):
    command: Command
    version: tuple[int, int]
    user: str = ""


async def read_request(reader: StreamReader, message: Spool) -> Request | None:
    """Return the request, and add its message to `message`. None means that the client sent nothing."""
    if not (line := await _line(reader)) and reader.at_eof():
        return None
    first = _FIRST_LINE.fullmatch(line)
    if not first or first[1].decode() not in Command.__members__:
        raise Refusal(Code.PROTOCOL, "this is no command of the spamd protocol")
    request = Request(Command(first[1].decode()), (int(first[2]), int(first[3])))
    if request.command == Command.SKIP or (request.command == Command.PING and request.version < (1, 5)):
        return request
    # Before 1.1, the message follows the first line.
    headers = await _headers(reader) if request.version > (1, 0) else {}
    if request.command == Command.PING:
        return request

    chunks = _chunks(reader, headers.get("content-length"))
    if "compress" in headers:
        if headers["compress"].lower() != "zlib":
            raise Refusal(Code.PROTOCOL, "only zlib is known as Compress")
        chunks = _decompressed(chunks)
    async for chunk in chunks:
        if message.size + len(chunk) > _LARGEST:
            raise Refusal(Code.DATA_ERROR, "the message is too large")
        try:
            message.append(chunk)
        except OSError as error:
            raise Refusal(Code.IO_ERROR, f"a long message cannot be held: {error.strerror}") from None
    return request._replace(user=headers.get("user", ""))


async def _line(reader: StreamReader) -> bytes:
    try:
        return (await reader.readline()).rstrip(b"\r\n")
    except ValueError:
        raise Refusal(Code.PROTOCOL, "a line of the request is too long") from None


async def _headers(reader: StreamReader) -> dict[str, str]:
    headers: dict[str, str] = {}
    for _ in range(_MOST_HEADERS):
        if not (line := await _line(reader)):
            return headers
        name, colon, value = line.decode(errors="replace").partition(":")
        if not colon:
            raise Refusal(Code.PROTOCOL, "a header of the request has no colon")
        headers[name.strip().lower()] = value.strip()
    raise Refusal(Code.PROTOCOL, "the request has too many headers")


async def _chunks(reader: StreamReader, length: str | None) -> AsyncIterator[bytes]:
    """Without a length, the message ends where the client shuts its side down."""
    if length is None:
        while chunk := await reader.read(_CHUNK):
            yield chunk
        return
    if not re.fullmatch(r"[0-9]{1,15}", length):
        raise Refusal(Code.PROTOCOL, "Content-length is not a number")
    left = int(length)
    while left:
        if not (chunk := await reader.read(min(left, _CHUNK))):
            raise Refusal(Code.PROTOCOL, "the message is shorter than Content-length")
        left -= len(chunk)
        yield chunk


async def _decompressed(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    stream = zlib.decompressobj()
    try:
        async for chunk in chunks:
            # A piece at a time, with a turn for the other clients, since it may grow a thousandfold.
            while not stream.eof and (piece := stream.decompress(chunk, _CHUNK)):
                yield piece
                chunk = stream.unconsumed_tail
                await asyncio.sleep(0)
    except zlib.error:
        raise Refusal(Code.DATA_ERROR, "the compressed message is damaged") from None
    if not stream.eof:
        raise Refusal(Code.DATA_ERROR, "the compressed message is cut off")
