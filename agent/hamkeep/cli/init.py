"""`hamkeep init`."""

import os
import shlex
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hamkeep.cli.options import ConfigOption, YesOption
from hamkeep.cli.output import note, print_table, progress, say
from hamkeep.cli.questions import (
    KeyringOption,
    PasswordStdinOption,
    PersonAtTerminal,
    ask,
    ask_secret,
    confirm,
    has_terminal,
    paragraph,
    read_password,
    wrapped,
)
from hamkeep.errors import HamkeepError, UsageError
from hamkeep.printable import printable

if TYPE_CHECKING:
    from hamkeep.config import Account
    from hamkeep.imap.connection import Listing
    from hamkeep.imap.credentials import Credential
    from hamkeep.imap.providers import Provider
    from hamkeep.setup.logins import Secret

_PASSWORD_FLAGS = "--password-stdin, --password-env, --password-file or --password-command"
_PASSWORD_TRIES = 3  # more could lock the account


class Security(StrEnum):
    TLS = "tls"
    STARTTLS = "starttls"
    NONE = "none"


class Flow(StrEnum):
    DEVICE = "device"
    REDIRECT = "redirect"


def _option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text)


def init(
    context: typer.Context,
    address: Annotated[str | None, typer.Argument(help="Your email address.")] = None,
    config: ConfigOption = None,
    account: Annotated[str | None, _option("NAME", "What to call the account.", "--account", "-a")] = None,
    provider: Annotated[str | None, _option("NAME", "Who hosts your own domain: gmail, outlook...")] = None,
    host: Annotated[str | None, _option("NAME[:PORT]", "The IMAP server. Default: the provider's.")] = None,
    port: Annotated[int | None, typer.Option(min=1, max=65535, metavar="N", help="Default: 993.")] = None,
    security: Annotated[
        Security | None, typer.Option(case_sensitive=False, help="Default: tls, or starttls on port 143.")
    ] = None,
    ca_file: Annotated[Path | None, _option("FILE", "Trust the certificate in this PEM file.")] = None,
    username: Annotated[str | None, _option("NAME", "Default: the address.")] = None,
    password_stdin: PasswordStdinOption = False,
    password_env: Annotated[str | None, _option("NAME", "Take it from this variable at each login.")] = None,
    password_file: Annotated[Path | None, _option("FILE", "Take it from this file at each login.")] = None,
    password_command: Annotated[str | None, _option("COMMAND", "Run this for it at each login.")] = None,
    client_id: Annotated[str | None, _option("ID", "Sign in with OAuth, as this app of yours.")] = None,
    client_secret_env: Annotated[str | None, _option("NAME", "The variable with that app's secret.")] = None,
    flow: Annotated[
        Flow | None, typer.Option(case_sensitive=False, help="Sign in by a code, or by a browser's redirect.")
    ] = None,
    token_url: Annotated[str | None, _option("URL", "For an OAuth server that is not built in.")] = None,
    authorization_url: Annotated[str | None, _option("URL", "Its page for the redirect flow.")] = None,
    device_url: Annotated[str | None, _option("URL", "Its endpoint for the device flow.")] = None,
    scope: Annotated[str | None, _option("TEXT", "The scope to ask it for.")] = None,
    keyring: KeyringOption = True,
    spam_folder: Annotated[str | None, _option("NAME", "Default: the account's junk folder.")] = None,
    unsure_folder: Annotated[str | None, _option("NAME", "Default: Unsure.")] = None,
    preview: Annotated[
        bool | None, typer.Option("--preview/--no-preview", help="Show what it makes of your recent mail.")
    ] = None,
    yes: YesOption = False,
) -> None:
    """Add an account: test its login, show its folders and write the configuration.

    It asks for whatever the flags leave open, and changes nothing on the server.
    """
    from hamkeep.config import config_path
    from hamkeep.imap.credentials import password_source
    from hamkeep.setup.logins import credential_of, keep_secret, vault_of
    from hamkeep.setup.new_account import add_account, current_config, draft_account, free_name
    from hamkeep.store.database import has_database

    sources = {"password_env": password_env, "password_file": _absolute(password_file)}
    sources["password_command"] = password_command
    if sum(map(bool, [password_stdin, client_id, *sources.values()])) > 1:
        raise UsageError(f"give only one of --client-id, {_PASSWORD_FLAGS}")
    path = config_path(config)
    current = current_config(path)
    address = (address or username or ask("Email address", "the address as an argument")).strip()
    known, settings = _server(address, provider, host, port, security)
    settings |= {"username": username or address, "ca_file": _absolute(ca_file), **sources}
    if known:
        paragraph(f"The server is {settings['host']}." + ("" if client_id else f" {known.needs}"))
        if known.own_certificate and not ca_file:
            settings["ca_file"] = _absolute(Path(ask("The exported certificate", "--ca-file")))
    endpoints = {"token_url": token_url, "authorization_url": authorization_url, "device_url": device_url}
    if client_id or flow or any(endpoints.values()) or (known and not known.takes_password):
        if password_stdin or any(sources.values()):
            raise UsageError("this account signs in with OAuth; give --client-id and no password")
        settings["oauth"] = _oauth_client(known, client_id, client_secret_env) | endpoints
        settings["oauth"] |= {"flow": flow, "scope": scope}
    settings["folders"] = {"spam": spam_folder, "unsure": unsure_folder}
    name = account or context.find_root().params.get("account") or free_name(current, address, known)

    draft = draft_account(path, name, settings)
    secret, found = _log_in(draft, from_stdin=password_stdin)
    say(f"Logged in to {draft.host} as {draft.username}.")
    while folders := _review_folders(draft, found, ask_first=has_terminal() and not yes):
        settings["folders"] = folders
        draft = draft_account(path, name, settings)

    source = password_source(draft)
    add_account(
        path, name, settings, lambda: None if source else keep_secret(draft, secret, use_keyring=keyring)
    )
    say(f"Added the account {name} to {path}")
    if not source:
        say(f"The {'token' if draft.oauth else 'password'} is in {vault_of(draft).place}")
    if has_database(draft.directory):
        say(f"It takes up the lessons already in {draft.directory}; `hamkeep forget` erases them.")
    say()
    if preview is None:
        preview = has_terminal() and not yes and confirm("Preview it on your recent mail? Nothing will move.")
    if preview:
        _preview(draft, credential_of(secret))
    _print_next_steps(path if config else None)


