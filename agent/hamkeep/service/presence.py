"""How other processes find the running services, and ask things of them.

Each has a folder under the state folder, with a lock that the system drops if it dies.
"""

import json
import shutil
import sys
import tempfile
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import BinaryIO

from hamkeep.private_file import make_private_folders, write_private_file

SERVICES_FOLDER = ".services"  # no account's name starts with a dot
_RECORD, _LOCK, _REQUESTS = "record.json", "lock", "requests"
RELOAD = ".reload"  # any other request is the name of an account to make a pass on


@dataclass(frozen=True)
class Record:
    accounts: list[str]
    config_digest: str
    reload_error: str | None = None
    config_file: str = ""  # with its links resolved
    alive: bool = True


class Presence:
    def __init__(self, state_dir: Path) -> None:
        from filelock import FileLock  # slow to load, and those who only ask do without it

        self.state_dir = state_dir
        make_private_folders(state_dir / SERVICES_FOLDER)
        self._folder = Path(tempfile.mkdtemp(dir=state_dir / SERVICES_FOLDER))
        make_private_folders(self._folder / _REQUESTS)
        self._lock = FileLock(self._folder / _LOCK, mode=0o600, thread_local=False)
        self._lock.acquire()

    def publish(self, record: Record) -> None:
        _write(self._folder, record)
        take_over(self.state_dir, record.accounts)

    def requests(self) -> list[str]:
        taken = []
        with suppress(OSError):
            for request in (self._folder / _REQUESTS).iterdir():
                request.unlink()
                taken.append(request.name)
        return taken

    def withdraw(self) -> None:
        """A service that was told to stop has not died."""
        (self._folder / _RECORD).unlink(missing_ok=True)
        self._lock.release()
        shutil.rmtree(self._folder, ignore_errors=True)


def services(state_dir: Path) -> list[Record]:
    return [record for _, record in _records(state_dir)]


def ask_service(state_dir: Path, request: str) -> bool:
    """Returns whether a running service was asked."""
    asked = False
    for folder, record in _records(state_dir):
        if record.alive and request in (RELOAD, *record.accounts):
            with suppress(OSError):
                (folder / _REQUESTS / request).touch(0o600)
                asked = True
    return asked


def take_over(state_dir: Path, accounts: Collection[str]) -> None:
    """These are in other hands now, so a dead service no longer counts against them."""
    taken = set(accounts)
    for folder, record in _records(state_dir):
        if not record.alive and not taken.isdisjoint(record.accounts):
            if left := [name for name in record.accounts if name not in taken]:
                _write(folder, replace(record, accounts=left))
            else:
                shutil.rmtree(folder, ignore_errors=True)


def _write(folder: Path, record: Record) -> None:
    write_private_file(folder / _RECORD, json.dumps(asdict(record)).encode())


def _records(state_dir: Path) -> Iterator[tuple[Path, Record]]:
    for file in state_dir.glob(f"{SERVICES_FOLDER}/*/{_RECORD}"):
        with suppress(OSError, ValueError, TypeError):  # it may be stopping just now
            record = Record(**json.loads(file.read_bytes()))
            alive = is_held(file.with_name(_LOCK))
            if alive or file.exists():
                yield file.parent, replace(record, alive=alive)


def is_held(path: Path) -> bool:
    """Nothing is written, and two that ask at once do not take each other for the service."""
    try:
        with path.open("rb", buffering=0) as lock:
            return _is_locked(lock)
    except FileNotFoundError:
        return False


def _is_locked(lock: BinaryIO) -> bool:
    try:
        if sys.platform == "win32":
            lock.read(1)  # there, a lock bars reading
        else:
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return True
    return False
