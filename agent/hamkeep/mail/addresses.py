"""The addresses in a header field, read so that no display name can pass for one (RFC 5322 §3.4)."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import quote

from hamkeep.domains import canonical_sender, is_plainly_spelt
from hamkeep.mail.fields import ENCODED_WORD, decode_value
from hamkeep.mail.limits import ADDRESS_COUNT, FIELD_LENGTH

_LEXEME = re.compile(r'\\.|["(),:;<>]|[^\\"(),:;<>]+', re.DOTALL)
_ADDRESS = re.compile(r'[^\s@"<>]{1,200}@[^\s@"<>]{1,255}')
_BRACKETED = re.compile(
    r'<\s*+(?:"((?:[^"\\]|\\.){0,200}+)"|([^\s@"<>]{1,200}+))\s*+@\s*+([^\s@"<>]{1,255}+)\s*+>'
)
_QUOTED_MAILBOX = re.compile(r'\s*+"[^"]{1,200}+"@[^\s@"<>]{1,255}+\s*+')
_ANY_ADDRESS = re.compile(r"(?<![\w.+=%-])[\w.+=%-]{1,200}+@[\w.-]{1,255}+")
_UNQUOTED_MARKS = "!#$&'*+/=?^`{|}"


class Authors(NamedTuple):
    """Whom From names."""

    addresses: tuple[str, ...] = ()  # the one that clients show comes first
    well_formed: bool = False  # it is one address, which every reader of the field would agree on

    @property
    def address(self) -> str:
        """The one that clients show, or an empty string."""
        return self.addresses[0] if self.addresses else ""


def read_authors(values: Sequence[bytes]) -> Authors:
    """Return every address that a client might show for these From fields, however broken they are."""
    strict, shown = [], []
    for value in values[:ADDRESS_COUNT]:
        text = _without_encoded_words(value)
        strict += (found := _strict_addresses(text))
        # Clients decode a field that is encoded whole, though RFC 2047 §5 forbids that.
        shown.append(_shown_address(text, found) or shown_address(decode_value(value[:FIELD_LENGTH])))
    addresses = dict.fromkeys([*filter(None, shown), *map(canonical_sender, strict[:ADDRESS_COUNT])])
    return Authors(tuple(addresses), len(addresses) == len(strict) == 1 and is_plainly_spelt(strict[0]))


def read_recipients(values: Sequence[bytes]) -> list[str]:
    """Return the first well-formed addresses in these fields, in order."""
    found = [address for value in values for address in _strict_addresses(_without_encoded_words(value))]
    return list(map(canonical_sender, found[:ADDRESS_COUNT]))


def shown_address(decoded: str) -> str:
    """Return the address that clients show for a field of one mailbox, or an empty string."""
    return _shown_address(decoded, _strict_addresses(decoded))


def display_name(decoded: str) -> str:
    """Return what stands before the brackets, or in a comment after a bare address."""
    bracketed = _last_bracketed(decoded)
    if bracketed and not decoded[bracketed.end() :].strip():
        return decoded[: bracketed.start()].replace("\\", "").strip("\"' ")
    return decoded.partition("(")[2].strip(") ")


def address_like_words(decoded: str) -> list[str]:
    """Return all that looks like an address, in display names too."""
    return _ANY_ADDRESS.findall(decoded.lower())


def outside_quotes_and_comments(value: str) -> Iterator[str]:
    """Yield the pieces of a structured field, with each of `,:;<>` a piece of its own."""
    quoted, depth = False, 0
    for lexeme in _LEXEME.findall(value):
        if quoted:
            quoted = lexeme != '"'
        elif lexeme in "()":
            depth = depth + 1 if lexeme == "(" else max(depth - 1, 0)
        elif not depth:
            quoted = lexeme == '"'
            yield lexeme  # an opening quote stays, to spoil the address that it is part of


def _without_encoded_words(value: bytes) -> str:
    return ENCODED_WORD.sub(b' "" ', value).decode(errors="replace")


def _strict_addresses(text: str) -> list[str]:
    """For each mailbox, what stands in angle brackets, or the whole of it if there are none."""
    candidates, pending, bracketed = [], "", False
    for lexeme in [*outside_quotes_and_comments(text), ","]:
        if lexeme not in ",:;<>":
            pending += lexeme
            continue
        if lexeme == ">" or (lexeme in ",;" and not bracketed):
            candidates.append(pending.strip())
        bracketed, pending = lexeme == ">", ""
    return list(filter(_ADDRESS.fullmatch, candidates))


def _shown_address(text: str, strict: list[str]) -> str:
    """Clients go by the last angle brackets, even after a quote or a comment that was never closed."""
    bracketed = _last_bracketed(f"<{text}>" if _QUOTED_MAILBOX.fullmatch(text) else text)
    if bracketed and not (strict and text[bracketed.end() :].strip()):
        quoted, plain, domain = bracketed.groups("")
        mailbox = plain or quote(quoted.replace("\\", ""), _UNQUOTED_MARKS, errors="replace")
        return canonical_sender(f"{mailbox}@{domain}")
    return canonical_sender(strict[-1]) if strict else ""


def _last_bracketed(text: str) -> re.Match[str] | None:
    return next(reversed(list(_BRACKETED.finditer(text))), None)
