"""OAuth 2 tokens: where they are asked for, how they are kept, and their unattended renewal."""

import dataclasses
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import filelock
from pydantic import BaseModel, Field, ValidationError

from hamkeep.config import Account
from hamkeep.config.values import is_loopback
from hamkeep.errors import UsageError
from hamkeep.imap.providers import AUTHORITIES, Authority, provider_for_host
from hamkeep.imap.vault import CredentialMissing, CredentialUnavailable, Vault, login_command
from hamkeep.printable import printable
from hamkeep.private_file import make_private_folders

_EXPIRY_MARGIN = 60  # seconds; a token must outlast the login that uses it
_USUAL_LIFETIME = 3600
_PASSING_ERRORS = ("temporarily_unavailable", "server_error")


class GrantRefused(CredentialMissing):
    """The authorisation server said no (RFC 6749, section 5.2)."""

    def __init__(self, code: object, description: object) -> None:
        self.code = str(code)
        reason = f"{code}: {description}" if description else self.code
        super().__init__(f"the OAuth server refused ({printable(reason, 300)})")


class Grant(BaseModel, frozen=True):
    access_token: str = Field(repr=False, pattern=r"^[!-~]+$")
    refresh_token: str = Field(repr=False, min_length=1)
    expires_at: float
    # A grant is shown to no server, and used for no mailbox, but those that it was made for.
    made_for: tuple[str, ...]


def authority_of(account: Account) -> Authority:
    """The provider's endpoints, with whatever the configuration says in their place."""
    settings = account.oauth
    assert settings
    where = f"{account.config_file}: accounts.{account.name}.oauth"
    provider = provider_for_host(account.host)
    known = AUTHORITIES.get(settings.provider or (provider.authority if provider else None) or "")
    given = settings.model_dump(
        include={"flow", "scope", "authorization_url", "device_url", "token_url"}, exclude_none=True
    )
    for key, url in given.items():
        if key.endswith("_url") and not _is_private(url):
            raise UsageError(f"{where}.{key}: write an https:// address; http:// is only for loopback")
    if known:
        authority = dataclasses.replace(known, **given)
    elif settings.token_url:
        defaults: dict[str, Any] = {"flow": "device" if settings.device_url else "redirect", "scope": ""}
        authority = Authority(**defaults | given)
    else:
        raise UsageError(
            f'{where}: no OAuth server is known for {account.host}; set provider to "google" or '
            '"microsoft", or give token_url and either authorization_url or device_url'
        )
    return authority


def _is_private(url: str) -> bool:
    try:
        parts = urlsplit(url)
        host = parts.hostname
    except ValueError:
        return False
    return bool(host) and (parts.scheme == "https" or (parts.scheme == "http" and is_loopback(host or "")))


@contextmanager
def oauth_session(account: Account, url: str, **options: Any) -> Iterator[Any]:
    """An Authlib session for talking to `url`, whose failures come out as ours."""
    import requests
    from authlib.integrations.requests_client import OAuth2Session, OAuthError

    from hamkeep.imap.https import SystemTrustAdapter

    settings = account.oauth
    assert settings
    secret = settings.client_secret.get_secret_value() if settings.client_secret else None
    method = "client_secret_post" if secret else "none"
    host = urlsplit(url).hostname or url
    session = OAuth2Session(settings.client_id, secret, method, default_timeout=account.timeout, **options)
    session.mount("https://", SystemTrustAdapter())
    session.max_redirects = 0  # a redirect would carry the secrets to a server that nobody chose
    session.trust_env = not is_loopback(host)  # and a proxy would read plain HTTP
    session.hooks["response"].append(_raise_if_overloaded)
    try:
        with session:
            yield session
    except OAuthError as error:
        if error.error in _PASSING_ERRORS:
            raise CredentialUnavailable(f"the OAuth server {host} is out of order ({error.error})") from None
        raise GrantRefused(error.error, error.description) from None
    except requests.HTTPError as error:
        status = error.response.status_code if error.response is not None else "error"
        raise CredentialUnavailable(f"the OAuth server {host} answered HTTP {status}") from None
    except (OSError, ValueError, KeyError, TypeError) as error:  # unreachable, or not speaking OAuth
        raise CredentialUnavailable(
            f"no usable answer from the OAuth server {host} ({type(error).__name__})"
        ) from None


def _raise_if_overloaded(response: Any, **_: object) -> None:
    if response.status_code == 429 or response.status_code >= 500:
        response.raise_for_status()


def grant_from(account: Account, answer: Mapping[str, Any]) -> Grant:
    """Call this inside `oauth_session`, which explains a malformed answer."""
    if answer.get("access_token") and not answer.get("refresh_token"):
        raise CredentialMissing(
            "the OAuth server gave no refresh token, so hamkeep could not stay signed in; "
            "add offline_access to the scope"
        )
    return Grant(
        access_token=answer.get("access_token", ""),
        refresh_token=answer.get("refresh_token", ""),
        expires_at=time.time() + float(answer.get("expires_in") or _USUAL_LIFETIME),
        made_for=_purpose(account),
    )


def _purpose(account: Account) -> tuple[str, ...]:
    assert account.oauth
    return (account.host, account.username, account.oauth.client_id, authority_of(account).token_url)


def keep_grant(account: Account, grant: Grant, *, use_keyring: bool = True) -> None:
    with _exclusively(account):
        Vault(account, "token").write(grant.model_dump_json(), use_keyring=use_keyring)


def access_token(account: Account, *, renew: bool) -> str:
    grant = _kept_grant(account)
    if not renew and grant.expires_at > time.time() + _EXPIRY_MARGIN:
        return grant.access_token
    # A refresh token may be good for one use only, and using it twice may cancel the whole grant.
    with _exclusively(account):
        latest = _kept_grant(account)
        if latest == grant:
            latest = _refresh(account, grant)
            Vault(account, "token").write(latest.model_dump_json())
    return latest.access_token


def _kept_grant(account: Account) -> Grant:
    purpose = _purpose(account)
    try:
        grant = Grant.model_validate_json(Vault(account, "token").read() or "")
    except ValidationError:
        raise CredentialMissing(
            "not signed in, or the keyring that holds the token is out of reach; "
            f"run {login_command(account)} (with --no-keyring for cron)"
        ) from None
    if grant.made_for != purpose:
        raise CredentialMissing(f"the OAuth settings have changed; run {login_command(account)}")
    return grant


def _refresh(account: Account, grant: Grant) -> Grant:
    url = authority_of(account).token_url
    try:
        with oauth_session(account, url) as session:
            answer = session.refresh_token(url, refresh_token=grant.refresh_token)
            return grant_from(
                account, {**answer, "refresh_token": answer["refresh_token"] or grant.refresh_token}
            )
    except GrantRefused as refusal:
        raise CredentialMissing(
            f"the sign-in was revoked or has expired: {refusal}; run {login_command(account)}"
        ) from None


@contextmanager
def _exclusively(account: Account) -> Iterator[None]:
    make_private_folders(account.directory)
    try:
        with filelock.FileLock(account.directory / "token.lock", timeout=3 * account.timeout, mode=0o600):
            yield
    except filelock.Timeout:
        raise CredentialUnavailable("another hamkeep process is still renewing the OAuth token") from None
