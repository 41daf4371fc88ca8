"""The rules that overrule the classifiers: the user's lists, and what their sent mail shows."""

from typing import NamedTuple

from hamkeep.api import Authentication
from hamkeep.config import Account
from hamkeep.config.settings import DAY
from hamkeep.imap.providers import authserv_ids
from hamkeep.mail.addresses import addresses_in, message_ids_in
from hamkeep.mail.authentication import authenticate
from hamkeep.mail.automatic import people_written_to
from hamkeep.mail.bounces import read_bounce
from hamkeep.mail.extract import read_message
from hamkeep.mail.fields import normalise, split_fields
from hamkeep.sorting.distrust import is_distrusted
from hamkeep.store.contacts import MOST_LOOKUPS, Contact, Contacts, of_message
from hamkeep.store.state import AccountState
from hamkeep.terms import Verdict
from hamkeep.training.judgement import Judgement

# Servers give up within days, while a Message-ID stays in a list's archive for anyone to quote.
_LATEST_BOUNCE = 35 * DAY
_MOST_LABELS = 20


class Rule(NamedTuple):
    verdict: Verdict
    name: str
    listed: bool = False  # by the user, on allow or block


def remember_sent(contacts: Contacts, raw: bytes, at: float) -> None:
    extract = read_message(raw)
    if not (people := people_written_to(raw, extract)[:MOST_LOOKUPS]):
        return
    contacts.remember(Contact.RECIPIENT, people, at)
    contacts.remember(Contact.OWN_ADDRESS, addresses_in(raw, "from")[:1], at)
    for message_id in message_ids_in(raw, "message-id")[:1]:
        contacts.remember(Contact.MESSAGE_ID, [message_id], at)
        contacts.remember(Contact.SUBJECT, [of_message(message_id, extract.subject)], at)
        contacts.remember(Contact.PARTICIPANT, [of_message(message_id, person) for person in people], at)


def overruling(account: Account, state: AccountState, raw: bytes, judgement: Judgement | None) -> Rule | None:
    """There is no judgement while the account is still learning."""
    senders = addresses_in(raw, "from")[:MOST_LOOKUPS]
    sender = senders[0] if senders else ""
    covering = {entry for address in senders for entry in _entries_for(address)}
    listed = {entry: verdict for entry, verdict in configured_senders(account).items() if entry in covering}
    listed |= state.lists.active(covering)
    # The longest entry is the most specific.
    allowed, blocked = (
        max((entry for entry in listed if listed[entry] == verdict), key=len, default="")
        for verdict in (Verdict.HAM, Verdict.SPAM)
    )
    # Whole fields: a sender can make the provider's so long that an extract would cut off a failure.
    fields = [(name.decode(), value.decode("latin-1")) for name, value in split_fields(normalise(raw))[0]]
    authentication = authenticate(fields, sender, authserv_ids(account))
    forged = authentication.dmarc == "fail" or _is_borrowed(senders, account, state.contacts)
    if len(allowed) > len(blocked) and not forged:
        return Rule(Verdict.HAM, f"allow list: {allowed}", listed=True)
    if blocked:
        return Rule(Verdict.SPAM, f"block list: {blocked}", listed=True)
    if forged:
        return None
    # No drag ends this one: the same server sends both true bounces and backscatter.
    if _returns_sent_mail(state.contacts, raw):
        return Rule(Verdict.HAM, "bounce of a message that you sent")
    acquaintance = _acquaintance(state.contacts, raw, sender, authentication)
    if acquaintance and not is_distrusted(state.lessons, sender, authentication.vouches, judgement):
        return Rule(Verdict.HAM, acquaintance)
    return None


def configured_senders(account: Account) -> dict[str, Verdict]:
    return dict.fromkeys(account.filter.allow, Verdict.HAM) | dict.fromkeys(
        account.filter.block, Verdict.SPAM
    )


def _acquaintance(contacts: Contacts, raw: bytes, sender: str, authentication: Authentication) -> str | None:
    if authentication.vouches and contacts.knows(Contact.RECIPIENT, [sender]):
        return "correspondent: you have written to this sender"
    if authentication.spf == "fail" and not authentication.vouches:
        return None
    cited = message_ids_in(raw, "references", "in-reply-to")[-MOST_LOOKUPS:]
    if contacts.knows(Contact.PARTICIPANT, [of_message(message_id, sender) for message_id in cited]):
        return "reply to a message that you sent"
    return None


def _returns_sent_mail(contacts: Contacts, raw: bytes) -> bool:
    if not (bounce := read_bounce(raw)):
        return False
    for message_id, subject in bounce.returned:
        sent_at = contacts.sent_at(message_id)
        if sent_at is None or (bounce.received_at or sent_at) > sent_at + _LATEST_BOUNCE:
            continue
        # A gateway may have tagged the subject. That is overlooked where a spammer could gain little by it.
        if bounce.is_bare or contacts.knows(Contact.SUBJECT, [of_message(message_id, subject)]):
            return True
    return False


def _is_borrowed(senders: list[str], account: Account, contacts: Contacts) -> bool:
    """A second address in From would let a stranger borrow a friend's. Spam often claims the user's own."""
    return len(senders) > 1 or account.address in senders or contacts.knows(Contact.OWN_ADDRESS, senders)


def _entries_for(address: str) -> list[str]:
    """What would cover it on a list. A domain covers its subdomains."""
    labels = address.rpartition("@")[2].split(".")[-_MOST_LABELS:] if "@" in address else []
    return [address, *(".".join(labels[start:]) for start in range(len(labels)))]
