"""`hamkeep remove`."""

from hamkeep.cli.options import AccountOption, ConfigOption, YesOption
from hamkeep.cli.output import insist, say


def remove(yes: YesOption = False, config: ConfigOption = None, account: AccountOption = None) -> None:
    """Take an account out of the configuration, and erase all that is stored for it. Its mail stays."""
    from hamkeep.config import load_config
    from hamkeep.setup.removal import check_removable, find_leftover, remove_account, remove_leftover

    loaded = load_config(config)
    if leftover := find_leftover(loaded, account):
        name = leftover.name
        if not yes:
            say(f"{name} is not in {loaded.path}, but its lessons and history are still in {leftover}.")
            insist("Erase them?")
        remove_leftover(loaded, leftover)
    else:
        chosen = loaded.select_one(account)
        name = chosen.name
        check_removable(loaded, chosen)
        if not yes:
            say(f"This takes {chosen.username} on {chosen.host} out of {chosen.config_file}.")
            say(f"It erases the lessons and history in {chosen.directory}, and any stored password.")
            insist(f"Remove {name}?")
        remove_account(chosen)
    say(f"Removed {name}. Its mail and folders on the server are as they were.")
