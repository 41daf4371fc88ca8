"""The rules that overrule the classifiers: the user's lists, and the people that they write to."""

from collections.abc import Iterable
from typing import NamedTuple

from hamkeep.config import Account
from hamkeep.imap.providers import authserv_ids
from hamkeep.mail.addresses import addresses_in, message_ids_in
from hamkeep.mail.authentication import authenticate
from hamkeep.mail.fields import normalise, split_fields
from hamkeep.store.contacts import MOST_LOOKUPS, Contact, Contacts
from hamkeep.terms import Verdict


class Rule(NamedTuple):
    verdict: Verdict
    name: str


def remember_sent(contacts: Contacts, raw: bytes, at: float) -> None:
    contacts.remember(Contact.RECIPIENT, addresses_in(raw, "to", "cc", "bcc")[:MOST_LOOKUPS], at)
    contacts.remember(Contact.OWN_ADDRESS, addresses_in(raw, "from")[:1], at)
    contacts.remember(Contact.MESSAGE_ID, message_ids_in(raw, "message-id")[:1], at)


def overruling(account: Account, contacts: Contacts, raw: bytes) -> Rule | None:
    senders = addresses_in(raw, "from")[:MOST_LOOKUPS]
    blocked = _best_match(senders, account.filter.block)
    allowed = _best_match(senders, account.filter.allow)
    # Whole fields: a sender can make the provider's so long that an extract would cut off a failure.
    fields = [(name.decode(), value.decode("latin-1")) for name, value in split_fields(normalise(raw))[0]]
    authentication = authenticate(fields, senders[0] if senders else "", authserv_ids(account))
    forged = authentication.dmarc == "fail" or _is_borrowed(senders, account, contacts)
    if len(allowed) > len(blocked) and not forged:
        return Rule(Verdict.HAM, f"allow list: {allowed}")
    if blocked:
        return Rule(Verdict.SPAM, f"block list: {blocked}")
    if authentication.vouches and not forged and contacts.knows(Contact.RECIPIENT, senders):
        return Rule(Verdict.HAM, "correspondent: you have written to this sender")
    if contacts.knows(Contact.MESSAGE_ID, message_ids_in(raw, "in-reply-to", "references")[-MOST_LOOKUPS:]):
        return Rule(Verdict.HAM, "reply to a message that you sent")
    return None


def _is_borrowed(senders: list[str], account: Account, contacts: Contacts) -> bool:
    """A second address in From would let a stranger borrow a friend's. Spam often claims the user's own."""
    return (
        len(senders) > 1
        or account.username.lower() in senders
        or contacts.knows(Contact.OWN_ADDRESS, senders)
    )


def _best_match(addresses: Iterable[str], entries: Iterable[str]) -> str:
    """The longest, and so most specific, entry that covers an address. A domain covers its subdomains."""
    matches = (
        entry
        for address in addresses
        for entry in entries
        if address == entry or ("@" not in entry and address.endswith((f"@{entry}", f".{entry}")))
    )
    return max(matches, key=len, default="")
