"""What the store hands out and takes in. Times are seconds since the epoch."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from hamkeep.config.settings import DAY
from hamkeep.terms import Label, Role, Source, Verdict, is_hold

RETENTION = 90 * DAY  # of the history, and of messages that have gone


class Lesson(NamedTuple):
    """A message's active lesson."""

    number: int
    key: bytes
    label: Label
    source: Source
    at: float


class FilingLesson(NamedTuple):
    """Where a message belongs, by its active filing lesson. The folder INBOX means that it stays."""

    number: int
    key: bytes
    folder: str
    source: Source
    at: float


class Sender(NamedTuple):
    """Who sent a lesson's message, and what the provider found."""

    address: str
    failed_dmarc: bool
    vouched_for: bool
    on_behalf_of: str  # whoever wrote through that address, or an empty string


class Derived(NamedTuple):
    """What is worked out from an extract, and stored beside it."""

    sender: Sender
    version: int  # of the features
    features: bytes


class NewLesson(NamedTuple):
    key: bytes
    label: Label
    source: Source
    at: float
    extract: bytes
    derived: Derived | None = None  # if it is left out, the next build works it out


class NewFilingLesson(NamedTuple):
    key: bytes
    folder: str
    source: Source
    at: float
    extract: bytes = b""  # not needed if the log holds it already
    derived: Derived | None = None


class Discovery(StrEnum):
    """How a copy came into view, if not by arriving in a folder that was being watched."""

    FIRST_RUN = "first_run"  # or its folder was given a role that teaches another label
    CREATED = "created"  # its folder is new, or renamed
    RENUMBERED = "renumbered"
    RELISTED = "relisted"  # renumbered, among mail that had been known by UID alone, and its date is in doubt
    RESTORED = "restored"  # back under an old UID, which no move can cause


class Displacement(StrEnum):
    """What became of the folder that a message was last seen in."""

    VANISHED = "vanished"
    RENUMBERED = "renumbered"


class Placer(StrEnum):
    """Who put a message where it is."""

    UNKNOWN = "unknown"  # it was there before hamkeep could judge it
    PROVIDER = "provider"
    HAMKEEP = "hamkeep"
    USER = "user"


@dataclass(frozen=True)
class Placement:
    """Where a message was last agreed to be. It outlasts the copies, since some clients delete first."""

    role: Role
    since: float
    by: Placer
    settled: bool = False  # staying here will teach nothing more
    missing_since: float | None = None  # live in two roles that disagree, or in none
    reversals: int = 0  # quick moves in a row between spam and not spam
    may_be_good: bool = False
    came_from: Role | None = None  # if the user moved it here
    folder: str | None = None  # of several, the one that it was last moved to


class UserMove(NamedTuple):
    """A move that the user made into an inbox or a kept folder."""

    key: bytes
    source: str | None  # None if it is not known
    target: str
    at: float  # when it was first seen there


class Flags(NamedTuple):
    seen: bool = False
    handled: bool = False  # flagged or answered
    deleted: bool = False
    # Keywords, which filters set as well as people.
    junk: bool = False
    not_junk: bool = False

    @property
    def touched(self) -> bool:
        return self.seen or self.handled or self.deleted


@dataclass(frozen=True)
class Copy:
    """One location of a message."""

    folder: str
    uid: int
    role: Role
    flags: Flags
    received_at: float  # INTERNALDATE
    found_at: float
    size: int = 0
    origin: Discovery | None = None
    saved_at: float | None = None  # SAVEDATE, where the server tells it
    brought: bool = False  # it turned up as an unidentified message left another folder


class MoveStatus(StrEnum):
    SENT = "sent"  # the server may or may not have acted
    REFUSED = "refused"
    UNCONFIRMED = "unconfirmed"  # it said OK but nothing arrived, as happens when the message has just gone
    DONE = "done"  # it moved or copied


@dataclass(frozen=True)
class PendingMove:
    """A move that hamkeep has decided on and not yet seen completed."""

    source: str
    uid: int | None  # None once the source folder's numbering is lost
    target: str
    target_role: Role
    target_uidnext: int  # the moved copy's UID is at least this
    by_copy: bool
    at: float
    entry: int  # the decision, in the history
    stage: MoveStatus = MoveStatus.SENT
    undoing: bool = False
    requested: bool = False  # the user asked for it, by `mark` or `undo`
    seen: bool | None = None  # whether to mark it read or unread on arrival


class Delivery(NamedTuple):
    """A verdict that hamkeep gave at delivery, and that would have a mail server file the message."""

    verdict: Verdict
    folder: str | None  # for good mail


