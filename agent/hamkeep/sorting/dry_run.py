"""A throwaway copy of an account's state."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hamkeep.config import Account
from hamkeep.store.database import open_database
from hamkeep.store.sqlite_file import has_database


@contextmanager
def copy_of_state(account: Account) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="hamkeep-") as name:
        copy = Path(name)
        if has_database(account.directory):
            with open_database(account.directory) as database:
                database.verify()
                database.copy_to(copy)
            with suppress(OSError):  # without the checkpoint the model is rebuilt
                shutil.copytree(account.models, copy / account.models.name)
        yield copy
