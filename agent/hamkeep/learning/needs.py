"""How many lessons an account needs before it moves mail."""

from collections.abc import Mapping

from hamkeep.api import Label

MINIMUM_LESSONS = 10  # of each class
_WHERE = {
    Label.HAM: "ham (read mail in the inbox or your own folders)",
    Label.SPAM: "spam (in the spam folder)",
}


def lacking(learned: Mapping[Label, int]) -> str | None:
    """In words, or None if it has enough."""
    short = {label: MINIMUM_LESSONS - learned[label] for label in Label}
    return (
        " and ".join(f"{count} more {_WHERE[label]}" for label, count in short.items() if count > 0) or None
    )
