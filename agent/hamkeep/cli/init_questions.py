"""What `init` asks where its flags and [defaults] leave something open."""

import os
from typing import Any

from hamkeep.cli.output import note, print_table, say
from hamkeep.cli.questions import (
    PASSWORD_FLAGS,
    PersonAtTerminal,
    ask,
    ask_secret,
    confirm,
    has_terminal,
    paragraph,
    read_password,
)
from hamkeep.config import Account, Config
from hamkeep.errors import HamkeepError, UsageError
from hamkeep.imap.credentials import Credential, obtain_credential, password_source
from hamkeep.imap.errors import CertificateRejected, LoginRefused
from hamkeep.imap.providers import Provider
from hamkeep.imap.sign_in import sign_in
from hamkeep.setup.logins import Secret, Survey, describe_roles, layout_of, try_login
from hamkeep.setup.servers import find_provider, likely_domain, server_settings

_PASSWORD_TRIES = 3  # more could lock the account


def ask_server(address: str, port: int | None, security: str | None) -> tuple[str, str | None]:
    """The host, and the security."""
    domain = address.partition("@")[2].lower()
    if meant := likely_domain(domain):
        paragraph(f"If you meant {meant} and not {domain}, start again with that address.")
    paragraph("Your provider's help pages name its IMAP server. Add :PORT if that is not 993.")
    host = ask("IMAP server", "--host or --provider", f"imap.{domain}" if domain and not meant else None)
    known = find_provider(address, None, host)
    usual = server_settings(known, host, port, None)
    if usual["port"] and not (known or security):
        security = ask("Security (tls or starttls)", "--security", usual["security"] or "tls").lower()
    return host, security


def ask_oauth_client(known: Provider | None, client_id: str | None, secret_env: str | None) -> dict[str, Any]:
    client = {"client_id": client_id or ask("Client id", "--client-id")}
    if secret_env:
        if not (secret := os.environ.get(secret_env, "").strip()):
            raise UsageError(f"${secret_env} is not set; export the client secret in it")
        client["client_secret"] = secret
    elif known and known.authority == "google":
        client["client_secret"] = ask_secret("Client secret", "--client-secret-env").strip()
    return client


def log_in(account: Account, *, from_stdin: bool, finding_names: bool) -> tuple[Secret, Survey]:
    tries = _PASSWORD_TRIES if has_terminal() and not (account.oauth or password_source(account)) else 1
    while True:
        secret: Secret
        if account.oauth:
            secret = sign_in(account, PersonAtTerminal())
        elif password_source(account):
            secret = obtain_credential(account)
        else:
            secret = Credential(
                read_password(account.master_user or account.username, PASSWORD_FLAGS, from_stdin=from_stdin)
            )
        try:
            return secret, try_login(account, secret, finding_names=finding_names)
        except HamkeepError as error:
            tries -= 1
            if tries and isinstance(error, LoginRefused):
                paragraph(str(error))
                continue
            flags = "--ca-file or --security" if isinstance(error, CertificateRejected) else "other settings"
            raise HamkeepError(
                *error.args, f"nothing was saved; run `hamkeep init` again with {flags}"
            ) from None


def review_folders(account: Account, found: Survey, *, ask_first: bool) -> dict[str, str] | None:
    """Show the roles. Returns other folders, if the user wants others."""
    layout = layout_of(account, found)
    say()
    print_table(("Role", "Meaning", "Folders"), describe_roles(layout), indent="  ")
    say()
    if not ask_first or confirm(f"Use {layout.spam} for spam and {layout.unsure} for doubtful mail?"):
        return None
    while True:
        spam = ask("Folder for spam", "--spam-folder", layout.spam)
        unsure = ask("Folder for doubtful mail", "--unsure-folder", layout.unsure)
        if len({"inbox", spam.casefold(), unsure.casefold()}) == 3:
            return {"spam": spam, "unsure": unsure}
        note("Name two different folders, neither of them the inbox.")


def offer_authserv_ids(names: tuple[str, ...], *, may_ask: bool) -> list[str] | None:
    """The value for `authserv_id`, if the server's own results would otherwise go unread."""
    if not names:
        return None
    paragraph(
        f"Your server checks senders under the name {' and '.join(names)}. With that as authserv_id, "
        "genuine mail from people whom you have written to stays in the inbox."
    )
    return list(names) if not may_ask or confirm("Use its results?") else None


def offer_digest(config: Config, flag: bool | None, *, may_ask: bool) -> str | bool | None:
    """The value for `digest`. None leaves it to [defaults]."""
    if config.defaults.digest:
        return False if flag is False else None
    if flag is None:
        flag = may_ask and confirm("Put a daily digest of what was moved in the inbox?")
    return "1d" if flag else None


def offer_page(config: Config, flag: bool | None, *, may_ask: bool) -> bool:
    """Whether to add [web]. The page serves all accounts, so only the first one brings the question."""
    if config.web:
        return False
    if flag is None and may_ask and not config.accounts:
        return confirm("Serve a web page, to this machine alone, for seeing and correcting it?")
    return bool(flag)
