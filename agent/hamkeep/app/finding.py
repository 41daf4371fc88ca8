"""Searching the accounts and the lists, in the way that the log is searched."""

from collections.abc import Iterable

from hamkeep.app.lists import ListedSender, listed_senders
from hamkeep.config import Account
from hamkeep.store.search import fold, matches, search_terms


def find_accounts(accounts: Iterable[Account], search: str) -> list[Account]:
    """Return those whose name or address matches."""
    terms = search_terms(search)
    return [account for account in accounts if matches(terms, f"{account.name} {account.address}")]


def find_senders(account: Account, search: str) -> list[ListedSender]:
    """Return the listed senders that match, and the listed domains that cover the one that was typed."""
    terms, domain = search_terms(search), "." + fold(search).rpartition("@")[2]
    return [
        one
        for one in listed_senders(account)
        if matches(terms, one.sender) or domain.endswith(f".{fold(one.sender)}")
    ]
