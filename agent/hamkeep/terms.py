"""The vocabulary that every layer shares."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Protocol, TypeVar

T = TypeVar("T")


class Label(StrEnum):
    HAM = "ham"
    SPAM = "spam"


class Verdict(StrEnum):
    HAM = "ham"
    UNSURE = "unsure"
    SPAM = "spam"


LIST_NAMES = {Verdict.HAM: "allow", Verdict.SPAM: "block"}
# The reasons with which `hold_strangers` moves mail to Unsure, and back. The history stores them.
HELD = "held: new sender"
RELEASED = "you have let this sender in"


def is_hold(reason: str | None) -> bool:
    """After `HELD` comes the writer's address, if they wrote through another."""
    return reason is not None and reason.startswith(HELD)


class Source(StrEnum):
    """Where a lesson's label came from."""

    USER = "user"  # a move
    TRAINED = "trained"  # `hamkeep train`
    FOUND = "found"  # in its folder on the first run
    KEPT = "kept"  # read, and kept for the settling period
    UNREAD = "unread"  # never read, and kept for weeks
    DELETED = "deleted"  # moved from Unsure to Trash, unread
    PROVIDER = "provider"  # first seen in the spam folder
    VERDICT = "verdict"  # hamkeep's own Spam verdict, uncorrected for the settling period

    @property
    def inferred(self) -> bool:
        return self not in (Source.USER, Source.TRAINED)


class Role(StrEnum):
    """What a folder is for."""

    INBOX = "inbox"
    SPAM = "spam"
    UNSURE = "unsure"
    KEPT = "kept"
    ALL_MAIL = "all_mail"  # Gmail's: the only place where archived mail shows
    TRASH = "trash"
    SENT = "sent"
    DRAFTS = "drafts"
    UNCLEAR = "unclear"  # it may hold spam, so it teaches nothing until the user says
    VIEW = "view"
    IGNORED = "ignored"


class Progress(Protocol):
    """Wraps long work, so that a terminal can show a bar."""

    def __call__(self, items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]: ...


def no_progress(items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    return items
