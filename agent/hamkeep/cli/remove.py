"""`hamkeep remove`."""

from hamkeep.cli.options import AccountOption, ConfigOption, YesOption
from hamkeep.cli.output import insist, say


def remove(yes: YesOption = False, config: ConfigOption = None, account: AccountOption = None) -> None:
    """Take an account out of the configuration, and erase all that is stored for it. Its mail stays."""
    from hamkeep.config import load_config
    from hamkeep.setup.removal import remove_account

    chosen = load_config(config).select_one(account)
    if not yes:
        say(f"This takes {chosen.username} on {chosen.host} out of {chosen.config_file}.")
        say(f"It erases the lessons and history in {chosen.directory}, and any stored password.")
        insist(f"Remove {chosen.name}?")
    remove_account(chosen)
    say(f"Removed {chosen.name}. Its mail and folders on the server are as they were.")
