"""`hamkeep moved`."""

from hamkeep.cli.options import AccountOption, ConfigOption, YesOption
from hamkeep.cli.output import insist, say


def moved(yes: YesOption = False, config: ConfigOption = None, account: AccountOption = None) -> None:
    """Say that an account's new username or host is the same mailbox, so that it keeps what it learned."""
    from hamkeep.config import load_config
    from hamkeep.service.presence import ask_service
    from hamkeep.store.ownership import Owner, record_owner, recorded_owner

    chosen = load_config(config).select_one(account)
    before = recorded_owner(chosen.directory)
    if before is None or before.is_same(Owner.of(chosen)):
        say(f"{chosen.name} has not moved, so there is nothing to do.")
        return
    if not yes:
        earlier = f"{before.address} on {before.host}" if before.address else "an unknown mailbox"
        say(f"The lessons and history in {chosen.directory} are those of {earlier}.")
        say(f"Whoever has {chosen.username} on {chosen.host} will see their senders and subjects.")
        insist("Is it the same mailbox?")
    record_owner(chosen)
    ask_service(chosen.directory.parent, chosen.name)
    say(f"{chosen.name} keeps its lessons and history. `hamkeep check` tests the new login.")
