"""The log of verdicts and lessons: searched, a page at a time, and counted by the day."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from hamkeep.api import Label
from hamkeep.app.access import reading
from hamkeep.config import Account
from hamkeep.store.activity import Search
from hamkeep.store.database import has_database
from hamkeep.store.records import Entry
from hamkeep.terms import Verdict

__all__ = ["Bookmark", "Day", "Logged", "Page", "Search", "count_days", "newer_page", "read_log"]


class Bookmark(NamedTuple):
    """An entry's place in the log of all accounts together."""

    at: float
    id: int
    account: str

    def within(self, name: str) -> tuple[float, int]:
        """The same place in one account's log. That may have an entry with the very same time and number."""
        return self.at, self.id + (name < self.account)


class Logged(NamedTuple):
    account: str
    entry: Entry

    @property
    def bookmark(self) -> Bookmark:
        return Bookmark(self.entry.at, self.entry.id or 0, self.account)


@dataclass(frozen=True)
class Page:
    entries: list[Logged]  # newest first
    earlier: Bookmark | None  # for the next page, if there is one


@dataclass(frozen=True)
class Day:
    """The verdicts given on one local day, and the corrections that the user made on it."""

    date: date
    verdicts: dict[Verdict, int]
    ham_lost: int  # fetched back from the spam folder
    spam_missed: int
    unsure_answered: int


def read_log(
    accounts: Sequence[Account], search: Search, most: int | None, before: Bookmark | None = None
) -> Page:
    """The newest `most` entries of these accounts together. New entries do not shift the later pages."""
    found: list[Logged] = []
    for account in accounts:
        if has_database(account.directory):
            with reading(account) as state:
                entries = state.activity.find(
                    search, most and most + 1, before and before.within(account.name)
                )
            found += [Logged(account.name, entry) for entry in entries]
    shown = sorted(found, key=lambda logged: logged.bookmark, reverse=True)[:most]
    return Page(shown, shown[-1].bookmark if len(shown) < len(found) else None)


def newer_page(accounts: Sequence[Account], search: Search, most: int, before: Bookmark) -> Bookmark | None:
    """Return the `before` of the page that leads to this one, or None if that is the newest."""
    found: list[Bookmark] = []
    for account in accounts:
        if has_database(account.directory):
            with reading(account) as state:
                entries = state.activity.find_from(search, most + 1, before.within(account.name))
            found += [Logged(account.name, entry).bookmark for entry in entries]
    return sorted(found)[most] if len(found) > most else None


def count_days(account: Account, days: int, now: float) -> list[Day]:
    """The last `days` days, oldest first, ending with today. Quiet days are among them."""
    today = datetime.fromtimestamp(now).date()  # noqa: DTZ006
    dates = [today + timedelta(offset) for offset in range(1 - days, 2)]
    midnights = [datetime.combine(each, time()).timestamp() for each in dates]
    verdicts: list[Counter[Verdict]] = [Counter() for _ in range(days)]
    corrected: Counter[tuple[int, Verdict, Label]] = Counter()
    if has_database(account.directory):
        with reading(account) as state:
            verdicts = list(map(state.activity.verdicts_between, midnights[:-1], midnights[1:]))
            for each in state.activity.corrections():
                corrected[bisect_right(midnights, each.at) - 1, each.verdict, each.label] += 1
    return [
        Day(
            dates[day],
            {verdict: verdicts[day][verdict] for verdict in Verdict},
            ham_lost=corrected[day, Verdict.SPAM, Label.HAM],
            spam_missed=corrected[day, Verdict.HAM, Label.SPAM],
            unsure_answered=sum(corrected[day, Verdict.UNSURE, label] for label in Label),
        )
        for day in range(days)
    ]
