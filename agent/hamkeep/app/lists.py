"""Allowing and blocking senders. A change holds from the next message."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from hamkeep.app.access import reading, writing
from hamkeep.app.list_entries import check_entry, is_own_address, read_sender
from hamkeep.config import Account
from hamkeep.domains import covering_entries
from hamkeep.errors import UsageError
from hamkeep.mail.addresses import shown_address
from hamkeep.sorting.plan import resting_copy
from hamkeep.store.activity import Search
from hamkeep.store.database import has_database
from hamkeep.store.records import Entry, Event
from hamkeep.store.state import AccountState
from hamkeep.terms import LIST_NAMES, Role, Verdict

_ENTRIES_READ = 100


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


def add_sender(account: Account, who: str, verdict: Verdict, *, confirmed: bool = False) -> Entry | None:
    """It leaves the other list. Returns None if it was on this one already. See `check_entry` for errors."""
    sender = read_sender(who)
    check_entry(account, sender, verdict, confirmed=confirmed)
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


def caveat(account: Account, sender: str, verdict: Verdict, *, removed: bool) -> str | None:
    """After a change: why it will not do what the user may expect."""
    if removed:
        listed = {one.sender: one.verdict for one in listed_senders(account)}.get(sender)
        return f"{sender} is on the {LIST_NAMES[listed]} list" if listed else None
    if verdict == Verdict.HAM and is_own_address(account, sender):
        return "this has no effect: spam often claims your own address, so such mail is always scored"
    return None


def has_mail_in_inbox(account: Account, sender: str) -> bool:
    """Whether the log shows mail that this entry covers, and that is still in the inbox. It may be read."""
    with reading(account) as state:
        for entry in state.activity.find(Search(sender=sender, verdict=Verdict.HAM), _ENTRIES_READ):
            if entry.key and sender in covering_entries(shown_address(entry.sender)):
                message = state.messages.with_key(entry.key)
                if message and (copy := resting_copy(message)) and copy.role == Role.INBOX:
                    return True
    return False


def _record(state: AccountState, sender: str, verdict: Verdict, *, removed: bool) -> Entry:
    entry = Entry(
        time.time(), Event.LISTED, "", sender=sender, verdict=verdict, reason="removed" if removed else None
    )
    number = state.activity.add(entry)
    state.lists.change(number, sender, None if removed else verdict)
    return replace(entry, id=number)
