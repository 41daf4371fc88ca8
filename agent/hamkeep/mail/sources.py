"""Reading mail from files: single messages, folders, mbox, Maildir and corpus indexes."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO, NamedTuple

from hamkeep.api import Label
from hamkeep.errors import UsageError
from hamkeep.mail.abridging import abridge, lines_of, read_abridged
from hamkeep.mail.file_types import why_not_mail
from hamkeep.mail.limits import READ_LIMIT

STANDARD_INPUT = "-"

_MOST_NAMED = 5  # of the files that are left out
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
# RFC 4155: a sender and a time stamp, which some programs leave out. Prose after "From " is neither.
_SEPARATOR = re.compile(rb"From (?:.{0,300}?\b[A-Z][a-z]{2},? .{0,20}?\d:\d\d.{0,40}|\S{0,300}+)\s*+\Z")
_FIELD_START = re.compile(rb">?[!-9;-~]+:|>From ")
_ESCAPED_FROM = re.compile(rb">+From ")
# What mail programs and file managers keep beside the mail.
_BOOKKEEPING = re.compile(
    r"\..*|dovecot[.-].*|courier(imap|pop3).*|cyrus\.\w+|maildirfolder|maildirsize|subscriptions"
    r"|.*\.msf|msgFilterRules\.dat|table_of_contents|Thumbs\.db|desktop\.ini"
)


class Mail(NamedTuple):
    source: str  # the path, with `:N` after it for the Nth message of an mbox that holds several
    raw: bytes  # abridged, if it is long


def require_path(path: Path | str) -> None:
    """Raise UsageError unless `read_path` can start on this path."""
    if str(path) == STANDARD_INPUT:
        return
    if not os.access(path, os.F_OK):
        raise UsageError(f"{path}: no such file or folder")
    if not os.access(path, os.R_OK):
        raise UsageError(f"{path}: cannot be read: permission denied")


def read_path(path: Path | str) -> Iterator[Mail]:
    """Every message in a file, an mbox, a Maildir or a folder of any of these; `-` is standard input."""
    require_path(path)
    if str(path) == STANDARD_INPUT:
        yield from _read_stream(STANDARD_INPUT, sys.stdin.buffer)
        return
    for file in _files(Path(path), frozenset()) if Path(path).is_dir() else [path]:
        with open(file, "rb") as stream:  # noqa: PTH123 (a Path would not keep the name as it was given)
            yield from _read_stream(str(file), stream)


def read_only_mail(path: Path | str, tell: Callable[[str], None]) -> Iterator[Mail]:
    """As `read_path`, but it tells of strays and leaves them out. A path with nothing else is refused."""
    strays, any_mail = [], False
    for mail in read_path(path):
        if cause := why_not_mail(mail.raw):
            strays.append(f"{mail.source} is not mail: {cause}")
        else:
            any_mail = True
            yield mail
    if strays and not any_mail:
        raise UsageError(strays[0] + (f". Nor is anything else in {path}" if strays[1:] else ""))
    for stray in strays[:_MOST_NAMED]:
        tell(f"left out, as {stray}")
    if more := len(strays[_MOST_NAMED:]):
        tell(f"left out {more} more in {path} that are not mail")


def read_index(path: Path) -> Iterator[tuple[Label, Mail]]:
    """A TREC-style index of `ham PATH` and `spam PATH` lines, or the folder that holds one."""
    for label, file in index_entries(path):
        with file.open("rb") as stream:
            yield label, Mail(str(file), read_abridged(stream))


def index_entries(path: Path) -> list[tuple[Label, Path]]:
    require_path(path)
    index = path
    if path.is_dir():
        index = next((file for file in (path / "index", path / "full/index") if file.is_file()), path)
        if index == path:
            raise UsageError(f"{path}: there is no file named index here; name mail with --ham and --spam")
    entries = []
    for number, line in enumerate(index.read_text("utf-8-sig", "surrogateescape").split("\n"), 1):
        if not (words := line.split(maxsplit=1)):
            continue
        if len(words) < 2 or words[0].lower() not in tuple(Label):
            raise UsageError(f"{index}, line {number}: expected `ham PATH` or `spam PATH`")
        file = index.parent / words[1].strip()
        if not file.is_file():
            raise UsageError(f"{index}, line {number}: no such file: {file}")
        entries.append((Label(words[0].lower()), file))
    return entries


def _files(folder: Path, ancestors: frozenset[Path]) -> Iterator[str]:
    real = folder.resolve()
    if real in ancestors:  # a symbolic link that leads back up
        return
    maildir = _is_maildir(folder)
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.is_dir():
            # A Maildir's subfolders are left out: one of them is the junk folder.
            if entry.name in ("cur", "new") if maildir else not entry.name.startswith("."):
                yield from _files(folder / entry.name, ancestors | {real})
        elif entry.is_file() and not maildir and not _BOOKKEEPING.fullmatch(entry.name):
            yield entry.path


def _is_maildir(folder: Path) -> bool:
    return (
        sum((folder / name).is_dir() for name in ("cur", "new", "tmp")) >= 2
    )  # copying may drop an empty one


def _read_stream(source: str, stream: BinaryIO) -> Iterator[Mail]:
    first = stream.readline(READ_LIMIT)
    while first.removeprefix(_BYTE_ORDER_MARK).isspace():
        first = stream.readline(READ_LIMIT)
    if not first.removeprefix(_BYTE_ORDER_MARK).startswith(b"From "):
        yield Mail(source, read_abridged(stream, first))
        return
    for number, (raw, last) in enumerate(_split_mbox(first, stream), 1):
        yield Mail(source if last and number == 1 else f"{source}:{number}", raw)


def _split_mbox(first: bytes, stream: BinaryIO) -> Iterator[tuple[bytes, bool]]:
    """Each message, and whether it is the last. One begins at a separator line with a field after it."""
    lines = lines_of(stream)
    opening = [first]  # the lines of the next message that have been read

    def next_message() -> Iterator[bytes]:
        start, *rest = opening
        opening.clear()
        yield start
        separator = b""
        for line in chain(rest, lines):
            if separator:
                if _FIELD_START.match(line):
                    opening.extend([separator, line])
                    return
                yield separator
                separator = b""
            if line.startswith(b"From ") and _SEPARATOR.match(line):
                separator = line
            else:
                yield line[1:] if line.startswith(b">") and _ESCAPED_FROM.match(line) else line
        yield separator

    while opening:
        yield abridge(next_message()), not opening
