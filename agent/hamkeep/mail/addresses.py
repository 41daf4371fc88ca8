"""Addresses and message ids, read from raw fields so that no display name can pass for one (RFC 5322)."""

import re
from collections.abc import Iterator

from hamkeep.mail.fields import ENCODED_WORD, raw_values

_LEXEME = re.compile(r'\\.|["(),:;<>]|[^\\"(),:;<>]+', re.DOTALL)
_ADDRESS = re.compile(r'[^\s@"<>]{1,200}@[^\s@"<>]{1,255}')
_LAST_BRACKETED = re.compile(rf"<\s*+({_ADDRESS.pattern})\s*+>\s*+\Z")
_ANY_ADDRESS = re.compile(r"(?<![\w.+=%-])[\w.+=%-]{1,200}+@[\w.-]{1,255}+")
_MESSAGE_ID = re.compile(rb"<([^<>\s]{1,500})>")


def addresses_in(raw: bytes, *fields: str) -> list[str]:
    """Lower case, in order."""
    values = (ENCODED_WORD.sub(b' "" ', value).decode(errors="replace") for value in raw_values(raw, fields))
    candidates = (candidate.strip().lower() for value in values for candidate in _candidates(value))
    return [candidate for candidate in candidates if _ADDRESS.fullmatch(candidate)]


def addresses_among(decoded: str) -> list[str]:
    """Of a field whose encoded words are already decoded, so a display name may pass for one."""
    return _ANY_ADDRESS.findall(decoded.lower())


def display_name(decoded: str) -> str:
    """Of a field with one mailbox: what stands before the brackets, or in a comment after a bare address."""
    if bracketed := _LAST_BRACKETED.search(decoded):
        return decoded[: bracketed.start()].replace("\\", "").strip("\"' ")
    return decoded.partition("(")[2].strip(") ")


def last_address(decoded: str) -> str:
    """Of a field whose encoded words are already decoded. So its display name may hold anything."""
    if bracketed := _LAST_BRACKETED.search(decoded):
        return bracketed[1].lower()
    candidates = [candidate.strip().lower() for candidate in _candidates(decoded)]
    return next(filter(_ADDRESS.fullmatch, reversed(candidates)), "")


def message_ids_in(raw: bytes, *fields: str) -> list[str]:
    """Without their angle brackets, in order."""
    values = raw_values(raw, fields)
    return [found.decode(errors="replace") for value in values for found in _MESSAGE_ID.findall(value)]


def _candidates(value: str) -> Iterator[str]:
    """For each mailbox what stands in angle brackets, or the whole of it if there are none."""
    pending: list[str] = []
    bracketed = False
    for lexeme in [*outside_quotes_and_comments(value), ","]:
        if lexeme not in ",:;<>":
            pending.append(lexeme)
            continue
        if lexeme == ">" or (lexeme in ",;" and not bracketed):
            yield "".join(pending)
        bracketed = lexeme == ">"
        pending = []


def outside_quotes_and_comments(value: str) -> Iterator[str]:
    """The pieces of a structured field, with each of `,:;<>` a piece of its own."""
    quoted, depth = False, 0
    for lexeme in _LEXEME.findall(value):
        if quoted:
            quoted = lexeme != '"'
        elif lexeme in "()":
            depth = depth + 1 if lexeme == "(" else max(depth - 1, 0)
        elif not depth:
            quoted = lexeme == '"'
            yield lexeme  # an opening quote stays, to spoil the address that it is part of
