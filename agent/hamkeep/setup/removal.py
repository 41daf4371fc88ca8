"""Taking an account out of the configuration, and erasing what is stored for it."""

from hamkeep.app.forget import forget_account
from hamkeep.config import Account
from hamkeep.service.presence import RELOAD, ask_service, take_over
from hamkeep.setup.config_file import rewriting, without_account

_PATIENCE_SECONDS = 30  # for a running service to let the account go, once its server has answered


def remove_account(account: Account) -> None:
    """The file changes first, since only that can be taken back."""
    state_dir = account.directory.parent
    try:
        with rewriting(account.config_file, without_account(account.config_file, account.name)):
            asked = ask_service(state_dir, RELOAD)
            forget_account(account, account.timeout + _PATIENCE_SECONDS if asked else 0)
    except BaseException:
        ask_service(state_dir, RELOAD)
        raise
    take_over(state_dir, [account.name])
