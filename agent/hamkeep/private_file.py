"""Writing a file that must never be seen half-written, or by another user."""

import os
import tempfile
from pathlib import Path


def write_private_file(path: Path, content: bytes, mode: int = 0o600) -> None:
    """Replace the file whole or not at all. A symbolic link to it stays one."""
    path = path.resolve()
    make_private_folders(path.parent)
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}-")
    draft = Path(name)
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(handle)
        draft.chmod(mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def make_private_folders(folder: Path) -> None:
    """Unlike `mkdir(parents=True)`, this gives the missing parents the mode as well."""
    for each in reversed([folder, *folder.parents]):
        if not each.is_dir():
            each.mkdir(mode=0o700, exist_ok=True)
