"""The start of a checkpoint: a checksum, a length, and that much JSON. Reading it needs no NumPy."""

import json
import os
import struct
import zlib
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

FILE_NAME = "checkpoint"
_LEAD = struct.Struct("<II")


class Contradiction(StrEnum):
    """What contradicts a lesson that is set aside."""

    CORRECTIONS = "corrections"
    LESSONS = "lessons"


class Header(NamedTuple):
    """What a checkpoint was made from."""

    fingerprint: str  # of the classifiers, their options and the features
    options: Mapping[str, Any]  # each classifier's, so that it can answer while changed ones are learned
    absent: list[str]  # the classifiers that failed, and so have no state here
    lessons: int  # how many of the active lessons, from the first on
    digest: str  # of those
    suspects: Mapping[int, Contradiction]  # by lesson number


class Damaged(Exception):
    """The file is not what was written."""


class OtherLayout(Damaged):
    """Another version of hamkeep wrote it."""


def saved_header(directory: Path) -> Header | None:
    """Return the header of the checkpoint in this folder, or None if there is none that can be read."""
    try:
        with (directory / FILE_NAME).open("rb") as file:
            return read_header(file)[0]
    except (OSError, Damaged):
        return None


def saved_suspects(directory: Path) -> Mapping[int, Contradiction]:
    header = saved_header(directory)
    return header.suspects if header else {}


def pack_header(header: Header, layout: list[Any]) -> bytes:
    packed = json.dumps([header, layout]).encode()
    return _LEAD.pack(zlib.crc32(packed), len(packed)) + packed


def read_header(file: BinaryIO) -> tuple[Header, list[Any]]:
    """Return the header, and the name, type, shape and checksum of each array that follows it."""
    lead = file.read(_LEAD.size)
    if len(lead) < _LEAD.size:
        raise Damaged
    checksum, length = _LEAD.unpack(lead)
    packed = file.read(min(length, os.fstat(file.fileno()).st_size))
    if not packed or zlib.crc32(packed) != checksum:
        raise Damaged
    values, layout = json.loads(packed)
    if len(values) != len(Header._fields):
        raise OtherLayout
    header = Header(*values)
    suspects = {int(number): Contradiction(why) for number, why in header.suspects.items()}
    return header._replace(suspects=suspects), layout


def stamp(directory: Path) -> tuple[int, ...]:
    """Return a value that changes whenever the checkpoint is replaced or written to."""
    try:
        found = (directory / FILE_NAME).stat()
    except OSError:
        return ()
    return found.st_ino, found.st_size, found.st_mtime_ns
