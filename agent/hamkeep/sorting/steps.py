"""What `plan` can ask of `apply`."""

from dataclasses import dataclass

from hamkeep.api import Label
from hamkeep.store.records import Copy, Message, Placement, UserMove
from hamkeep.terms import Role, Source, Verdict


@dataclass(frozen=True)
class Sort:
    """New in an inbox: read it, and ask `conclude`."""


@dataclass(frozen=True)
class ReviewJunked:
    """New in the spam folder: read it, and ask `conclude`."""


@dataclass(frozen=True)
class Acknowledge:
    """The mail server has filed it by this verdict of hamkeep's. Read it, and log that as a move."""

    verdict: Verdict
    folder: str
    stayed: bool  # it is there still, and has no other copy


@dataclass(frozen=True)
class Learn:
    """For an inferred lesson, ask `conclude` first."""

    label: Label
    source: Source


@dataclass(frozen=True)
class Retract:
    """Take its lesson back."""


@dataclass(frozen=True)
class ApplyVerdict:
    verdict: Verdict
    move_to: Role | None
    folder: str | None = None  # to file it in


@dataclass(frozen=True)
class ListAsMayBeGood:
    """List it as "may be good"."""


@dataclass(frozen=True)
class Leave:
    """New in an inbox, but the user may have brought it there. Say so in the log."""


@dataclass(frozen=True)
class Mark:
    """Learn the label that the user gave it by `mark`, or the folder, or both."""

    label: Label | None
    move_to: Role | None
    folder: str | None = None


@dataclass(frozen=True)
class TakeBack:
    """Return it to where hamkeep moved it from."""


@dataclass(frozen=True)
class Dismiss:
    """Drop the user's request: there is nothing to move, or a drag has `overtaken` it."""

    overtaken: bool


@dataclass(frozen=True)
class Send:
    """Its move is still to be made."""


@dataclass(frozen=True)
class Remove:
    """A COPY has left this one over."""


@dataclass(frozen=True)
class SetSeen:
    seen: bool


@dataclass(frozen=True)
class Close:
    """Its pending move has come to an end."""

    moved: bool


Action = (
    Sort
    | ReviewJunked
    | Acknowledge
    | Learn
    | Retract
    | ApplyVerdict
    | ListAsMayBeGood
    | Leave
    | Mark
    | TakeBack
    | Dismiss
    | Send
    | Remove
    | SetSeen
    | Close
)


@dataclass(frozen=True)
class Step:
    message: Message
    placement: Placement | None
    action: Action | None = None
    copy: Copy | None = None  # the one to act on
    review_at: float | None = None  # when to plan again, even if nothing changes
    user_move: UserMove | None = None  # to record with the placement
