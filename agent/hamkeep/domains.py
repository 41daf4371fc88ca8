"""The one spelling in which addresses and domains are compared."""

from contextlib import suppress

_MOST_LABELS = 20


def ascii_domain(domain: str) -> str:
    """Return an international domain in its `xn--` form (RFC 5891), and any other text unchanged."""
    if domain.isascii():
        return domain
    import idna  # slow to load. Python's own codec would turn straße into strasse, another's domain

    with suppress(UnicodeError):
        return idna.encode(domain, uts46=True).decode()
    return domain


def canonical_sender(sender: str) -> str:
    """Return an address or a domain in lower case, with its domain in ASCII and without a final dot."""
    mailbox, at, domain = sender.lower().rpartition("@")
    return mailbox + at + ascii_domain(domain).rstrip(".")


def covering_entries(address: str) -> list[str]:
    """Return what would cover it on a list. A domain covers its subdomains."""
    labels = address.rpartition("@")[2].split(".")[-_MOST_LABELS:]
    return [address, *(".".join(labels[start:]) for start in range(len(labels)))]


def is_plainly_spelt(sender: str) -> bool:
    """Whether its domain is written as DNS has it or as that decodes, with no stand-in characters."""
    written = sender.lower().rpartition("@")[2]
    canonical = canonical_sender(written)
    if written == canonical:
        return True
    import idna

    with suppress(UnicodeError):
        return idna.decode(canonical) == written
    return False