def _absolute(path: Path | None) -> str | None:
    return os.path.abspath(os.path.expanduser(path)) if path else None  # noqa: PTH100, PTH111


def _server(
    address: str, key: str | None, host: str | None, port: int | None, security: str | None
) -> tuple["Provider | None", dict[str, Any]]:
    from hamkeep.setup.servers import find_provider, likely_domain, own_domain_host, server_settings

    known = find_provider(address, key, host)
    if not known and not host:
        domain = address.partition("@")[2].lower()
        if meant := likely_domain(domain):
            paragraph(f"If you meant {meant} and not {domain}, start again with that address.")
        paragraph("Your provider's help pages name its IMAP server. Add :PORT if that is not 993.")
        host = ask("IMAP server", "--host or --provider", f"imap.{domain}" if domain and not meant else None)
        known = find_provider(address, None, host)
        usual = server_settings(known, host, port, None)
        if usual["port"] and not (known or security):
            security = ask("Security (tls or starttls)", "--security", usual["security"] or "tls").lower()
    return known, server_settings(known, host or own_domain_host(known, address), port, security)


def _oauth_client(known: "Provider | None", client_id: str | None, secret_env: str | None) -> dict[str, Any]:
    client = {"client_id": client_id or ask("Client id", "--client-id")}
    if secret_env:
        if not (secret := os.environ.get(secret_env, "").strip()):
            raise UsageError(f"${secret_env} is not set; export the client secret in it")
        client["client_secret"] = secret
    elif known and known.authority == "google":
        client["client_secret"] = ask_secret("Client secret", "--client-secret-env").strip()
    return client


def _log_in(account: "Account", *, from_stdin: bool) -> tuple["Secret", tuple["Listing", bool]]:
    from hamkeep.imap.credentials import Credential, obtain_credential, password_source
    from hamkeep.imap.errors import CertificateRejected, LoginRefused
    from hamkeep.imap.sign_in import sign_in
    from hamkeep.setup.logins import try_login

    tries = _PASSWORD_TRIES if has_terminal() and not (account.oauth or password_source(account)) else 1
    while True:
        secret: Secret
        if account.oauth:
            secret = sign_in(account, PersonAtTerminal())
        elif password_source(account):
            secret = obtain_credential(account)
        else:
            secret = Credential(read_password(account.username, _PASSWORD_FLAGS, from_stdin=from_stdin))
        try:
            return secret, try_login(account, secret)
        except HamkeepError as error:
            tries -= 1
            if tries and isinstance(error, LoginRefused):
                paragraph(str(error))
                continue
            flags = "--ca-file or --security" if isinstance(error, CertificateRejected) else "other settings"
            raise HamkeepError(
                *error.args, f"nothing was saved; run `hamkeep init` again with {flags}"
            ) from None


def _review_folders(
    account: "Account", found: tuple["Listing", bool], *, ask_first: bool
) -> dict[str, str] | None:
    """Show the roles. Returns other folders, if the user wants others."""
    from hamkeep.setup.logins import describe_roles, layout_of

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


def _print_next_steps(config: Path | None) -> None:
    option = f" --config {shlex.quote(str(config))}" if config else ""
    say("Nothing has been moved. To start sorting new mail:")
    steps = [
        (f"hamkeep run{option}", "in this terminal"),
        (f"hamkeep service install{option}", "in the background"),
    ]
    print_table((), steps, indent="  ")


def _preview(account: "Account", credential: "Credential") -> None:
    from hamkeep.api import Label
    from hamkeep.service.signals import unwinding_on_stop
    from hamkeep.sorting.preview import preview

    try:
        with unwinding_on_stop():  # it works in a temporary folder, which holds mail text
            result = preview(account, credential, progress)
    except HamkeepError as error:
        paragraph(f"The account is saved, but the preview failed: {error}")
        return
    found = f"{result.learned[Label.HAM]} ham (good mail) and {result.learned[Label.SPAM]} spam"
    if result.lacking:
        say(f"Your folders hold {found} to learn from.")
        for line in wrapped(f"hamkeep will move nothing until it has {result.lacking}.", sys.stdout):
            say(line)
    elif not result.samples:
        say(f"Your folders hold {found}: enough to start sorting, with none to spare for a preview.")
    else:
        say(f"Having learned {found}, it judges your newest mail so:")
        say()
        rows = [
            (
                each.folder,
                each.verdict,
                f"{each.score:.3f}",
                printable(each.sender, 20),
                printable(each.subject, 32),
            )
            for each in result.samples
        ]
        print_table(("Now in", "Verdict", "Score", "From", "Subject"), rows, indent="  ")
    if result.caution:
        say()
        for line in wrapped(f"With so little spam to learn from, it starts by {result.caution}.", sys.stdout):
            say(line)
    say()
