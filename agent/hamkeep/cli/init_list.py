"""`hamkeep init --list`: many accounts at once."""

import sys
from pathlib import Path
from typing import Any

from hamkeep.cli.init_questions import offer_digest, offer_page
from hamkeep.cli.init_request import Request
from hamkeep.cli.output import note, progress, say
from hamkeep.config import Config
from hamkeep.errors import UsageError
from hamkeep.service.presence import RELOAD, ask_service
from hamkeep.setup.address_list import Entry, read_address_list
from hamkeep.setup.enrolment import Enrolment
from hamkeep.setup.new_account import add_accounts
from hamkeep.setup.servers import account_server, find_provider


def add_listed(config: Config, request: Request, file: Path) -> Enrolment:
    entries = _read(file)
    find_provider("", request.provider, None)  # a misspelt one is one error, and not one a line
    digest = offer_digest(config, request.digest, may_ask=request.may_ask)
    web = offer_page(config, request.web, may_ask=request.may_ask)

    def settings_for(address: str) -> dict[str, Any]:
        known = find_provider(address, request.provider, request.host)
        server = account_server(config.defaults, address, known, request.host, request.port, request.security)
        return server | {"username": address, **request.settings, "digest": digest}

    enrolment = Enrolment(config, settings_for)
    for entry in progress(entries, "Testing logins", len(entries)):
        enrolment.test(entry)
    for failure in enrolment.failures:
        note(failure)
    if enrolment.tested:
        add_accounts(config.path, enrolment.tested, web=web, use_keyring=request.keyring)
        ask_service(config.state_dir, RELOAD)
    added, failed = len(enrolment.tested), len(enrolment.failures)
    say(f"{config.path}: {added:,} added, {enrolment.present:,} there already, {failed:,} failed.")
    if failed:
        say("Mend those lines and give the same list again; the others will be passed over.")
    return enrolment


def _read(file: Path) -> list[Entry]:
    if str(file) == "-":
        return read_address_list(sys.stdin.buffer.read(), "standard input")
    try:
        return read_address_list(file.expanduser().read_bytes(), str(file))
    except OSError as error:
        raise UsageError(f"{file}: cannot be read: {error.strerror}") from None
