"""What a digest tells, likeliest mistakes first."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from hamkeep.app.explain import summarise_entries
from hamkeep.app.summary import Summary
from hamkeep.config import Account
from hamkeep.store.records import Entry, Event
from hamkeep.store.state import AccountState
from hamkeep.terms import Role, Verdict

Link = Callable[[int | None], str]  # to an entry on the page, or with None to the review


class Kind(StrEnum):
    """In the order shown. The provider purges what may be good, while Unsure keeps."""

    MAY_BE_GOOD = "may be good"
    UNSURE = "unsure"
    SPAM = "spam"
    RETURNED = "brought back"


_KINDS = {Verdict.UNSURE: Kind.UNSURE, Verdict.SPAM: Kind.SPAM, Verdict.HAM: Kind.RETURNED}
MOST_ROWS = {Kind.MAY_BE_GOOD: 10, Kind.UNSURE: 15, Kind.SPAM: 15, Kind.RETURNED: 5}


class Row(NamedTuple):
    entry: Entry
    summary: Summary


class Section(NamedTuple):
    kind: Kind
    folder: str  # where they are now
    total: int
    rows: list[Row]


@dataclass(frozen=True)
class News:
    sections: list[Section]  # none is empty
    waiting: int  # in Unsure, old and new
    unsure_folder: str

    @property
    def headline(self) -> str:
        return ", ".join(f"{section.total:,} {section.kind}" for section in self.sections)


def gather(account: Account, state: AccountState, after: int, through: int) -> News | None:
    """From the entries between these numbers. Mail that still waits is no news by itself."""
    by_kind: dict[Kind, list[Entry]] = defaultdict(list)
    for entry in sorted(state.digests.news(after, through), key=_certainty):
        by_kind[_kind(entry)].append(entry)
    if not by_kind:
        return None
    shown = {kind: by_kind[kind][: MOST_ROWS[kind]] for kind in Kind if kind in by_kind}
    summaries = summarise_entries(account, (entry for entries in shown.values() for entry in entries))
    sections = [
        Section(
            kind,
            entries[0].target or entries[0].folder,
            len(by_kind[kind]),
            [Row(entry, summaries[entry.id or 0]) for entry in entries],
        )
        for kind, entries in shown.items()
    ]
    unsure = (name for name, folder in state.folders.all().items() if folder.role == Role.UNSURE)
    return News(sections, state.messages.count_in(Role.UNSURE), next(unsure, "Unsure"))


def _kind(entry: Entry) -> Kind:
    return Kind.MAY_BE_GOOD if entry.event == Event.MAY_BE_GOOD else _KINDS[entry.verdict or Verdict.UNSURE]


def _certainty(entry: Entry) -> tuple[bool, float, float]:
    """That it is spam. What a rule called spam comes last, whatever it scored."""
    return entry.verdict == Verdict.SPAM and entry.reason is not None, entry.score or 0.0, -entry.at
