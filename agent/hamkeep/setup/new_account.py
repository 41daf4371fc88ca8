"""A new account's table, and adding it to the configuration file without disturbing what is there."""

import json
import os
import re
import stat
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from hamkeep.config import Account, Config, load_config, parse_config
from hamkeep.errors import HamkeepError, UsageError
from hamkeep.imap.providers import Provider
from hamkeep.private_file import write_private_file

Settings = Mapping[str, Any]  # the keys of [accounts.NAME]; None leaves one out
_HEADING = "# `hamkeep check` tests this file. config.example.toml shows every option.\n"


def current_config(path: Path) -> Config:
    """What the file holds now. It is an error if nothing could be added to it."""
    nearest = next(each for each in (path, *path.parents) if each.exists())
    if not os.access(nearest, os.W_OK):
        raise UsageError(f"{nearest} cannot be written to; name another file with --config")
    return load_config(path) if path.exists() else parse_config("", path)


def free_name(config: Config, address: str, provider: Provider | None) -> str:
    domain = address.partition("@")[2].lower()
    stem = re.sub(r"\W", "", (provider.key if provider else domain).partition(".")[0]) or "home"
    taken = {name.casefold() for name in config.accounts}
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if name not in taken)


def draft_account(path: Path, name: str, settings: Settings) -> Account:
    """The account as it will be once added. Nothing is written."""
    config = current_config(path)
    if name in config.accounts:
        raise UsageError(f"{path} already has an account named {name}; choose another name with --account")
    text = _extended(_content(path), name, settings).decode("utf-8-sig", errors="replace")
    account = parse_config(text, path).accounts[name]
    for other in config.accounts.values():
        # Two agents on one mailbox would take each other's moves for the user's.
        if (other.host, other.username.casefold()) == (account.host, account.username.casefold()):
            raise HamkeepError(
                f"{path} already has this mailbox, as {other.name}; `hamkeep login` replaces its password"
            )
    return account


def add_account(path: Path, name: str, settings: Settings, keep_secret: Callable[[], None]) -> None:
    """All or nothing: if either the table or the secret cannot be written, neither is left."""
    account = draft_account(path, name, settings)
    before = _content(path)
    mode = 0o600 if before is None else stat.S_IMODE(path.stat().st_mode)
    holds_secret = account.oauth and account.oauth.client_secret
    new_folders = {
        folder for file in (path, account.directory / "_") for folder in file.parents if not folder.exists()
    }
    try:
        write_private_file(path, _extended(before, name, settings), mode & 0o700 if holds_secret else mode)
        keep_secret()
    except BaseException:
        if before is None:
            with suppress(FileNotFoundError, NotADirectoryError):
                path.unlink()
        elif _content(path) != before:
            write_private_file(path, before, mode)
        for folder in sorted(new_folders, reverse=True):
            with suppress(OSError):
                folder.rmdir()
        raise


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def _extended(before: bytes | None, name: str, settings: Settings) -> bytes:
    before = _HEADING.encode() if before is None else before
    key = name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _value(name)
    lines = _table(f"accounts.{key}", settings)
    if before and not before.endswith(b"\n"):
        lines.insert(0, "")
    line_end = "\r\n" if b"\r\n" in before else "\n"
    try:
        return before + "".join(line + line_end for line in lines).encode()
    except UnicodeEncodeError:
        raise UsageError("one of the settings is not valid text; type it again") from None


def _table(heading: str, settings: Settings) -> list[str]:
    given = {key: value for key, value in settings.items() if value is not None}
    lines = [f"{key} = {_value(value)}" for key, value in given.items() if not isinstance(value, dict)]
    lines = ["", f"[{heading}]", *lines] if lines else []
    for key, value in given.items():
        if isinstance(value, dict):
            lines += _table(f"{heading}.{key}", value)
    return lines


def _value(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)  # JSON's strings and numbers are also TOML's
