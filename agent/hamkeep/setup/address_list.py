"""Reading a list of addresses, each with or without a password. No fault repeats any of its line."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

import webencodings

from hamkeep.errors import UsageError

_ADDRESS_HEADING = re.compile(r"(e-?mail|mail)?[ _]?address|e-?mail|user[ _]?(name)?|login|mailbox")
_PASSWORD_HEADING = re.compile(r"pass(word|wd)?")
_FIRST_SEPARATOR = re.compile(r"""(?:"[^"]*"|[^\s,;:]*)(?: *([,;\t])|(:)|\s|$)""")
_NAME_BEFORE_ADDRESS = re.compile(r"""^(?:"[^"@]*"\s*|[^@<>"]*)<([^\s<>]+@[^\s<>]+)>""")


@dataclass(frozen=True)
class Entry:
    line: int
    address: str = ""
    password: str | None = field(default=None, repr=False)
    fault: str | None = None


def read_address_list(content: bytes, source: str) -> list[Entry]:
    try:
        text, _ = webencodings.decode(content, "utf-8", errors="strict")  # a byte order mark overrules this
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise UsageError(f"{source} is not UTF-8 text; save it as UTF-8, or as CSV in UTF-8")
    lines = [
        (number, line)
        for number, line in enumerate(re.split(r"\r\n?|\n", text), 1)
        if re.search(r"[^\s,;\"]", line) and not line.lstrip().startswith("#")
    ]
    # Among addresses, a line without one is a title or a stray password, and not a user's name.
    has_addresses = any(re.search(r"\w@[\w-]+\.\w", line) for _, line in lines)
    headings = None
    top = takewhile(lambda each: "@" not in each[1], lines) if has_addresses else lines[:1]
    for index, (_, line) in enumerate(top):
        if headings := _Headings.of(line):
            lines = lines[index + 1 :]
            break
    pattern = r"[^\s<>\"]+@[\w.*-]+" if has_addresses else r"[^\s<>\"]+"
    entries = [
        _entry(number, headings.pick(line) if headings else _split(line.strip()), pattern)
        for number, line in lines
    ]
    if not entries:
        raise UsageError(f"{source} lists nobody; write one address a line")
    return entries


@dataclass(frozen=True)
class _Headings:
    """The row that says what a spreadsheet's columns hold."""

    separator: str
    width: int
    columns: Sequence[int]  # the address's, and the password's if there is one

    @classmethod
    def of(cls, line: str) -> "_Headings | None":
        separator = max(",;\t", key=line.count)
        cells = [cell.strip().lower() for cell in _cells(line, separator)]
        address, password = (
            [index for index, cell in enumerate(cells) if heading.fullmatch(cell)][:1]
            for heading in (_ADDRESS_HEADING, _PASSWORD_HEADING)
        )
        return cls(separator, len(cells), address + password) if address else None

    def pick(self, line: str) -> list[str] | None:
        cells = _cells(line, self.separator) + [""] * self.width
        return None if any(cells[self.width :]) else [cells[column] for column in self.columns]


def _split(line: str) -> list[str] | None:
    """What follows the address says how the line is divided, so a password may hold the other signs."""
    line = _NAME_BEFORE_ADDRESS.sub(r"\1", line)
    found = _FIRST_SEPARATOR.match(line)
    if found and found[1]:
        cells = _cells(line, found[1])
        return None if any(cells[2:]) else cells[:2]
    return line.split(":", 1) if found and found[2] else line.split(maxsplit=1)


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True))


def _entry(number: int, cells: list[str] | None, pattern: str) -> Entry:
    if cells is None:
        remedy = 'put the password in "quotes", or head the columns, as in name,address,password'
        return Entry(number, fault=f"it has too many columns; {remedy}")
    address, password = [*cells, ""][:2]
    if not re.fullmatch(pattern, address := address.strip().strip('"')):
        return Entry(number, fault="it does not start with an address; a comment starts with #")
    return Entry(number, address, password.strip() or None)
