"""Whose mailbox an account's state is of. The folder goes by the account's name, which can be reused."""

import json
import shlex
from pathlib import Path
from typing import NamedTuple

from hamkeep.config import Account
from hamkeep.private_file import write_private_file
from hamkeep.store.sqlite_file import StoreFailed

OWNER_FILE = "mailbox"


class OtherMailbox(StoreFailed):
    """The account names another mailbox than the one that its state is of."""


class Owner(NamedTuple):
    address: str
    host: str

    @classmethod
    def of(cls, account: Account) -> "Owner":
        return cls(account.address, account.host.removesuffix("."))

    def is_same(self, other: "Owner") -> bool:
        """A whole address is one person's on any server. A bare name may be another's on the next."""
        return self.address == other.address and ("@" in self.address or self.host == other.host)


def recorded_owner(directory: Path) -> Owner | None:
    try:
        return Owner(**json.loads((directory / OWNER_FILE).read_bytes()))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (ValueError, TypeError):
        return Owner("", "")  # damaged, so it may be anyone's


def own_directory(account: Account, *, claim: bool = False) -> Path:
    """Return the account's folder, unless it holds another mailbox's state. `claim` before adding to it."""
    owner = recorded_owner(account.directory)
    if owner is None and claim:
        record_owner(account)
    elif owner and not owner.is_same(Owner.of(account)):
        # The page shows this to the new person, so it does not name the earlier one.
        option = f"--account {shlex.quote(account.name)}"
        raise OtherMailbox(
            f"what is stored for {account.name} is of another mailbox than {account.username} on "
            f"{account.host}. If it is the same mailbox, moved, run `hamkeep moved {option}`. "
            f"To start afresh, stop the service and run `hamkeep forget {option}`"
        )
    return account.directory


def record_owner(account: Account) -> None:
    write_private_file(account.directory / OWNER_FILE, json.dumps(Owner.of(account)._asdict()).encode())
