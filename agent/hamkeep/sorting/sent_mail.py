"""Noting whom the user writes to, for the rules on correspondents, replies and bounces, and for rescues."""

from hamkeep.mail.extract import Arrival, extract_from
from hamkeep.mail.raw_message import RawMessage
from hamkeep.mail.sent_mail import people_written_to
from hamkeep.store.contacts import Contact, Contacts, of_message


def remember_sent(contacts: Contacts, message: RawMessage, at: float) -> None:
    extract = extract_from(message, Arrival(), opens_pdf=False)
    people = people_written_to(message, extract)
    for answered in message.message_ids(b"in-reply-to")[:1]:
        contacts.remember(Contact.FOLLOWED_UP, [answered], at)
        contacts.remember(Contact.ANSWERED_TO, [of_message(answered, person) for person in people], at)
    if not people:
        return
    contacts.remember(Contact.RECIPIENT, people, at)
    contacts.remember(Contact.OWN_ADDRESS, message.authors.addresses[:1], at)
    for message_id in message.message_ids(b"message-id")[:1]:
        contacts.remember(Contact.MESSAGE_ID, [message_id], at)
        contacts.remember(Contact.SUBJECT, [of_message(message_id, extract.subject)], at)
        contacts.remember(Contact.PARTICIPANT, [of_message(message_id, person) for person in people], at)
