"""Allowing and blocking senders. A change holds from the next message."""

import re
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from hamkeep.app.access import reading, writing
from hamkeep.config import Account
from hamkeep.config.values import parse_sender
from hamkeep.errors import UsageError
from hamkeep.mail.addresses import read_authors
from hamkeep.store.contacts import Contact
from hamkeep.store.database import has_database
from hamkeep.store.records import Entry, Event
from hamkeep.store.state import AccountState
from hamkeep.terms import LIST_NAMES, Verdict

_LONGEST_ADDRESS = 320  # RFC 3696, section 3


class ListedSender(NamedTuple):
    sender: str  # an address, or a domain with its subdomains
    verdict: Verdict  # ham if it is allowed, spam if it is blocked
    in_file: bool  # the configuration's, which only an edit of the file removes


def listed_senders(account: Account) -> list[ListedSender]:
    configured, added = account.filter.listed_senders(), {}
    if has_database(account.directory):
        with reading(account) as state:
            added = state.lists.active()
    listed = sorted((configured | added).items())
    return [ListedSender(sender, verdict, configured.get(sender) == verdict) for sender, verdict in listed]


def add_sender(account: Account, who: str, verdict: Verdict) -> Entry | None:
    """It leaves the other list. Returns None if it was on this one already."""
    sender = read_sender(who)
    with writing(account) as state, state.database.transaction():
        if (account.filter.listed_senders() | state.lists.active([sender])).get(sender) == verdict:
            return None
        return _record(state, sender, verdict, removed=False)


def remove_sender(account: Account, who: str, verdict: Verdict) -> Entry | None:
    """Returns None if it was not on that list."""
    sender = read_sender(who)
    if account.filter.listed_senders().get(sender) == verdict:
        raise UsageError(f"{sender} is on {LIST_NAMES[verdict]} in {account.config_file}; remove it there")
    with writing(account) as state, state.database.transaction():
        if state.lists.active([sender]).get(sender) != verdict:
            return None
        return _record(state, sender, verdict, removed=True)


def adopt_senders(state: AccountState, senders: Mapping[str, Verdict]) -> int:
    """From an export. What the user has said of a sender here stands. Returns how many were added."""
    with state.database.transaction():
        fresh = sorted(senders.keys() - state.lists.ever_changed())
        for sender in fresh:
            _record(state, sender, senders[sender], removed=False)
    return len(fresh)


def read_sender(who: str) -> str:
    """As it is typed, or pasted from a mail client or a digest."""
    text = re.sub(r"(?i)^from:|\bmailto:", "", " ".join(who.split())).strip(" ,;").rstrip(".")
    if "@" not in text:
        text = text.replace("\N{ONE DOT LEADER}", ".").replace(" at ", "@")
    if re.search("[<(]", text):
        found = read_authors([text.encode(errors="replace")]).addresses
        text = found[0] if len(found) == 1 else text
    if len(text) > _LONGEST_ADDRESS:
        raise UsageError("that is too long for an address or a domain")
    try:
        sender = parse_sender(text.strip("\"'"))
    except ValueError as error:
        raise UsageError(str(error)) from None
    if not text.isprintable():
        raise UsageError(f"{who!r} holds an invisible character; type it instead")
    return sender


def caveat(account: Account, sender: str, verdict: Verdict, *, removed: bool) -> str | None:
    """After a change: why it will not do what the user may expect."""
    if removed:
        listed = {one.sender: one.verdict for one in listed_senders(account)}.get(sender)
        return f"{sender} is on the {LIST_NAMES[listed]} list" if listed else None
    if "@" not in sender and "." not in sender:
        return f"{sender} is taken as a domain, so it covers only addresses that end in .{sender}"
    with reading(account) as state:
        is_own = sender == account.address or state.contacts.knows(Contact.OWN_ADDRESS, [sender])
    if is_own and verdict == Verdict.HAM:
        return "this has no effect: spam often claims your own address, so such mail is always scored"
    return None


def _record(state: AccountState, sender: str, verdict: Verdict, *, removed: bool) -> Entry:
    entry = Entry(
        time.time(), Event.LISTED, "", sender=sender, verdict=verdict, reason="removed" if removed else None
    )
    number = state.activity.add(entry)
    state.lists.change(number, sender, None if removed else verdict)
    return replace(entry, id=number)
