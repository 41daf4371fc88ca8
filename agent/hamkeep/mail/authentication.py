"""What the receiving provider says about a sender, in its Authentication-Results (RFC 8601)."""

import re
from collections.abc import Sequence

from hamkeep.api import Authentication
from hamkeep.domains import ascii_domain
from hamkeep.mail.links import owner_domain
from hamkeep.mail.provider_results import providers_results
from hamkeep.mail.raw_message import RawMessage

_EQUALS = re.compile(r" ?= ?")
_IDENTITY_OF = {"dmarc": ("header.from",), "dkim": ("header.d", "header.i"), "spf": ("smtp.mailfrom",)}


def authenticate(message: RawMessage, authserv_ids: Sequence[str]) -> Authentication:
    """Return what the provider with these names found, and nothing that a sender could have written."""
    if not message.values(b"authentication-results"):
        return Authentication()
    fields = [(name.decode(), value.decode(errors="replace")) for name, value in message.fields]
    host = message.authors.address.rpartition("@")[2]
    results: dict[str, str] = {}
    signers, vouches = [], False
    for clause in (each for field in providers_results(fields, authserv_ids) for each in field.clauses):
        first, *rest = _EQUALS.sub("=", " ".join(clause.split())).split(" ")
        method, _, result = first.partition("=")
        if method not in results or result == "fail":
            results[method] = result[:12]
        properties = dict(word.partition("=")[::2] for word in reversed(rest))
        named = (properties[name] for name in _IDENTITY_OF.get(method, ()) if name in properties)
        checked = ascii_domain(next(named, "").rpartition("@")[2])
        if result == "pass" and "." in checked:
            # A pass for some other domain says nothing about the address in From.
            vouches |= host == checked or host.endswith(f".{checked}")
            signers += [owner_domain(checked)] * (method == "dkim")
    dmarc, spf, dkim = (results.get(method, "") for method in ("dmarc", "spf", "dkim"))
    found = Authentication(dmarc, spf, "pass" if signers else dkim, tuple(signers))
    return found._replace(vouches=vouches and not found.failed_dmarc)
