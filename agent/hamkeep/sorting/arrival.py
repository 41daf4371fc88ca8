"""Reading a message together with what the account knows as it arrives."""

from hamkeep.api import History
from hamkeep.config import Account
from hamkeep.imap.providers import authserv_ids
from hamkeep.mail.addresses import addresses_in
from hamkeep.mail.extract import Arrival, Extract, read_message
from hamkeep.store.contacts import MOST_LOOKUPS, Contact, Contacts


def receive(account: Account, contacts: Contacts, raw: bytes) -> Extract:
    senders = addresses_in(raw, "from")[:1]
    recipients = addresses_in(raw, "to", "cc")[:MOST_LOOKUPS]
    history = History(
        written_to=contacts.knows(Contact.RECIPIENT, senders),
        to_user=account.address in recipients or contacts.knows(Contact.OWN_ADDRESS, recipients),
    )
    return read_message(raw, Arrival(authserv_ids(account), history))
