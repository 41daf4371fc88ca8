"""A model's arrays in one file that is replaced whole, checked on reading and mapped into memory.

The layout is a checksum and a length, a JSON header of that length, and then each array's bytes.
"""

import json
import math
import mmap
import os
import struct
import tempfile
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr
from numpy.typing import NDArray

from hamkeep.api import State
from hamkeep.learning.suspects import Doubt

FILE_NAME = "checkpoint"
_LEAD = struct.Struct("<II")
_ALIGNMENT = 64
_ABANDONED = 600  # seconds after which a draft can only be that of a killed process


class Summary(NamedTuple):
    """What a checkpoint holds, which can be read without its arrays."""

    fingerprint: str  # of the code and the options that made it
    lessons: int  # how many of the standing lessons, from the first on
    digest: str  # of those
    suspects: dict[int, Doubt]  # by lesson number


class Damaged(Exception):
    """The file is not what was written."""


class OtherLayout(Damaged):
    """Another version of hamkeep wrote it."""


def write_checkpoint(directory: Path, summary: Summary, arrays: State) -> None:
    directory.mkdir(mode=0o700, exist_ok=True)
    for draft in directory.glob("draft-*"):
        with suppress(FileNotFoundError):
            if draft.stat().st_mtime < time.time() - _ABANDONED:
                draft.unlink()

    contents = [np.ascontiguousarray(array).reshape(-1).view(np.uint8) for array in arrays.values()]
    layout = [
        (name, dtype_to_descr(array.dtype), array.shape, zlib.crc32(content.data))
        for (name, array), content in zip(arrays.items(), contents, strict=True)
    ]
    header = json.dumps([summary, layout]).encode()
    handle, name = tempfile.mkstemp(dir=directory, prefix="draft-")
    try:
        # No fsync: what a power cut spoils fails its checksum, and is rebuilt.
        with os.fdopen(handle, "wb") as file:
            file.write(_LEAD.pack(zlib.crc32(header), len(header)) + header)
            for content in contents:
                file.write(bytes(-file.tell() % _ALIGNMENT))
                file.write(content.data)
        Path(name).replace(directory / FILE_NAME)
    finally:
        Path(name).unlink(missing_ok=True)


def read_summary(directory: Path) -> Summary:
    with (directory / FILE_NAME).open("rb") as file:
        return _read_header(file)[0]


def read_checkpoint(directory: Path) -> tuple[Summary, dict[str, NDArray[Any]]]:
    """The arrays may be written to; the file is not changed by that."""
    with (directory / FILE_NAME).open("rb") as file:
        summary, layout = _read_header(file)
        offset = file.tell()
        if os.name == "nt":  # Windows cannot replace a file that is mapped
            whole = np.fromfile(file, np.uint8, offset=-offset)
        else:
            whole = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY), np.uint8)
    arrays = {}
    for name, description, shape, checksum in layout:
        dtype = descr_to_dtype(description)
        offset += -offset % _ALIGNMENT
        size = math.prod(shape) * dtype.itemsize
        content = whole[offset : offset + size]
        if len(content) < size or zlib.crc32(content.data) != checksum:
            raise Damaged
        arrays[name] = content.view(dtype).reshape(shape)
        offset += size
    return summary, arrays


def _read_header(file: BinaryIO) -> tuple[Summary, list[Any]]:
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
    doubts = {int(number): Doubt(doubt) for number, doubt in suspects.items()}
    return Summary(fingerprint, lessons, digest, doubts), layout
