"""Whose certificates are trusted: the system's, or only those in an account's `ca_file`."""

import ssl
import sys
from functools import lru_cache
from pathlib import Path

import truststore

from hamkeep.imap.errors import CertificateRejected

# Here the system's certificates are in no file, so OpenSSL alone would not find them.
_HAS_OWN_VERIFIER = sys.platform in ("darwin", "win32")


def tls_context(ca_file: Path | None) -> ssl.SSLContext:
    if ca_file:
        return _trusting_only(ca_file)
    return system_context() if _HAS_OWN_VERIFIER else _shared_openssl_context()


def system_context() -> ssl.SSLContext:
    """Never to be shared: it is locked during a handshake, so one silent server would hold up all others."""
    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


@lru_cache(maxsize=1)
def _shared_openssl_context() -> ssl.SSLContext:
    return ssl.create_default_context()  # a megabyte, so all accounts share it


def _trusting_only(ca_file: Path) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        reason = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise CertificateRejected(f"ca_file {ca_file} cannot be used: {reason}") from None
    # The user chose this certificate, and home-made ones seldom meet Python 3.13's stricter profile.
    context.verify_flags = context.verify_flags & ~ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    return context
