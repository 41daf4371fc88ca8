"""Making sure that a master login opens the mailbox that it asks for.

IMAP never says whose mailbox is open. Stalwart overlooks PLAIN's authorisation identity, and opens the master
user's own without an error. So the same password is tried for other names, and the inboxes are compared.
"""

import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from hamkeep.config import Account
from hamkeep.imap.errors import ConnectionLost, IdentityIgnored, LoginRefused, Refused

#: Logs in anew for this name, and returns the UIDVALIDITY of the inbox that it finds.
InboxOf = Callable[[str], int]

# The test usually costs a failed login, and one for each of many accounts would get the machine banned.
_FINDING_KEEPS_SECONDS = 300


@dataclass
class _Finding:
    lock: threading.Lock = field(default_factory=threading.Lock)
    heeds_identity: bool = False
    expires: float = 0.0


_FINDINGS: dict[tuple[str, int, str], _Finding] = {}


def verified_inbox(account: Account, inbox: int, inbox_of: InboxOf) -> int:
    """Return the UIDVALIDITY of the account's inbox, logged in to it. Raises if it is the master user's."""
    master = account.master_user
    assert master
    if master.lower() == account.username.lower():
        return inbox
    finding = _FINDINGS.setdefault((account.host, account.port, master), _Finding())
    with finding.lock:
        if time.monotonic() >= finding.expires:
            is_ignored = _tried(inbox_of, master) == inbox == _strangers_inbox(inbox_of)
            inbox = inbox_of(account.username)  # if this fails too, the failures above showed nothing
            finding.heeds_identity = not is_ignored
            finding.expires = time.monotonic() + _FINDING_KEEPS_SECONDS
        if not finding.heeds_identity:
            raise IdentityIgnored(
                f"{account.host} ignores whose mailbox a master login asks for, and opens that of {master} "
                f"in place of {account.username}; set master_user = false, and give this account a login "
                "of its own"
            )
    return inbox


def _strangers_inbox(inbox_of: InboxOf) -> int | None:
    """Settle a tie. A UIDVALIDITY is often the second in which the inbox was made, so two can share one."""
    time.sleep(1)
    return _tried(inbox_of, f"hamkeep-test-{secrets.token_hex(4)}")


def _tried(inbox_of: InboxOf, username: str) -> int | None:
    """None if there is no inbox for this name. Dovecot hangs up on a user that it has no home for."""
    for _ in range(2):  # one failure of the network proves nothing
        with suppress(ConnectionLost):
            try:
                return inbox_of(username)
            except (LoginRefused, Refused):
                break
    return None
