"""Reading the replies that hold folder names and keywords.

imapclient's lexer takes any `[` to open a section, `NIL` for nothing and digits for a number. All three are
legal in a name (RFC 3501 §9, astring and flag-keyword), and servers send them unquoted.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from imapclient.response_parser import parse_response

# As imaplib hands them over: a line, or the text before a literal together with that literal.
Piece = bytes | tuple[bytes, bytes] | None

_QUOTED = rb'"(?:[^"\\]|\\.)*"'
_LIST = re.compile(rb"\(([^)]*)\) +(%s|\S+) +(?:(%s)(?: .*)?|(.*))" % (_QUOTED, _QUOTED), re.DOTALL)
_STATUS = re.compile(rb"(.*?) *\(([^()]*)\) *", re.DOTALL)
_COPYUID = re.compile(rb"(\d+) (\d+) (\d+)")
_FLAG_LIST = re.compile(rb"%s|(?<=FLAGS \()([^)]*)" % _QUOTED, re.IGNORECASE)  # not within a file's name


def listed_folders(pieces: Iterable[Piece]) -> Iterator[tuple[list[bytes], bytes | None, bytes]]:
    """Each folder's attributes, separator and undecoded name."""
    for line in _lines(pieces):
        attributes, separator, quoted_name, bare_name = _parts(_LIST, line)
        flat = separator.upper() == b"NIL"
        yield attributes.split(), None if flat else _unquoted(separator), _unquoted(quoted_name or bare_name)


def folder_statuses(pieces: Iterable[Piece]) -> Iterator[tuple[bytes, dict[bytes, int]]]:
    """Each folder's undecoded name and numbers."""
    for line in _lines(pieces):
        name, items = _parts(_STATUS, line)
        words = items.upper().split()
        yield _unquoted(name), dict(zip(words[::2], map(int, words[1::2]), strict=True))


def fetched_messages(pieces: Iterable[Piece]) -> Iterator[dict[bytes, Any]]:
    safe = [
        (_with_quoted_flags(piece[0]), piece[1]) if isinstance(piece, tuple) else _with_quoted_flags(piece)
        for piece in pieces
        if piece
    ]
    for reply in parse_response(safe)[1::2]:
        yield {name.upper(): value for name, value in zip(reply[::2], reply[1::2], strict=True)}


def copied_uids(pieces: Iterable[Piece]) -> dict[int, tuple[int, int]]:
    """From COPYUID (RFC 4315): for each UID that was copied, the target's UIDVALIDITY and the UID there."""
    found = filter(None, map(_COPYUID.fullmatch, _lines(pieces)))
    return {int(code[2]): (int(code[1]), int(code[3])) for code in found}


def found_uids(pieces: Iterable[Piece]) -> list[int]:
    return [int(word) for line in _lines(pieces) for word in line.split() if word.isdigit()]


def _lines(pieces: Iterable[Piece]) -> Iterator[bytes]:
    """Whole replies, with each literal turned into a quoted string."""
    start = b""
    for piece in pieces:
        if isinstance(piece, tuple):
            start += piece[0].rpartition(b"{")[0] + _quoted(piece[1])
        elif line := start + (piece or b""):
            yield line
            start = b""


def _parts(pattern: re.Pattern[bytes], line: bytes) -> tuple[bytes, ...]:
    if not (found := pattern.fullmatch(line)):
        raise ValueError("not the reply that was asked for")
    return found.groups(b"")


def _with_quoted_flags(text: bytes) -> bytes:
    return _FLAG_LIST.sub(
        lambda flags: b" ".join(map(_quoted, flags[1].split())) if flags[1] else flags[0], text
    )


def _quoted(text: bytes) -> bytes:
    return b'"%s"' % text.replace(b"\\", b"\\\\").replace(b'"', b'\\"')


def _unquoted(text: bytes) -> bytes:
    if text.startswith(b'"') and text.endswith(b'"'):
        return re.sub(rb'\\(["\\])', rb"\1", text[1:-1])
    return text
