"""The start of a checkpoint: a checksum, a length, and that much JSON. Reading it needs no NumPy."""

import json
import os
import struct
import zlib
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from hamkeep.training.doubt import Contradiction

FILE_NAME = "checkpoint"
_LEAD = struct.Struct("<II")


class Summary(NamedTuple):
    """What a checkpoint holds, which can be read without its arrays."""

    fingerprint: str  # of the code and the options that made it
    lessons: int  # how many of the active lessons, from the first on
    digest: str  # of those
    suspects: dict[int, Contradiction]  # by lesson number


class Damaged(Exception):
    """The file is not what was written."""


class OtherLayout(Damaged):
    """Another version of hamkeep wrote it."""


def pack_header(summary: Summary, layout: list[Any]) -> bytes:
    header = json.dumps([summary, layout]).encode()
    return _LEAD.pack(zlib.crc32(header), len(header)) + header


def read_summary(directory: Path) -> Summary:
    with (directory / FILE_NAME).open("rb") as file:
        return read_header(file)[0]


def read_header(file: BinaryIO) -> tuple[Summary, list[Any]]:
    lead = file.read(_LEAD.size)
    if len(lead) < _LEAD.size:
        raise Damaged
    checksum, length = _LEAD.unpack(lead)
    header = file.read(min(length, os.fstat(file.fileno()).st_size))
    if not header or zlib.crc32(header) != checksum:
        raise Damaged
    summary, layout = json.loads(header)
    if len(summary) != len(Summary._fields):
        raise OtherLayout
    fingerprint, lessons, digest, suspects = summary
    doubts = {int(number): Contradiction(doubt) for number, doubt in suspects.items()}
    return Summary(fingerprint, lessons, digest, doubts), layout
