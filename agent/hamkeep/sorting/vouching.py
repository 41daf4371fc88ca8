"""What the receiving provider says about a sender, in its Authentication-Results (RFC 8601)."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto

from hamkeep.mail.addresses import outside_quotes_and_comments
from hamkeep.mail.fields import normalise, split_fields

_PROTOCOL = re.compile(r"\swith\s+(\w+)")
_IDENTITY_OF = {"dmarc": ("header.from",), "dkim": ("header.d", "header.i"), "spf": ("smtp.mailfrom",)}


class Vouching(Enum):
    GENUINE = auto()
    FORGED = auto()
    SILENT = auto()


def vouching(raw: bytes, sender: str, authserv_ids: Sequence[str]) -> Vouching:
    domain = sender.rpartition("@")[2]
    genuine = False
    for clause in _providers_clauses(raw, authserv_ids):
        first, *rest = re.sub(r"\s*=\s*", "=", " ".join(clause.split())).split(" ")
        method, _, result = first.partition("=")
        if (method, result) == ("dmarc", "fail"):
            return Vouching.FORGED
        properties = dict(word.partition("=")[::2] for word in reversed(rest))
        checked = [
            properties[name].rpartition("@")[2] for name in _IDENTITY_OF.get(method, ()) if name in properties
        ]
        # A pass for some other domain says nothing about the address in From.
        genuine |= result == "pass" and any(_aligned(domain, other) for other in checked[:1])
    return Vouching.GENUINE if genuine else Vouching.SILENT


def _aligned(domain: str, checked: str) -> bool:
    return "." in checked and (domain == checked or domain.endswith(f".{checked}"))


def _providers_clauses(raw: bytes, authserv_ids: Sequence[str]) -> Iterator[str]:
    """Each server adds its fields on top, so whatever stands above the provider's Received is its own.

    Some providers put theirs below. Then only the name can tell, as they remove forgeries that use it (§5).
    """
    fields, _ = split_fields(normalise(raw))
    texts = [(name, value.decode("latin-1").lower()) for name, value in fields]
    hops = (at for at, (name, text) in enumerate(texts) if name == b"received" and not _is_local(text))
    border = next(hops, 0)
    unheard = [known.lower() for known in authserv_ids]
    for position, (name, text) in enumerate(texts):
        if name != b"authentication-results":
            continue
        clauses = _clauses(text)
        server = next(iter(clauses[0].split()), "")
        named = any(server == known or (known[0] == "." and server.endswith(known)) for known in unheard)
        if named or position < border:
            yield from clauses
        if named:
            unheard = []  # it has spoken, so another in its name, further down, is a forgery
        if position > border:
            return


def _is_local(received: str) -> bool:
    """Whether this is the last step, from the provider's mail server into the mailbox."""
    # Every "with" must say so, because the sender chooses some of the words in the provider's Received.
    protocols = _PROTOCOL.findall(received)
    return bool(protocols) and all("lmtp" in protocol for protocol in protocols)


def _clauses(value: str) -> list[str]:
    """Split at semicolons, without comments and quoted strings: a sender can choose what those hold."""
    clauses = [""]
    for piece in outside_quotes_and_comments(value):
        if piece == ";":
            clauses.append("")
        else:
            clauses[-1] += piece
    return clauses
