"""HTTPS that trusts the system's certificates. By itself, requests knows only its own bundle."""

from typing import Any

from requests.adapters import HTTPAdapter

from hamkeep.imap.tls import system_context


class SystemTrustAdapter(HTTPAdapter):
    def build_connection_pool_key_attributes(self, *args: Any, **options: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*args, **options)
        return host, {**pool, "ssl_context": system_context()}
