"""Erasing what is stored for an account."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hamkeep.app.sign_in import KEY_FILE
from hamkeep.config import Account
from hamkeep.imap.credentials import forget_credentials
from hamkeep.store.database import FILE_NAME
from hamkeep.store.locks import sole_agent, sole_writer
from hamkeep.store.ownership import OWNER_FILE
from hamkeep.store.signing_key import SIGNING_KEY_FILE

# The owner goes last, so that what an interruption leaves cannot pass for another's.
_FILES = (
    *(f"{FILE_NAME}*", f".{FILE_NAME}-*", "password", ".password-*", "token", ".token-*"),
    *(SIGNING_KEY_FILE, f".{SIGNING_KEY_FILE}-*"),
    *(f"{KEY_FILE}*", f".{OWNER_FILE}-*", OWNER_FILE),
)
_LOCKS = ("agent.lock", "agent-*.lock", "pass.lock", "token.lock")


def forget_account(account: Account) -> None:
    with sole_use(account.directory):
        forget_credentials(account)
        erase_files(account.directory)
    drop_folder(account.directory)


@contextmanager
def sole_use(directory: Path, patience: float = 0) -> Iterator[None]:
    with sole_agent(directory, patience), sole_writer(directory):
        yield


def erase_files(directory: Path) -> None:
    """Only what hamkeep wrote goes, in case `state_dir` is a folder that holds other things."""
    if (directory / "models").exists():
        shutil.rmtree(directory / "models")
    _unlink(directory, _FILES)


def drop_folder(directory: Path) -> None:
    """With its locks, once they are released. A folder that holds anything else stays."""
    _unlink(directory, _LOCKS)
    with suppress(OSError):
        directory.rmdir()


def _unlink(directory: Path, patterns: tuple[str, ...]) -> None:
    for pattern in patterns:
        for file in directory.glob(pattern):
            file.unlink(missing_ok=True)
