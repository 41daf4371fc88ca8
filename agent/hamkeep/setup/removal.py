"""Taking an account out of the configuration, and erasing what is stored for it."""

from hamkeep.config import Account
from hamkeep.errors import HamkeepError
from hamkeep.setup.config_file import rewriting, without_account
from hamkeep.sorting.forget import forget_account
from hamkeep.sorting.locks import AlreadyRunning, sole_agent


def remove_account(account: Account) -> None:
    """The file changes first, since only that can be taken back."""
    text = without_account(account.config_file, account.name)
    _refuse_while_running(account)
    with rewriting(account.config_file, text):
        forget_account(account)


def _refuse_while_running(account: Account) -> None:
    try:
        with sole_agent(account.directory):
            pass
    except AlreadyRunning:
        raise HamkeepError(
            f"hamkeep is running for {account.name}; stop it first. Nothing was changed"
        ) from None
