"""Whom a message says it is from, and a lasting word on that sender."""

from typing import NamedTuple

from hamkeep.api import Label
from hamkeep.app.explain import recall_entry
from hamkeep.app.list_entries import check_entry, read_sender
from hamkeep.app.lists import add_sender
from hamkeep.app.mark import link_list_change, mark
from hamkeep.config import Account
from hamkeep.errors import HamkeepError, UsageError
from hamkeep.mail.addresses import display_name, shown_address
from hamkeep.store.records import Entry
from hamkeep.terms import Verdict


class Sender(NamedTuple):
    name: str
    address: str  # empty if there is none that could be allowed or blocked


def split_sender(text: str) -> Sender:
    """In text that was cut short, what looks like the address may be part of a forged name."""
    address = "" if text.endswith("…") else shown_address(text)
    try:
        plain = read_sender(address) == address  # "*@example.org" would stand for its whole domain
    except UsageError:
        plain = False
    return Sender(display_name(text), address) if plain else Sender(text, "")


def mark_with_sender(account: Account, entry_id: int, label: Label) -> list[Entry]:
    """Mark the entry's message, and allow or block its address from now on."""
    address = split_sender(recall_entry(account, entry_id).entry.sender).address
    if not address:
        raise HamkeepError("that message has no sender's address to allow or block")
    check_entry(account, address, Verdict(label))
    marked = mark(account, entry_id, label)
    listed = add_sender(account, address, Verdict(label))
    if not listed:
        return [marked]
    link_list_change(account, marked, listed)
    return [marked, listed]
