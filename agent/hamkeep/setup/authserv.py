"""Finding the name under which a server writes Authentication-Results, from the mail that it has taken in."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from hamkeep.config import Account
from hamkeep.imap.errors import Refused
from hamkeep.imap.fetching import Fetched
from hamkeep.imap.mailbox import Mailbox
from hamkeep.imap.providers import authserv_ids
from hamkeep.imap.visits import Numbering, Place
from hamkeep.mail.links import owner_domain
from hamkeep.mail.provider_results import Fields, providers_results, read_results, receivers, text_fields
from hamkeep.mail.raw_message import RawMessage

_SAMPLE, _HEADER_BYTES = 30, 16_384
_FEWEST = 3
# A server that leaves much mail without the field leaves senders room to write their own.
_LEAST_SHARE = 0.9
_NAME = re.compile(r"[a-z0-9][a-z0-9_.-]{0,252}")


def find_authserv_ids(account: Account, mailbox: Mailbox) -> tuple[str, ...]:
    """Return the names that `authserv_id` should hold, by the newest mail. Empty if it needs no change."""
    with suppress(Refused):
        status = mailbox.status("INBOX")
        inbox = Numbering("INBOX", status.uidvalidity)
        uids = mailbox.uids({inbox: status.messages})[inbox] if status.messages >= _FEWEST else []
        if not isinstance(uids, Refused):
            contents = mailbox.read([Place(inbox, uid) for uid in uids[-_SAMPLE:]], _HEADER_BYTES)
            messages = [RawMessage(one.raw) for one in contents.values() if isinstance(one, Fetched)]
            return unread_names(messages, account.host, authserv_ids(account))
    return ()


def unread_names(messages: Sequence[RawMessage], host: str, known: Sequence[str]) -> tuple[str, ...]:
    """Return the provider's names on nearly all mail from outside, if `known` leaves some results unread."""
    delivered = [fields for fields in map(text_fields, messages) if receivers(fields)]
    by_owner: dict[str, list[str]] = defaultdict(list)
    for name in map(_topmost_name, delivered):
        by_owner[owner_domain(name)].append(name)
    # A mailing list's or a forwarder's name can be on all mail too, but is not that of the provider's hosts.
    own = {owner_domain(each) for fields in delivered for each in (host, *receivers(fields))}
    for owner, found in by_owner.items():
        names = tuple(sorted(set(found)))
        usual = len(found) >= max(_FEWEST, _LEAST_SHARE * len(delivered))
        if owner in own and usual and all(map(_NAME.fullmatch, names)):
            return names if _count(delivered, names) > _count(delivered, known) else ()
    return ()


def _topmost_name(fields: Fields) -> str:
    return next((read_results(text).server for name, text in fields if name == "authentication-results"), "")


def _count(delivered: Sequence[Fields], names: Sequence[str]) -> int:
    return sum(1 for fields in delivered for _ in providers_results(fields, names))
