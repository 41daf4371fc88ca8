"""Erasing what is stored for an account."""

import shutil
from contextlib import suppress

from hamkeep.app.sign_in import KEY_FILE
from hamkeep.config import Account
from hamkeep.imap.credentials import forget_credentials
from hamkeep.sorting.locks import sole_agent, sole_writer
from hamkeep.store.database import FILE_NAME

_FILES = (f"{FILE_NAME}*", f".{FILE_NAME}-*", ".password-*", ".token-*", f"{KEY_FILE}*")
_LOCKS = ("agent.lock", "pass.lock", "token.lock")


def forget_account(account: Account, patience: float = 0) -> None:
    """Only what hamkeep wrote goes, in case `state_dir` is a folder that holds other things."""
    directory = account.directory
    with sole_agent(directory, patience), sole_writer(directory):
        forget_credentials(account)
        if account.models.exists():
            shutil.rmtree(account.models)
        for pattern in _FILES:
            for file in directory.glob(pattern):
                file.unlink()
    for name in _LOCKS:
        (directory / name).unlink(missing_ok=True)
    with suppress(OSError):
        directory.rmdir()
