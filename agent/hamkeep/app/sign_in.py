"""Who may see the page. Links and sessions are signed with a key, and are not stored.

Each account has a key, and all of them together have one more. Deleting a key ends all that it has signed.
A session that was signed out leaves an empty file, for as long as its cookie could still be shown.
"""

import hashlib
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from filelock import FileLock
from itsdangerous import BadData, URLSafeSerializer

from hamkeep.config import Account, Config, WebSettings
from hamkeep.config.settings import DAY
from hamkeep.errors import UsageError
from hamkeep.private_file import make_private_folders, write_private_file
from hamkeep.service.presence import services

KEY_FILE = ".sign-in-key"  # no account's name starts with a dot
_SIGNED_OUT = ".signed-out"
SESSION_LIFE = 30 * DAY
_DIGEST_LINK_LIFE = 14 * DAY
_KEY_BYTES = 32
_LONGEST_TOKEN = 1000

_Purpose = Literal["link", "session"]  # signed too, so that neither can pass for the other


@dataclass(frozen=True)
class SignIn:
    account: Account | None  # None for all of them
    nonce: str = field(repr=False)  # a session's forms must repeat it

    def accounts(self, config: Config) -> dict[str, Account]:
        return {self.account.name: self.account} if self.account else dict(config.accounts)


def web_settings(config: Config) -> WebSettings:
    if config.web is None:
        raise UsageError(f"the page is off; add a line with [web] to the end of {config.path}, and reload")
    return config.web


def make_link(config: Config, account: Account | None, life: float) -> str:
    """To that account alone, or to all of them. It can be used any number of times in `life` seconds."""
    url = web_settings(config).url
    return f"{url}/sign-in?token={_sign(account, _own_key(config, account), 'link', life)}"


def entry_links(config: Config, account: Account) -> Callable[[int | None], str] | None:
    """One sign-in for a digest, if the page is on. It gives the link to an entry, or with None to Review."""
    if config.web is None:
        return None
    link = make_link(config, account, _DIGEST_LINK_LIFE)
    return lambda entry_id: link if entry_id is None else f"{link}&entry={entry_id}"


def open_session(config: Config, link_token: str, earlier: SignIn | None) -> tuple[SignIn, str] | None:
    """With the session's token. It writes nothing, since mail scanners follow links.

    The browser's `earlier` session hands on its nonce, so that the forms in its other tabs still work.
    """
    if not (checked := _check(config, link_token, "link")):
        return None
    link, key = checked
    return link, _sign(link.account, key, "session", SESSION_LIFE, earlier.nonce if earlier else None)


def read_session(config: Config, token: str) -> SignIn | None:
    checked = _check(config, token, "session")
    return checked[0] if checked and not _signed_out_file(config, checked[0].nonce).exists() else None


def end_session(config: Config, nonce: str) -> None:
    """No copy of its cookie works from now on."""
    file = _signed_out_file(config, nonce)
    make_private_folders(file.parent)
    file.touch(0o600)
    for other in file.parent.iterdir():
        with suppress(FileNotFoundError):  # another sign-out was quicker
            if other.stat().st_mtime < time.time() - SESSION_LIFE:
                other.unlink()


def revoke(config: Config, account: Account | None) -> None:
    """End that account's own links and sessions, or with None every one."""
    others = [] if account else config.state_dir.glob(f"*/{KEY_FILE}")
    for file in (_key_file(config, account), *others):
        file.unlink(missing_ok=True)


def why_unserved(config: Config) -> str | None:
    """What may keep a link from opening just now."""
    running = [record for record in services(config.state_dir) if record.alive]
    if not running:
        return "no service is running, so the link opens only once you start one with `hamkeep run`"
    if all(record.config_digest != config.digest for record in running):
        return "the service runs an older configuration; if the link does not open, reload or restart it"
    return None


def _signed_out_file(config: Config, nonce: str) -> Path:
    return config.state_dir / _SIGNED_OUT / hashlib.sha256(nonce.encode()).hexdigest()


def _sign(
    account: Account | None, key: bytes, purpose: _Purpose, life: float, nonce: str | None = None
) -> str:
    claims = [account.name if account else None, int(time.time() + life), nonce or secrets.token_urlsafe(16)]
    return _signer(key, account, purpose).dumps(claims)


def _check(config: Config, token: str, purpose: _Purpose) -> tuple[SignIn, bytes] | None:
    if len(token) > _LONGEST_TOKEN or not token.isascii():
        return None
    try:
        # The name says which key to try, and is believed only once that key fits.
        match URLSafeSerializer("").loads_unsafe(token)[1]:
            case [str() | None as name, int(expires), str(nonce)] if name is None or name in config.accounts:
                account = None if name is None else config.accounts[name]
            case _:
                return None
        if not (key := _read_key(_key_file(config, account))):
            return None
        _signer(key, account, purpose).loads(token)
    except BadData:
        return None
    return (SignIn(account, nonce), key) if time.time() < expires else None


def _signer(key: bytes, account: Account | None, purpose: _Purpose) -> URLSafeSerializer:
    # With the mailbox, so that a name which is given to somebody else does not bring its links along.
    salt = f"{purpose} {account.address} {account.host}" if account else purpose
    # Whoever stops getting its digests loses the links in them.
    if account and (receiver := account.digest_receiver):
        salt += f" {receiver.address} {receiver.host}"
    return URLSafeSerializer(
        key, salt, signer_kwargs={"key_derivation": "hmac", "digest_method": hashlib.sha256}
    )


def _key_file(config: Config, account: Account | None) -> Path:
    return (account.directory if account else config.state_dir) / KEY_FILE


def _read_key(file: Path) -> bytes | None:
    try:
        key = file.read_bytes()
    except FileNotFoundError:
        return None
    return key if len(key) == _KEY_BYTES else None  # anyone could sign with an emptied one


def _own_key(config: Config, account: Account | None) -> bytes:
    file = _key_file(config, account)
    make_private_folders(file.parent)
    with FileLock(file.with_name(f"{KEY_FILE}.lock"), mode=0o600):
        if not (key := _read_key(file)):
            write_private_file(file, key := secrets.token_bytes(_KEY_BYTES))
        return key
