"""What a digest tells, likeliest mistakes first."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from hamkeep.app.explain import summarise_entries
from hamkeep.app.held import HeldSender, by_sender
from hamkeep.app.summary import Summary
from hamkeep.config import Account
from hamkeep.config.settings import DAY
from hamkeep.store.records import Entry, Event
from hamkeep.store.state import AccountState
from hamkeep.terms import RELEASED, Role, Verdict

Link = Callable[[int | None], str]  # to an entry on the page, or with None to the review


class Kind(StrEnum):
    """In the order shown. The provider purges what may be good, while Unsure keeps."""

    MAY_BE_GOOD = "may be good"
    HELD = "held"
    UNSURE = "unsure"
    WAITING = "still waiting"
    SPAM = "spam"
    RETURNED = "brought back"


_KINDS = {Verdict.UNSURE: Kind.UNSURE, Verdict.SPAM: Kind.SPAM, Verdict.HAM: Kind.RETURNED}
MOST_ROWS = {
    Kind.MAY_BE_GOOD: 10,
    Kind.HELD: 20,
    Kind.UNSURE: 15,
    Kind.WAITING: 10,
    Kind.SPAM: 15,
    Kind.RETURNED: 5,
}
_EARLIER_SENDERS = 5  # rows of held mail that new senders cannot crowd out
_REMINDERS_END = 35 * DAY


class Row(NamedTuple):
    entry: Entry
    summary: Summary
    held: HeldSender | None = None  # then the row stands for all that is held from them


class Section(NamedTuple):
    kind: Kind
    folder: str  # where they are now
    total: int  # messages
    rows: list[Row]


@dataclass(frozen=True)
class News:
    sections: list[Section]  # none is empty
    waiting: int  # in Unsure, old and new
    unsure_folder: str
    waiting_since: float | None = None  # the oldest of those
    owner: Account | None = None  # if it goes to somebody else
    filed: Sequence[tuple[str, int]] = ()  # how many went to each folder, the most first

    @property
    def headline(self) -> str:
        counts = [(section.total, str(section.kind)) for section in self.sections]
        counts.append((sum(count for _, count in self.filed), "filed"))
        return ", ".join(f"{count:,} {what}" for count, what in counts if count)


def gather(
    account: Account, state: AccountState, after: int, through: int, remind_at: float | None = None
) -> News | None:
    """From the entries between these numbers.

    Mail that still waits is news by itself only with `remind_at`, and only where someone is looked after.
    """
    new = [entry for entry in state.digests.news(after, through) if entry.reason != RELEASED]
    looked_after = account.hold_strangers or account.digest_to
    filed = state.digests.filed(after, through)
    if not (new or filed or (looked_after and remind_at)):
        return None
    held = [entry for entry in state.held_mail.waiting() if (entry.id or 0) <= through]
    unsure = [
        entry
        for entry in state.activity.awaiting_answer(None)[0]
        if (entry.event, entry.verdict) == (Event.SORTED, Verdict.UNSURE)
    ]
    arrivals = [entry.at for entry in (*held, *unsure)]
    if not (new or filed) and (remind_at or 0) > max(arrivals, default=0) + _REMINDERS_END:
        return None

    by_kind: dict[Kind, list[Entry]] = defaultdict(list)
    for entry in sorted((entry for entry in new if not entry.held), key=_certainty):
        by_kind[_kind(entry)].append(entry)
    by_kind[Kind.HELD] = held
    by_kind[Kind.WAITING] = [entry for entry in unsure if looked_after and (entry.id or 0) <= after]
    senders = {one.latest: one for one in _senders_to_show(held, after)}
    shown = {kind: by_kind[kind][: MOST_ROWS[kind]] for kind in Kind} | {Kind.HELD: list(senders)}
    summaries = summarise_entries(account, (entry for entries in shown.values() for entry in entries))
    sections = [
        Section(
            kind,
            entries[0].target or entries[0].folder,
            len(by_kind[kind]),
            [Row(entry, summaries[entry.id or 0], senders.get(entry)) for entry in entries],
        )
        for kind, entries in shown.items()
        if entries
    ]
    if not (sections or filed):
        return None
    folders = (name for name, folder in state.folders.all().items() if folder.role == Role.UNSURE)
    return News(
        sections,
        state.messages.count_in(Role.UNSURE),
        next(folders, "Unsure"),
        min(arrivals, default=None),
        account if account.digest_to else None,
        filed,
    )


def _senders_to_show(held: Sequence[Entry], after: int) -> list[HeldSender]:
    """Those who wrote since the last digest, and then the others; of each, the likeliest to be good."""
    senders = sorted(by_sender(held), key=lambda one: (one.latest.warned, _certainty(one.latest)))
    new = [one for one in senders if (one.latest.id or 0) > after]
    earlier = [one for one in senders if (one.latest.id or 0) <= after]
    most = MOST_ROWS[Kind.HELD]
    return [*new[: most - len(earlier[:_EARLIER_SENDERS])], *earlier][:most]


def _kind(entry: Entry) -> Kind:
    return Kind.MAY_BE_GOOD if entry.event == Event.MAY_BE_GOOD else _KINDS[entry.verdict or Verdict.UNSURE]


def _certainty(entry: Entry) -> tuple[bool, float, float]:
    """That it is spam. What a rule called spam comes last, whatever it scored."""
    return entry.verdict == Verdict.SPAM and entry.reason is not None, entry.score or 0.0, -entry.at
