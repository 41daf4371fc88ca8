"""Parsing a message together with what the account knows as it arrives."""

from collections.abc import Sequence

from hamkeep.api import History
from hamkeep.config import Account
from hamkeep.imap.providers import authserv_ids
from hamkeep.mail.document import ParsedMessage, parse_all
from hamkeep.mail.extract import Arrival, extract_from
from hamkeep.mail.raw_message import RawMessage
from hamkeep.store.contacts import Contact, Contacts


def receive_all(account: Account, contacts: Contacts, messages: Sequence[RawMessage]) -> list[ParsedMessage]:
    names = authserv_ids(account)
    return list(
        parse_all([extract_from(one, Arrival(names, _history(account, contacts, one))) for one in messages])
    )


def _history(account: Account, contacts: Contacts, message: RawMessage) -> History:
    recipients = message.recipients(b"to", b"cc")
    return History(
        written_to=contacts.knows(Contact.RECIPIENT, message.authors.addresses[:1]),
        to_user=account.address in recipients or contacts.knows(Contact.OWN_ADDRESS, recipients),
    )
