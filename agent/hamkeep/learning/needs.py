"""How far an account has come: how many lessons it needs before it moves mail, and in what way."""

from collections.abc import Mapping
from enum import StrEnum

from hamkeep.api import Label
from hamkeep.config.settings import FilterSettings
from hamkeep.learning import registry

MINIMUM_LESSONS = 10  # of each class
MINIMUM_HAM_ALONE = 50
_HAM = "ham (read mail in the inbox or your own folders)"
_SPAM = "spam (in the spam folder)"


class Stage(StrEnum):
    LEARNING = "learning"  # it moves nothing
    CAUTIOUS = "cautious"  # it sorts by good mail alone
    TRAINED = "trained"


def stage_of(learned: Mapping[Label, int], settings: FilterSettings) -> Stage:
    if min(learned[label] for label in Label) >= MINIMUM_LESSONS:
        return Stage.TRAINED
    enough = learned[Label.HAM] >= MINIMUM_HAM_ALONE and _can_do_without_spam(settings)
    return Stage.CAUTIOUS if enough else Stage.LEARNING


def lacking(learned: Mapping[Label, int], settings: FilterSettings) -> str | None:
    """What it needs before it moves mail, in words, or None if it has enough."""
    if stage_of(learned, settings) != Stage.LEARNING:
        return None
    ham, spam = (MINIMUM_LESSONS - learned[label] for label in Label)
    both = " and ".join(f"{count} more {what}" for count, what in ((ham, _HAM), (spam, _SPAM)) if count > 0)
    if spam <= 0 or not _can_do_without_spam(settings):
        return both
    shorter = f"{ham} more ham and {spam} more {_SPAM}" if ham > 0 else both
    return f"{MINIMUM_HAM_ALONE - learned[Label.HAM]} more {_HAM}, or {shorter}"


def outlook(learned: Mapping[Label, int], settings: FilterSettings) -> str | None:
    """Its stage and what that means, in words, or None once it is trained."""
    if needs := lacking(learned, settings):
        return f"learning: nothing is moved until it has {needs}"
    if stage_of(learned, settings) == Stage.TRAINED:
        return None
    return (
        "sorting cautiously, by who sent each message: the plainest spam goes to Spam, the rest to Unsure. "
        f"Drag {MINIMUM_LESSONS - learned[Label.SPAM]} more to Spam, and it goes by the words too"
    )


def _can_do_without_spam(settings: FilterSettings) -> bool:
    return any(
        not kind.needs_spam for name, kind in registry.installed().items() if name in settings.classifiers
    )
