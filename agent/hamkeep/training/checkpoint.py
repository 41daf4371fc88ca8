"""A model's arrays in one file that is replaced whole, checked on reading and mapped into memory.

The layout is a header, and then each array's bytes.
"""

import math
import mmap
import os
import tempfile
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr
from numpy.typing import NDArray

from hamkeep.api import State
from hamkeep.training.checkpoint_header import FILE_NAME, Damaged, Header, pack_header, read_header

_ALIGNMENT = 64
_ABANDONED = 600  # seconds after which a draft can only be that of a killed process


def write_checkpoint(directory: Path, header: Header, arrays: State) -> None:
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
    handle, name = tempfile.mkstemp(dir=directory, prefix="draft-")
    try:
        # No fsync: what a power cut spoils fails its checksum, and is rebuilt.
        with os.fdopen(handle, "wb") as file:
            file.write(pack_header(header, layout))
            for content in contents:
                file.write(bytes(-file.tell() % _ALIGNMENT))
                file.write(content.data)
        Path(name).replace(directory / FILE_NAME)
    finally:
        Path(name).unlink(missing_ok=True)


def read_checkpoint(directory: Path, *, verify: bool = True) -> tuple[Header, dict[str, NDArray[Any]]]:
    """Return the header and the arrays, which may be written to without changing the file."""
    with (directory / FILE_NAME).open("rb") as file:
        header, layout = read_header(file)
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
        if len(content) < size or (verify and zlib.crc32(content.data) != checksum):
            raise Damaged
        arrays[name] = content.view(dtype).reshape(shape)
        offset += size
    return header, arrays
