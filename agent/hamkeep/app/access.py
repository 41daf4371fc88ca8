"""Opening an account's state, for a question or for a change."""

from hamkeep.config import Account
from hamkeep.errors import HamkeepError, UsageError
from hamkeep.store.database import has_database
from hamkeep.store.ownership import own_directory
from hamkeep.store.state import AccountState


def reading(account: Account) -> AccountState:
    if not has_database(account.directory):
        raise HamkeepError(f"{account.name} has learned nothing yet; start with `hamkeep run`")
    return AccountState(own_directory(account), read_only=True)


def writing(account: Account) -> AccountState:
    """It needs no lock: a pass under way finds the change when it next reads."""
    return AccountState(own_directory(account, claim=not has_database(account.directory)))


def no_such_entry(entry_id: int) -> UsageError:
    return UsageError(f"there is no entry {entry_id}; `hamkeep log` lists them")
