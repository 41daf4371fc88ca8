"""What the receiving provider says about a sender, in its Authentication-Results (RFC 8601)."""

import re
from collections.abc import Iterator, Sequence

from hamkeep.api import Authentication
from hamkeep.mail.addresses import outside_quotes_and_comments
from hamkeep.mail.links import owner_domain

_PROTOCOL = re.compile(r"\swith\s+(\w+)")
_EQUALS = re.compile(r" ?= ?")
_IDENTITY_OF = {"dmarc": ("header.from",), "dkim": ("header.d", "header.i"), "spf": ("smtp.mailfrom",)}


def authenticate(
    fields: Sequence[tuple[str, str]], sender: str, authserv_ids: Sequence[str]
) -> Authentication:
    """`fields` have lower-case names, and encoded words in their values are left as they are."""
    host = sender.rpartition("@")[2]
    results: dict[str, str] = {}
    signers, vouches = [], False
    for clause in _providers_clauses(fields, authserv_ids):
        first, *rest = _EQUALS.sub("=", " ".join(clause.split())).split(" ")
        method, _, result = first.partition("=")
        if method not in results or result == "fail":
            results[method] = result[:12]
        properties = dict(word.partition("=")[::2] for word in reversed(rest))
        named = (properties[name] for name in _IDENTITY_OF.get(method, ()) if name in properties)
        checked = next(named, "").rpartition("@")[2]
        if result == "pass" and "." in checked:
            # A pass for some other domain says nothing about the address in From.
            vouches |= host == checked or host.endswith(f".{checked}")
            signers += [owner_domain(checked)] * (method == "dkim")
    dmarc, spf, dkim = (results.get(method, "") for method in ("dmarc", "spf", "dkim"))
    return Authentication(
        dmarc, spf, "pass" if signers else dkim, tuple(signers), vouches and dmarc != "fail"
    )


def _providers_clauses(fields: Sequence[tuple[str, str]], authserv_ids: Sequence[str]) -> Iterator[str]:
    """Each server adds its fields on top, so whatever stands above the provider's Received is its own.

    Some providers put theirs below. Then only the name can tell, as they remove forgeries that use it (§5).
    """
    hops = (at for at, (name, text) in enumerate(fields) if name == "received" and not _is_local(text))
    border = next(hops, 0)
    unheard = [known.lower() for known in authserv_ids]
    for position, (name, text) in enumerate(fields):
        if name != "authentication-results":
            continue
        if position > border and not unheard:
            return
        clauses = _clauses(text.lower())
        server = next(iter(clauses[0].split()), "")
        named = any(server == known or (known[0] == "." and server.endswith(known)) for known in unheard)
        if named or position < border:
            yield from clauses
        # Once it has spoken, another in its name is a forgery. But a provider that writes under several
        # names, one for each check, writes them in a row.
        in_a_row = position + 1 < len(fields) and fields[position + 1][0] == name
        if named or position > border:
            unheard = [known for known in unheard if named and in_a_row and known[0] == "."]


def _is_local(received: str) -> bool:
    """Whether this is the last step, from the provider's mail server into the mailbox."""
    # Every "with" must say so, because the sender chooses some of the words in the provider's Received.
    protocols = _PROTOCOL.findall(received.lower())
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
