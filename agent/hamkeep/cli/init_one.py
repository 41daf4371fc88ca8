"""`hamkeep init` for one account."""

from pathlib import Path
from typing import Any

from hamkeep.cli.init_filing import offer_filing
from hamkeep.cli.init_questions import (
    ask_oauth_client,
    ask_server,
    log_in,
    offer_authserv_ids,
    offer_digest,
    offer_page,
    review_folders,
)
from hamkeep.cli.init_request import Person, Request, absolute
from hamkeep.cli.output import say
from hamkeep.cli.questions import ask, confirm, paragraph
from hamkeep.config import Account, Config
from hamkeep.config.settings import PASSWORD_KEYS
from hamkeep.errors import UsageError
from hamkeep.imap.credentials import password_source
from hamkeep.service.presence import RELOAD, ask_service
from hamkeep.setup.logins import credential_of, vault_of
from hamkeep.setup.new_account import Draft, Drafts, add_accounts
from hamkeep.setup.servers import account_server, find_provider
from hamkeep.store.database import has_database
from hamkeep.store.ownership import OtherMailbox, own_directory


def add_one(config: Config, request: Request, person: Person) -> None:
    settings = _settings(config, request, person)

    def draft() -> Draft:
        return Drafts(config).draft(person.name, settings, own_password=person.password_stdin)

    account = draft().account
    finding_names = settings["authserv_id"] is None
    secret, found = log_in(account, from_stdin=person.password_stdin, finding_names=finding_names)
    say(f"Logged in to {account.host} as {account.username}.")
    while folders := review_folders(draft().account, found, ask_first=request.may_ask):
        settings["folders"] = folders
    if finding_names:
        settings["authserv_id"] = offer_authserv_ids(found.authserv_ids, may_ask=request.may_ask)
    if settings["file_into"] != []:
        offered = offer_filing(draft().account, credential_of(secret), found, may_ask=request.may_ask)
        settings["file_into"] = settings["file_into"] or offered
    settings["digest"] = offer_digest(config, request.digest, may_ask=request.may_ask)
    web = offer_page(config, request.web, may_ask=request.may_ask)

    final = draft()
    add_accounts(config.path, [(final, secret)], web=web, use_keyring=request.keyring)
    ask_service(config.state_dir, RELOAD)
    _report(final.account, web=web)
    preview = person.preview
    if preview is None:
        preview = request.may_ask and confirm("Preview it on your recent mail? Nothing will move.")
    if preview:
        from hamkeep.cli.init_preview import print_preview

        print_preview(final.account, credential_of(secret))


def _settings(config: Config, request: Request, person: Person) -> dict[str, Any]:
    defaults, host, security = config.defaults, request.host, request.security
    address = (
        person.address or person.username or ask("Email address", "the address as an argument")
    ).strip()
    if not (host or defaults.host or find_provider(address, request.provider, None)):
        host, security = ask_server(address, request.port, security)
    known = find_provider(address, request.provider, host)
    settings = account_server(defaults, address, known, host, request.port, security)
    settings |= {"username": person.username or address, **request.settings}
    inherits = defaults.host in ("", settings["host"])
    has_client = bool(person.client_id or (inherits and defaults.oauth))
    if known:
        paragraph(f"The server is {settings['host']}." + ("" if has_client else f" {known.needs}"))
        if known.own_certificate and not (settings["ca_file"] or (inherits and defaults.ca_file)):
            settings["ca_file"] = absolute(Path(ask("The exported certificate", "--ca-file")))
    if person.client_id or any(person.oauth.values()) or (known and not known.takes_password):
        if person.password_stdin or any(map(settings.get, PASSWORD_KEYS)):
            raise UsageError("this account signs in with OAuth; give --client-id and no password")
        settings["oauth"] = person.oauth | {"scope": person.scope}
        if person.client_id or not has_client:
            settings["oauth"] = (
                ask_oauth_client(known, person.client_id, person.client_secret_env) | settings["oauth"]
            )
    return settings


def _report(account: Account, *, web: bool) -> None:
    say(f"Added the account {account.name} to {account.config_file}")
    if not password_source(account):
        say(f"The {'token' if account.oauth else 'password'} is in {vault_of(account).place}")
    try:
        if has_database(own_directory(account)):
            say(f"It takes up the lessons already in {account.directory}; `hamkeep forget` erases them.")
    except OtherMailbox as refusal:
        paragraph(f"It cannot run yet: {refusal}.")
    if web:
        say("While hamkeep runs, `hamkeep web` prints a link to its page.")
    say()
