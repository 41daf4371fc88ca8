"""The mail that `hold_strangers` keeps in Unsure, by sender."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from hamkeep.app.access import reading
from hamkeep.config import Account
from hamkeep.mail.addresses import shown_address
from hamkeep.store.records import Entry
from hamkeep.terms import HELD


class HeldSender(NamedTuple):
    entries: list[Entry]  # newest first

    @property
    def latest(self) -> Entry:
        return self.entries[0]

    @property
    def since(self) -> float:
        return self.entries[-1].at

    @property
    def on_behalf_of(self) -> str:
        """Whoever writes through the address in From, as through a site's form. Or empty."""
        return (self.latest.reason or "").removeprefix(HELD).strip()


def by_sender(oldest_first: Iterable[Entry]) -> list[HeldSender]:
    """Whoever wrote last comes first. Each writer through a shared address is a sender of their own."""
    groups: dict[tuple[str, str | None], list[Entry]] = defaultdict(list)
    for entry in reversed(list(oldest_first)):
        # In text that was cut short, what looks like the address may be part of a forged name.
        address = "" if entry.sender.endswith("…") else shown_address(entry.sender)
        groups[address or entry.sender or str(entry.id), entry.reason].append(entry)
    return [HeldSender(entries) for entries in groups.values()]


def held_together(account: Account) -> dict[int, list[int]]:
    """Return, for each held entry's number, the numbers of all that are held from its sender."""
    with reading(account) as state:
        groups = [[entry.id or 0 for entry in one.entries] for one in by_sender(state.held_mail.waiting())]
    return {number: numbers for numbers in groups for number in numbers}
