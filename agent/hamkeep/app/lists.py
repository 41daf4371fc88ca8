"""Allowing and blocking senders. A change holds from the next message."""

import time
from dataclasses import replace
from typing import NamedTuple

from hamkeep.app.access import reading, writing
from hamkeep.config import Account
from hamkeep.config.values import parse_sender
from hamkeep.errors import UsageError
from hamkeep.sorting.trust import configured_senders
from hamkeep.store.database import has_database
from hamkeep.store.records import Entry, Event
from hamkeep.store.state import State
from hamkeep.terms import Verdict

LIST_NAMES = {Verdict.HAM: "allow", Verdict.SPAM: "block"}


class ListedSender(NamedTuple):
    sender: str  # an address, or a domain with its subdomains
    verdict: Verdict  # ham if it is allowed, spam if it is blocked
    in_file: bool  # the configuration's, which only an edit of the file removes


def listed_senders(account: Account) -> list[ListedSender]:
    configured, added = configured_senders(account), {}
    if has_database(account.directory):
        with reading(account) as state:
            added = state.lists.standing()
    standing = sorted((configured | added).items())
    return [ListedSender(sender, verdict, configured.get(sender) == verdict) for sender, verdict in standing]


def add_sender(account: Account, who: str, verdict: Verdict) -> Entry | None:
    """It leaves the other list. Returns None if it was on this one already."""
    sender = _parsed(who)
    with writing(account) as state, state.database.transaction():
        if (configured_senders(account) | state.lists.standing([sender])).get(sender) == verdict:
            return None
        return _record(state, sender, verdict, removed=False)


def remove_sender(account: Account, who: str, verdict: Verdict) -> Entry | None:
    """Returns None if it was not on that list."""
    sender = _parsed(who)
    if configured_senders(account).get(sender) == verdict:
        raise UsageError(f"{sender} is on {LIST_NAMES[verdict]} in {account.config_file}; remove it there")
    with writing(account) as state, state.database.transaction():
        if state.lists.standing([sender]).get(sender) != verdict:
            return None
        return _record(state, sender, verdict, removed=True)


def _parsed(who: str) -> str:
    try:
        return parse_sender(who)
    except ValueError as error:
        raise UsageError(str(error)) from None


def _record(state: State, sender: str, verdict: Verdict, *, removed: bool) -> Entry:
    entry = Entry(
        time.time(), Event.LISTED, "", sender=sender, verdict=verdict, reason="removed" if removed else None
    )
    number = state.history.add(entry)
    state.lists.change(number, sender, None if removed else verdict)
    return replace(entry, id=number)
