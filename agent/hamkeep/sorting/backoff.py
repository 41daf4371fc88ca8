"""How long to leave a server alone after a failure."""

import hashlib
import os
import random
import time

from hamkeep.errors import HamkeepError, describe_error
from hamkeep.imap.connection import Connection
from hamkeep.imap.credentials import Credential
from hamkeep.imap.errors import LoginRefused, MailboxUnavailable, Throttled
from hamkeep.store.records import Health
from hamkeep.store.state import AccountState

_SALT_BYTES = 16


class BackingOff(HamkeepError):
    """No attempt was made, because of an earlier failure."""


def retry_delay(failures: int, first: float = 1.0, longest: float = 300.0) -> float:
    """Doubling, with jitter so that accounts which failed together do not return together."""
    return min(longest, first * 2.0 ** min(failures - 1, 30)) * random.uniform(0.75, 1.0)


def _block_for(error: Exception, failures: int) -> float | None:
    """Seconds for which even a new process must keep away, since trying again would make things worse."""
    if isinstance(error, LoginRefused):
        return retry_delay(failures, first=600, longest=6 * 3600)
    if isinstance(error, MailboxUnavailable):  # Microsoft also says this of passing trouble
        return retry_delay(failures, first=300, longest=3600)
    if isinstance(error, Throttled):
        return (
            min(error.seconds, 24 * 3600) if error.seconds else retry_delay(failures, first=60, longest=3600)
        )
    return None


def record_failure(state: AccountState, connection: Connection, error: Exception, now: float) -> None:
    failures = state.health.read().failures + 1
    with state.database.transaction():
        state.health.update(error=describe_error(error), error_at=now)
        if block := _block_for(error, failures):
            refused = connection.refused_credential if isinstance(error, LoginRefused) else None
            mark = refused and fingerprint(refused)
            state.health.update(failures=failures, blocked_until=now + block, refused_credential=mark)


def fingerprint(credential: Credential, salt: bytes | None = None) -> bytes:
    """Two bytes of hash: enough to notice a new password, and too few to find the old one by guessing."""
    salt = salt or os.urandom(_SALT_BYTES)
    return salt + hashlib.pbkdf2_hmac("sha256", credential.secret.encode(), salt, 20_000, dklen=2)


def refuse_if_blocked(health: Health, credential: Credential, now: float) -> None:
    if health.blocked_until is None or now >= health.blocked_until:
        return
    if health.error_at and now < health.error_at - 60:
        return  # the clock has been set back
    refused = health.refused_credential
    if refused and fingerprint(credential, refused[:_SALT_BYTES]) != refused:
        return  # a new password deserves a try at once
    until = time.strftime("%H:%M:%S", time.localtime(health.blocked_until))
    raise BackingOff(f"{health.error}. Not trying again until {until}; `hamkeep check` tries now")
