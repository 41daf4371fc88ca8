"""Taking an account out of the configuration, and erasing what is stored for it.

A note in the account's folder comes first and goes last, so that a second run can finish an interrupted one.
"""

import json
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from hamkeep.app.forget import drop_folder, erase_files, sole_use
from hamkeep.config import Account, Config, load_config
from hamkeep.errors import UsageError
from hamkeep.imap.credentials import forget_credentials, stored_secret
from hamkeep.imap.vault import Vault
from hamkeep.private_file import write_private_file
from hamkeep.service.presence import RELOAD, ask_service, take_over
from hamkeep.setup.config_file import rewriting, sole_editor, without_account
from hamkeep.store.sqlite_file import has_database

_NOTE = ".removal"
_PATIENCE_SECONDS = 30  # for a running service to let the account go, once its server has answered


class _Note(NamedTuple):
    """What finds the account's secret in the keyring, once its table has gone."""

    config_file: str
    host: str
    username: str
    master_user: str | None
    secret: Literal["password", "token"] | None  # the one that hamkeep stored

    def account(self, directory: Path) -> Account:
        login: dict[str, Any] = {
            "host": self.host,
            "username": self.username,
            "master_user": self.master_user,
        }
        return Account.model_construct(**login, name=directory.name, directory=directory)


def check_removable(config: Config, account: Account) -> None:
    """A digest must not fall back to the person who was to be spared it."""
    if senders := [each.name for each in config.accounts.values() if each.digest_to == account.name]:
        raise UsageError(
            f"{account.name} gets the digest of {', '.join(senders)}; first change or remove "
            f'digest_to = "{account.name}" in {config.path}. Nothing was removed'
        )


def remove_account(account: Account) -> None:
    """The file changes first, since only that can be taken back. It never is once the lessons start to go."""
    directory, path = account.directory, account.config_file
    with sole_editor(path), ExitStack() as locks:
        if account.name not in (config := load_config(path)).accounts:
            _finish(directory)  # another `remove` was quicker
            return
        check_removable(config, account)
        text = without_account(path, account.name)
        _write_note(account)
        try:
            with rewriting(path, text):
                asked = ask_service(directory.parent, RELOAD)
                locks.enter_context(sole_use(directory, account.timeout + _PATIENCE_SECONDS if asked else 0))
                forget_credentials(account)
        except BaseException:
            locks.close()
            (directory / _NOTE).unlink()
            ask_service(directory.parent, RELOAD)
            raise
        erase_files(directory)
        locks.close()
        _tidy(directory)


def find_leftover(config: Config, wanted: str | None) -> Path | None:
    """Return the folder of an account that has left the configuration, but has not been erased.

    Its name finds it. After an interrupted `remove`, whatever chose the account then finds it too.
    """
    key = wanted and wanted.strip().lower()
    configured = any(key is None or key in _names(each) for each in config.accounts.values())
    if configured or not config.state_dir.is_dir():
        return None
    for directory in sorted(config.state_dir.iterdir()):
        note = _read_note(directory)
        if note and note.config_file == str(config.path.resolve()):
            if key is None or key in _names(note.account(directory)):
                return directory
        elif directory.name == wanted and has_database(directory):
            return directory
    return None


def remove_leftover(config: Config, directory: Path) -> None:
    with sole_editor(config.path):
        if directory.name not in load_config(config.path).accounts:  # a `remove` may have just failed
            _finish(directory)


def _finish(directory: Path) -> None:
    asked = ask_service(directory.parent, RELOAD)
    with sole_use(directory, _PATIENCE_SECONDS if asked else 0):
        if (note := _read_note(directory)) and note.secret:
            Vault(note.account(directory), note.secret).erase()
        erase_files(directory)
    _tidy(directory)


def _tidy(directory: Path) -> None:
    take_over(directory.parent, [directory.name])
    (directory / _NOTE).unlink(missing_ok=True)
    drop_folder(directory)


def _names(account: Account) -> tuple[str, ...]:
    return account.name.lower(), account.address, account.username.lower()


def _write_note(account: Account) -> None:
    path = str(account.config_file.resolve())
    note = _Note(path, account.host, account.username, account.master_user, stored_secret(account))
    write_private_file(account.directory / _NOTE, json.dumps(note._asdict()).encode())


def _read_note(directory: Path) -> _Note | None:
    with suppress(OSError, ValueError, TypeError):
        return _Note(**json.loads((directory / _NOTE).read_bytes()))
    return None
