"""Putting hamkeep's fields into a message's header in place of the sender's. No other byte changes."""

import re
from collections.abc import Mapping

from hamkeep.mail.verdict_fields import FLAG_FIELD, OWN_FIELD, STATUS_FIELD

_BLANK_LINE = re.compile(rb"(?:\A|\n)(?=\r?\n)")
_NAMES = f"{OWN_FIELD}|{FLAG_FIELD}|{STATUS_FIELD}"
_OURS = re.compile(
    rf"^(?:\xef\xbb\xbf)?(?:{_NAMES})[ \t]*+:.*+\n?(?:[ \t].*+\n?)*+".encode(),
    re.IGNORECASE | re.MULTILINE,
)
# What has to stay on top. That includes indented lines, which would otherwise continue one of our fields.
_TOP = re.compile(rb"(?P<mbox>From (?![ \t]*:).*+\n)?(?:(?:(?i:Return-Path:)|[ \t]|\xef\xbb\xbf).*+\n)*+")


def header_length(start: bytes) -> int | None:
    """Return where the blank line begins, or None if these bytes hold none."""
    blank = _BLANK_LINE.search(start)
    return blank.end() if blank else None


def with_fields(start: bytes, fields: Mapping[str, str]) -> bytes:
    """Return the start of a message with these fields. It must hold the whole header."""
    end = len(start) if (length := header_length(start)) is None else length
    header = _OURS.sub(b"", start[:end])
    top = _TOP.match(header)
    assert top  # all of it is optional
    added = "".join(f"{name}: {value}\n" for name, value in fields.items()).encode()
    first_end = start.find(b"\n", len(top["mbox"] or b""))
    if first_end > 0 and start[first_end - 1 : first_end] == b"\r":
        added = added.replace(b"\n", b"\r\n")
    return b"".join([header[: top.end()], added, header[top.end() :], start[end:]])
