"""What a message's Authentication-Results (RFC 8601) and ARC seals (RFC 8617) say about its sender."""

import re
from collections.abc import Iterable, Sequence

from hamkeep.api import Authentication
from hamkeep.mail.links import owner_domain
from hamkeep.mail.provider_results import Check, Fields, providers_results, read_results, text_fields
from hamkeep.mail.raw_message import RawMessage

_MOST_SEALS = 50  # RFC 8617 §4.2.1
_MAY_FAIL = re.compile(r"fail|policy\.dmarc", re.IGNORECASE)  # most fields need no closer look
_INSTANCE = re.compile(r"(?:^|;)\s*+i\s*+=\s*+(\d{1,2})\s*+(?:;|$)")
_SEALER = re.compile(r"(?:^|;)\s*+d\s*+=\s*+([\w.-]{1,255})")


def authenticate(message: RawMessage, authserv_ids: Sequence[str]) -> Authentication:
    """Return what the provider with these names found. A sender's own fields can only count against it."""
    if not any(b"authentication-results" in name for name, _ in message.fields):
        return Authentication()
    fields, authors = text_fields(message), message.authors
    host = authors.address.rpartition("@")[2]
    checks = [check for field in providers_results(fields, authserv_ids) for check in field.checks]
    results: dict[str, str] = {}
    for check in checks:
        if check.method not in results or check.result == "fail":
            results[check.method] = check.result
    signers = tuple(owner_domain(check.domain) for check in checks if check.passed and check.method == "dkim")
    dmarc, spf, dkim = (results.get(method, "") for method in ("dmarc", "spf", "dkim"))
    # A server may have read another address in a broken From.
    claimed = _any_claims_failure(fields, host if authors.well_formed else "")
    sealers, sealer_vouches = _chain(fields, host) if results.get("arc") == "pass" else ((), False)
    return Authentication(
        dmarc,
        spf,
        "pass" if signers else dkim,
        signers,
        vouches=dmarc != "fail" and _vouch(checks, host),
        failure_claimed=dmarc == "fail" or claimed,
        sealers=sealers,
        sealer_vouches=sealer_vouches,
    )


def _vouch(checks: Iterable[Check], host: str) -> bool:
    """A pass for some other domain says nothing about the address in From."""
    return any(check.passed and f".{host}".endswith(f".{check.domain}") for check in checks)


def _any_claims_failure(fields: Fields, host: str) -> bool:
    """Relays and filters keep earlier results under names such as X-Original-Authentication-Results."""
    texts = (text for name, text in fields if "authentication-results" in name)
    return any(_claim_failure(read_results(text).checks, host) for text in texts if _MAY_FAIL.search(text))


def _claim_failure(checks: Sequence[Check], host: str) -> bool:
    """A failure for another domain is that of the author whom a mailing list has replaced in From."""
    found = {(check.method, check.result) for check in checks}
    disowned = bool(found & {("spf", "fail"), ("spf", "softfail")}) and ("dkim", "pass") not in found
    return any(
        # Where the policy is none, Stalwart's failure reads as if there were no policy. Then SPF tells.
        (check.result == "fail" or (check.result == check.policy == "none" and disowned))
        and (not host or not check.domain or owner_domain(check.domain) == owner_domain(host))
        for check in checks
        if check.method == "dmarc"
    )


def _chain(fields: Fields, host: str) -> tuple[tuple[str, ...], bool]:
    """Return the sealers, back to the last one that vouched for the sender, and whether there is one.

    The provider has found the seals valid, so each set of results is its sealer's own.
    """
    seals, results = _by_instance(fields, "arc-seal"), _by_instance(fields, "arc-authentication-results")
    sealers: dict[str, None] = {}
    for instance in sorted(seals, reverse=True):
        if not (sealer := _SEALER.search(seals[instance])):
            return (), False
        sealers[owner_domain(sealer[1])] = None
        if _vouch(read_results(results.get(instance, "")).checks, host):
            earlier = (read_results(text).checks for at, text in results.items() if at <= instance)
            return tuple(sealers), not any(_claim_failure(checks, host) for checks in earlier)
    return tuple(sealers), False


def _by_instance(fields: Fields, wanted: str) -> dict[int, str]:
    """Empty if they are not numbered from 1 without a gap or a repeat, as those of a valid chain are."""
    texts = [text for name, text in fields if name == wanted][: _MOST_SEALS + 1]
    numbered = {int(found[1]): text for text in texts if (found := _INSTANCE.search(text))}
    return numbered if sorted(numbered) == list(range(1, len(texts) + 1)) else {}
