"""From an address, or a server as people write it, to an account's connection settings."""

import difflib
import re
from typing import Any

from hamkeep.errors import UsageError
from hamkeep.imap.providers import PROVIDERS, Provider, provider_for_address, provider_for_host

_STARTTLS_PORTS = (143, 1143)


def find_provider(address: str, key: str | None, host: str | None) -> Provider | None:
    """A provider's name counts first, then the server's, then the address."""
    if key:
        by_key = {provider.key: provider for provider in PROVIDERS}
        if key.lower() not in by_key:
            raise UsageError(f"no provider is named {key}; give --host, or one of: {', '.join(by_key)}")
        return by_key[key.lower()]
    by_address = provider_for_address(address)
    if host is None:
        return by_address
    name, _ = _split(host)
    return by_address if by_address and name in by_address.hosts else provider_for_host(name)


def own_domain_host(provider: Provider | None, address: str) -> str | None:
    """The server for an address outside the provider's domains, if that is not its usual one."""
    return provider.own_domain_host if provider and not provider_for_address(address) else None


def likely_domain(domain: str) -> str | None:
    """The provider's domain that this one may be a slip for. Slips are often registered by strangers."""
    known = [each for provider in PROVIDERS for each in provider.domains]
    return next(iter(difflib.get_close_matches(domain, known, n=1, cutoff=0.87)), None)


def server_settings(
    provider: Provider | None, host: str | None, port: int | None, security: str | None
) -> dict[str, Any]:
    """Defaults come out as None, so that the configuration stays short."""
    name, written_port = _split(host or (provider.hosts[0] if provider else ""))
    port = port or written_port or (provider.port if provider else None)
    security = security or (
        "starttls" if port in _STARTTLS_PORTS else provider.security if provider else "tls"
    )
    return {
        "host": name,
        "port": None if port == (993 if security == "tls" else 143) else port,
        "security": None if security == "tls" else security,
    }


def _split(host: str) -> tuple[str, int | None]:
    host = host.strip().lower().removeprefix("imaps://").removesuffix("/")
    if parts := re.fullmatch(r"(?:\[(.+)\]|([^:]+)):(\d{1,5})", host):
        return parts[1] or parts[2], int(parts[3])
    return host.strip("[]"), None
