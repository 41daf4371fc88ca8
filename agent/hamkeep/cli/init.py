"""`hamkeep init`: its flags."""

import shlex
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from hamkeep.cli.options import ConfigOption, YesOption
from hamkeep.cli.output import print_table, say
from hamkeep.cli.questions import PASSWORD_FLAGS, KeyringOption, PasswordStdinOption, has_terminal
from hamkeep.errors import UsageError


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
    listed: Annotated[
        Path | None,
        _option(
            "FILE", "Add an address a line, each with or without a password. - is standard input.", "--list"
        ),
    ] = None,
    account: Annotated[
        str | None, _option("NAME", "Its name. Default: the address.", "--account", "-a")
    ] = None,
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
    authserv_id: Annotated[
        list[str] | None,
        _option(
            "NAME", "The server's name in Authentication-Results, or '' for none. Default: by your mail."
        ),
    ] = None,
    file_into: Annotated[
        list[str] | None, _option("FOLDER", "File good mail into this folder too, or into none with ''.")
    ] = None,
    digest: Annotated[
        bool | None, typer.Option("--digest/--no-digest", help="Put a daily digest in the inbox.")
    ] = None,
    web: Annotated[bool | None, typer.Option("--web/--no-web", help="Serve the page, on loopback.")] = None,
    preview: Annotated[
        bool | None, typer.Option("--preview/--no-preview", help="Show what it makes of your recent mail.")
    ] = None,
    yes: YesOption = False,
) -> None:
    """Add an account, or a list of them: test the login and write the configuration.

    It asks for whatever the flags and [defaults] leave open, and changes nothing on the server.
    """
    from hamkeep.cli.init_list import add_listed
    from hamkeep.cli.init_one import add_one
    from hamkeep.cli.init_request import Person, Request, absolute
    from hamkeep.config import config_path
    from hamkeep.setup.config_file import editable_config
    from hamkeep.store.sqlite_file import check_sqlite

    sources = {
        "password_env": password_env,
        "password_file": absolute(password_file),
        "password_command": password_command,
    }
    if sum(map(bool, [password_stdin, client_id, *sources.values()])) > 1:
        raise UsageError(f"give only one of --client-id, {PASSWORD_FLAGS}")
    folders = {"spam": spam_folder, "unsure": unsure_folder}
    names = list(filter(None, authserv_id)) if authserv_id else None
    settings = {"ca_file": absolute(ca_file), **sources, "folders": folders, "authserv_id": names}
    settings["file_into"] = list(filter(None, file_into)) if file_into else None
    request = Request(
        provider, host, port, security, settings, digest, web, keyring, has_terminal() and not yes
    )
    name = account or context.find_root().params.get("account")
    oauth = {
        "flow": flow,
        "token_url": token_url,
        "authorization_url": authorization_url,
        "device_url": device_url,
    }
    check_sqlite()
    current = editable_config(config_path(config))
    if not listed:
        add_one(
            current,
            request,
            Person(
                address, name, username, password_stdin, client_id, client_secret_env, oauth, scope, preview
            ),
        )
    elif any(
        [
            address,
            name,
            username,
            password_stdin,
            client_id,
            client_secret_env,
            *oauth.values(),
            scope,
            preview,
        ]
    ):
        raise UsageError(
            "--list takes no address, --account, --username, --password-stdin, --preview or OAuth flag"
        )
    elif add_listed(current, request, listed).failures:
        raise typer.Exit(1)
    _print_next_steps(current.path if config else None)


def _print_next_steps(config: Path | None) -> None:
    option = f" --config {shlex.quote(str(config))}" if config else ""
    say("Nothing has been moved. To start sorting new mail:")
    steps = [
        (f"hamkeep run{option}", "in this terminal"),
        (f"hamkeep service install{option}", "in the background"),
    ]
    print_table((), steps, indent="  ")