@dataclass(frozen=True)
class Message:
    id: int
    key: bytes
    copies: tuple[Copy, ...]
    placement: Placement | None = None  # None on first sight
    pending_move: PendingMove | None = None
    displaced: Displacement | None = None
    received_at: float | None = None  # of the first copy
    lesson: Lesson | None = None
    request: "Entry | None" = None  # a mark to carry out, or if it is undone a move to take back
    is_digest: bool = False
    delivery: Delivery | None = None  # until its first step is taken


class Folder(NamedTuple):
    id: int
    name: str
    role: Role
    uidvalidity: int
    origin: Discovery  # of the copies whose UIDs are below `origin_uidnext`
    origin_uidnext: int
    highest_uid: int  # ever seen
    # The server's STATUS when the folder was last observed in full.
    uidnext: int | None
    messages: int | None
    unseen_departures: int = 0  # messages that have left unidentified, and are not accounted for yet
    gappiness: int = 0  # rises with each gap in its UIDs, and falls with each arrival without one
    filed_into: bool = False  # `file_into` names it


@dataclass(frozen=True)
class Health:
    """The state of the account as a whole."""

    first_run_at: float | None = None
    first_run_done: bool = False
    has_unidentified: bool = False  # the first run left old mail known by UID alone
    observed_at: float | None = None  # start of the last pass that saw every folder
    synced_at: float | None = None  # end of the last pass without an error
    error: str | None = None
    error_at: float | None = None
    failures: int = 0  # refused logins and requests to pause, in a row
    blocked_until: float | None = None  # no login before then, even from a new process
    refused_credential: bytes | None = None
    verified_inbox: int | None = None  # its UIDVALIDITY, when a master login was seen to open the right one
    blocks_to_apply: str | None = None  # entries of the block list, one a line, whose unread mail is to move
    # By the server's clock: the newest mail as of `observed_at`, and as of the first run.
    newest_received: float | None = None
    first_received: float | None = None
    # The last search for filing lessons, or None if the folders have changed since; and the last move in it.
    filing_swept_at: float | None = None
    filing_moves_seen: int | None = None
    # Where the last pass would have put spam and unsure mail, for verdicts given at delivery.
    spam_folder: str | None = None
    unsure_folder: str | None = None


@dataclass(frozen=True)
class DigestProgress:
    period_began: float | None = None  # None while none is scheduled
    told: int | None = None  # the last entry of the history that needs no more telling
    # Of the latest digest: its Message-ID until a pass has seen it, and the last entry that it covers.
    awaited_id: str | None = None
    telling: int | None = None
    inbox_uidnext: int | None = None  # from just before its APPEND, until that is answered
    retry_at: float | None = None
    refusal: str | None = None
    told_at: float | None = None  # when the last one arrived


class Event(StrEnum):
    SORTED = "sorted"
    LEARNED = "learned"
    RETRACTED = "retracted"
    MAY_BE_GOOD = "may_be_good"
    UNREADABLE = "unreadable"
    LEFT = "left"  # new in an inbox, and not sorted, since the user may have moved it there
    MARKED = "marked"  # with a reason, by answering it
    FILED = "filed"  # the user dragged it to a folder that is filed into, or back to the inbox
    LISTED = "listed"  # its sender was added to allow (ham) or block (spam), or with a reason taken off


@dataclass(frozen=True)
class Entry:
    """One line of the history."""

    at: float
    event: Event
    folder: str
    key: bytes | None = None
    sender: str = ""
    subject: str = ""
    verdict: Verdict | None = None  # for a lesson or a mark, its label
    score: float | None = None
    reason: str | None = None  # the rule that decided, or a lesson's source
    target: str | None = None
    lesson: int | None = None
    undone: bool = False
    id: int | None = None
    made_read: bool = False  # by `mark_spam_read`, as part of its move
    list_change: int | None = None  # for a mark, the entry that allowed or blocked its sender along with it
    replaces: int | None = None  # for an answer, the request that was still waiting when it was given
    warned: bool = False  # the message showed a sign of fraud
    filed_in: str | None = None  # the folder that hamkeep chose, or that the user did by a drag or a mark
    filing_reason: str | None = None  # why hamkeep chose it, in words
    filing_lesson: int | None = None

    @property
    def lessons(self) -> set[int]:
        return {number for number in (self.lesson, self.filing_lesson) if number}

    @property
    def held(self) -> bool:
        """Whether it went to Unsure only because its sender is a stranger."""
        return is_hold(self.reason)
