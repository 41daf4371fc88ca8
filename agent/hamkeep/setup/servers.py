"""From an address, or a server as people write it, to an account's connection settings."""

import difflib
import re
from typing import Any

from hamkeep.config.settings import AccountTable
from hamkeep.config.values import usual_port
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


def _own_domain_host(provider: Provider | None, address: str) -> str | None:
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
        "port": None if port == usual_port(security) else port,
        "security": None if security == "tls" else security,
    }


def account_server(
    defaults: AccountTable,
    address: str,
    provider: Provider | None,
    host: str | None,
    port: int | None,
    security: str | None,
) -> dict[str, Any]:
    """The flags count first, then the provider, then [defaults]. A port that follows from those is None."""
    host = host or _own_domain_host(provider, address) or (provider.hosts[0] if provider else defaults.host)
    if not host:
        raise UsageError("its server is not known; give --host or --provider, or set host under [defaults]")
    name, written_port = _split(host)
    port = port or written_port
    if name == defaults.host or not (defaults.host or provider):
        if "security" in defaults.model_fields_set:
            security = security or defaults.security
        if security in (None, defaults.security):
            port = port or defaults.port
    server = server_settings(provider, name, port, security)
    security = server["security"] or "tls"
    return server | {"security": security, "port": server["port"] or (defaults.port and usual_port(security))}


def _split(host: str) -> tuple[str, int | None]:
    host = host.strip().lower().removeprefix("imaps://").removesuffix("/")
    if parts := re.fullmatch(r"(?:\[(.+)\]|([^:]+)):(\d{1,5})", host):
        return parts[1] or parts[2], int(parts[3])
    return host.strip("[]"), None
