"""A new account: its name, the least that its table must say, and adding it to the configuration."""

import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from hamkeep.config import Account, Config, validate
from hamkeep.config.loading import resolve_account
from hamkeep.config.settings import PASSWORD_KEYS, AccountTable, Table
from hamkeep.errors import HamkeepError, UsageError
from hamkeep.imap.credentials import password_source
from hamkeep.setup.config_file import rewriting, sole_editor, with_tables
from hamkeep.setup.logins import Secret, keep_secret, vault_of

Settings = Mapping[str, Any]  # the keys of [accounts.NAME]; None leaves one out


class Draft(NamedTuple):
    account: Account  # as it will be once added
    table: Settings  # what is to be written


class MailboxPresent(HamkeepError):
    """The configuration has this mailbox already."""


class Drafts:
    """Makes accounts that clash with none in the configuration, nor with one that was claimed since."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._names: set[str] = set()
        self._mailboxes: dict[tuple[str, str], str] = {}
        for account in config.accounts.values():
            self.claim(account)

    def claim(self, account: Account) -> None:
        self._names.add(account.name.casefold())
        self._mailboxes[account.host, account.address] = account.name

    def draft(self, name: str | None, settings: Settings, *, own_password: bool = False) -> Draft:
        """Without a name, it is named after its address. `own_password` is one that hamkeep is to store."""
        path = self._config.path
        if name and name.casefold() in self._names:
            raise UsageError(f"{path} already has an account named {name}; choose another with --account")
        name = name or self._free_name(settings["username"])
        table = _own_table(self._config, name, _given(settings), own_password=own_password)
        account = resolve_account(self._config, name, table)
        if other := self._mailboxes.get((account.host, account.address)):
            raise MailboxPresent(
                f"{path} already has this mailbox, as {other}; `hamkeep login` replaces its password"
            )
        return Draft(account, table)

    def _free_name(self, username: str) -> str:
        address = username.partition("*")[0].lower()
        stem = re.sub(r"[^\w.@+-]", "-", address)[:90].strip(".@+-") or "home"
        names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        return next(name for name in names if name.casefold() not in self._names)


def add_accounts(path: Path, tested: Sequence[tuple[Draft, Secret]], *, web: bool, use_keyring: bool) -> None:
    """All or nothing: if a table or a secret cannot be written, no table and no file is left."""
    tables: dict[str, Any] = {"accounts": {draft.account.name: draft.table for draft, _ in tested}}
    tables |= {"web": {}} if web else {}
    holds_secret = any("client_secret" in (draft.table.get("oauth") or {}) for draft, _ in tested)
    to_keep = [(draft.account, secret) for draft, secret in tested if not password_source(draft.account)]
    files = [path, *(vault_of(account).file for account, _ in to_keep)]
    with ExitStack() as undo:
        for new in sorted({each for file in files for each in (file, *file.parents) if not each.exists()}):
            undo.callback(_take_back, new)
        with (
            sole_editor(path),
            rewriting(path, with_tables(path, tables), holds_secret=holds_secret),
        ):
            for account, secret in to_keep:
                keep_secret(account, secret, use_keyring=use_keyring)
        undo.pop_all()


def _take_back(path: Path) -> None:
    with suppress(OSError):
        (path.rmdir if path.is_dir() else path.unlink)()


def _given(settings: Settings) -> dict[str, Any]:
    nested = {key: _given(value) if isinstance(value, dict) else value for key, value in settings.items()}
    return {key: value for key, value in nested.items() if value not in (None, {})}


def _own_table(config: Config, name: str, given: Settings, *, own_password: bool) -> dict[str, Any]:
    defaults = config.defaults
    parsed = validate(AccountTable, given, config.path, ("accounts", name))
    table = _differences(given, parsed, defaults)
    elsewhere = bool(defaults.host) and "host" in table
    if elsewhere:  # what [defaults] says about its server must not be believed of another, or sent there
        table |= {key: given[key] for key in PASSWORD_KEYS if key in given}
        if defaults.ca_file and "ca_file" not in given:
            table["ca_file"] = False
        if defaults.authserv_id:
            table["authserv_id"] = given.get("authserv_id", [])
    if (elsewhere or own_password) and not table.keys() & {*PASSWORD_KEYS}:
        inherited = [key for key in (*PASSWORD_KEYS, "master_user") if getattr(defaults, key) is not None]
        table |= dict.fromkeys(inherited[:1], False)
    return table


def _differences(given: Settings, parsed: Table, defaults: Table) -> dict[str, Any]:
    table = {}
    for key, value in given.items():
        ours, theirs = getattr(parsed, key), getattr(defaults, key)
        if isinstance(ours, Table) and theirs:
            table[key] = _differences(value, ours, theirs)
        elif ours != theirs:
            table[key] = value
    return _given(table)
