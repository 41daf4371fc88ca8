"""Decisions, as entries in the history and as one log line each."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from hamkeep.errors import gist
from hamkeep.printable import printable
from hamkeep.store.activity import ActivityLog
from hamkeep.store.records import Entry, Event
from hamkeep.terms import LIST_NAMES, Source, Verdict

logger = logging.getLogger(__name__)

TEXT_LIMIT = 200
_PREVIEW_LIMIT = 500
_WHY_LEARNED = {
    Source.USER: "you moved it to {}",
    Source.UNREAD: "kept unread in {}",
    Source.DELETED: "moved unread from the unsure folder to {}",
    Source.KEPT: "read and kept in {}",
    Source.PROVIDER: "first seen in {}",
    Source.VERDICT: "left in {}",
}


def describe(entry: Entry, *, dry_run: bool = False) -> str:
    """What happened, in a few words."""
    verb = "would move to" if dry_run else "moved to"
    match entry.event:
        case Event.SORTED if entry.target and entry.filed_in:
            filed = f"{'would file' if dry_run else 'filed'} in {entry.target}"
            return f"{entry.verdict} ({_basis(entry)}), {filed} ({entry.filing_reason})"
        case Event.SORTED if entry.held and entry.target:
            return f"held (new sender), {verb} {entry.target}"
        case Event.SORTED:
            outcome = f"{verb} {entry.target}" if entry.target else f"left in {entry.folder}"
            return f"{entry.verdict} ({_basis(entry)}), {outcome}"
        case Event.LEARNED:
            why = _WHY_LEARNED[Source(entry.reason or "")].format(entry.folder)
            return f"{'would learn' if dry_run else 'learned'} {entry.verdict}: {why}"
        case Event.RETRACTED if entry.reason:
            return "unlearned: you dropped the lesson"
        case Event.RETRACTED:
            return f"{'would unlearn' if dry_run else 'unlearned'}: you moved it to {entry.folder}"
        case Event.MAY_BE_GOOD:
            return f"may be good ({_basis(entry)}), but the provider put it in {entry.folder}"
        case Event.LEFT:
            return f"not sorted: you may have moved it to {entry.folder} yourself"
        case Event.FILED:
            return f"{'would learn' if dry_run else 'learned'} its folder: you moved it to {entry.folder}"
        case Event.MARKED if entry.filed_in:
            return f"you filed it in {entry.filed_in}"
        case Event.MARKED:
            act = "you answered it, so it is ham" if entry.reason else f"you marked it as {entry.verdict}"
            return f"{act}, {verb} {entry.target}" if entry.target else act
        case Event.LISTED:
            name = LIST_NAMES[entry.verdict or Verdict.SPAM]
            return f"taken off the {name} list" if entry.reason else f"added to the {name} list"
        case Event.UNREADABLE:
            return f"{entry.reason} in {entry.folder} cannot be fetched, and is left alone"


def _basis(entry: Entry) -> str:
    return entry.reason or ("by its keyword" if entry.score is None else f"{entry.score:.3f}")


class Journal:
    def __init__(self, account_name: str, activity: ActivityLog, *, dry_run: bool) -> None:
        self._name = account_name
        self._activity = activity
        self._dry_run = dry_run
        self._said: set[str] = set()

    def record(
        self, entry: Entry, explanation: Mapping[str, Any] | None = None, text: str | None = None
    ) -> Entry:
        entry = replace(
            entry, sender=printable(entry.sender, TEXT_LIMIT), subject=printable(entry.subject, TEXT_LIMIT)
        )
        return replace(
            entry, id=self._activity.add(entry, explanation, text and printable(text, _PREVIEW_LIMIT))
        )

    def announce(self, entry: Entry) -> None:
        number = "" if self._dry_run else f"entry {entry.id}: "
        what = describe(entry, dry_run=self._dry_run)
        if entry.event == Event.UNREADABLE:
            logger.warning("%s: %s%s", self._name, number, printable(what))
        else:
            self.say(f"{number}{what} | {printable(entry.sender, 60)} | {printable(entry.subject, 80)}")

    def say(self, text: str) -> None:
        logger.info("%s: %s", self._name, printable(text))

    def warn_once(self, text: str) -> None:
        """For what would otherwise be repeated on every poll."""
        self.say_once(text, logging.WARNING)

    def say_once(self, text: str, level: int = logging.INFO) -> None:
        if gist(text) not in self._said:
            self._said.add(gist(text))
            logger.log(level, "%s: %s", self._name, printable(text))
