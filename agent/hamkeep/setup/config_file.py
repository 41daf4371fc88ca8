"""Changing the configuration file without disturbing the rest of it."""

import os
import stat
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

import tomli
import tomlkit
from tomlkit.container import Container
from tomlkit.items import Comment, InlineTable, Item, Table, Whitespace

from hamkeep.config import Config, load_config, parse_config
from hamkeep.errors import HamkeepError, UsageError
from hamkeep.private_file import write_private_file
from hamkeep.store.locks import passing_lock

HEADING = "# `hamkeep check` tests this file. config.example.toml shows every option.\n"
_BOM = "\ufeff"


def editable_config(path: Path) -> Config:
    """What the file holds now. It is an error if it could not be changed."""
    nearest = next(each for each in (path, *path.parents) if each.exists())
    if not os.access(nearest, os.W_OK):
        raise UsageError(f"{nearest} cannot be written to; name another file with --config")
    return load_config(path) if path.exists() else parse_config("", path)


def sole_editor(path: Path) -> AbstractContextManager[None]:
    """Return the lock to hold from reading the file until it is rewritten, or one of two changes is lost."""
    file = path.resolve()
    return passing_lock(file.with_name(f".{file.name}.lock"), f"waiting for another hamkeep to change {path}")


def with_tables(path: Path, tables: Mapping[str, Any]) -> str:
    """The file's text with these tables after it."""
    before = _text(path) if path.exists() else HEADING
    added = ("\n" if before.endswith("\n") else "\n\n") + tomlkit.dumps(tables)
    return before + (added.replace("\n", "\r\n") if "\r\n" in before else added)


def without_account(path: Path, name: str) -> str:
    """The file's text less that account's keys. Comments on lines of their own all stay."""
    before = _text(path)
    source = before.removeprefix(_BOM)
    document = tomlkit.parse(source)
    _cut(document, ("accounts", name))
    after = document.as_string()
    expected = tomli.loads(source)
    del expected["accounts"][name]
    with suppress(tomli.TOMLDecodeError):
        if {"accounts": {}} | tomli.loads(after) == expected:
            return before.removesuffix(source) + after
    raise HamkeepError(f"{path}: accounts.{name} cannot be cut out safely; delete it by hand")


@contextmanager
def rewriting(path: Path, text: str, *, holds_secret: bool = False) -> Iterator[None]:
    """Put the text in the file, if it is valid. If the block fails, the file is as it was before."""
    parse_config(text.removeprefix(_BOM), path)
    try:
        content = text.encode()
    except UnicodeEncodeError:
        raise UsageError("one of the settings is not valid text; type it again") from None
    before, status = (path.read_bytes(), path.stat()) if path.exists() else (None, None)
    mode = stat.S_IMODE(status.st_mode) if status else 0o600

    def write(content: bytes, mode: int) -> None:
        write_private_file(path, content, mode)
        if status and hasattr(os, "chown"):
            with suppress(PermissionError):  # after sudo, the service's user must still be able to read it
                os.chown(path, status.st_uid, status.st_gid)

    write(content, mode & 0o700 if holds_secret else mode)
    try:
        yield
    except BaseException:
        if before is None:
            path.unlink()
        else:
            write(before, mode)
        raise


def _text(path: Path) -> str:
    return path.read_bytes().decode()  # with its own line ends


def _cut(container: Container, keys: Sequence[str]) -> None:
    # `del` would also take the comments above the next table, which tomlkit counts as this one's.
    for index, (key, item) in enumerate(container.body):
        if key is None or key.key != keys[0]:
            continue
        if len(keys) == 1:
            comments = "".join(_loose_lines(item))
            container.body[index] = (None, Whitespace(comments if comments.strip() else "", fixed=True))
        elif isinstance(item, InlineTable):
            del item[keys[1]]
        elif isinstance(item, Table):
            _cut(item.value, keys[1:])


def _loose_lines(item: Item) -> Iterator[str]:
    if isinstance(item, Comment | Whitespace):
        yield item.as_string()
    elif isinstance(item, Table):
        for _, child in item.value.body:
            yield from _loose_lines(child)
