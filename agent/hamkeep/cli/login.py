"""`hamkeep login`."""

from hamkeep.cli.options import AccountOption, ConfigOption
from hamkeep.cli.output import say
from hamkeep.cli.questions import KeyringOption, PasswordStdinOption, PersonAtTerminal, read_password
from hamkeep.errors import UsageError


def login(
    config: ConfigOption = None,
    account: AccountOption = None,
    password_stdin: PasswordStdinOption = False,
    keyring: KeyringOption = True,
) -> None:
    """Sign in with OAuth, or store a new password.

    It is tried on the server first, and replaces the old one only if it works.
    """
    from hamkeep.config import load_config
    from hamkeep.imap.credentials import Credential, password_source
    from hamkeep.imap.sign_in import sign_in
    from hamkeep.setup.logins import Secret, clear_back_off, keep_secret, try_login, vault_of

    chosen = load_config(config).select_one(account)
    if source := password_source(chosen):
        raise UsageError(
            f"{chosen.name} takes its password from {source}; change it there and run `hamkeep check`, "
            "or remove that setting to let hamkeep store one"
        )
    secret: Secret
    if chosen.oauth:
        secret = sign_in(chosen, PersonAtTerminal())
    else:
        secret = Credential(
            read_password(
                chosen.master_user or chosen.username, "--password-stdin", from_stdin=password_stdin
            )
        )
    try_login(chosen, secret)
    keep_secret(chosen, secret, use_keyring=keyring)
    say(f"Logged in to {chosen.host} as {chosen.username}.")
    say(f"The {'token' if chosen.oauth else 'password'} is in {vault_of(chosen).place}")
    clear_back_off(chosen)
