"""How far an account has come: how many lessons it needs before it moves mail, and in what way."""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from hamkeep.config.settings import Account, FilterSettings
from hamkeep.terms import Label

MINIMUM_LESSONS = 10  # of each class
MINIMUM_HAM_ALONE = 50
_HAM = "ham (read mail in the inbox or your own folders)"
_SPAM = "spam (in the spam folder)"
_LEARNING, _NOTHING_MOVED = "learning: {} until it has {}", "nothing is moved"
_CAUTIOUS = (
    "sorting cautiously, by general knowledge: the plainest spam goes to Spam, the rest to Unsure. "
    "Drag {} more to Spam, and it learns the words of your own mail too"
)


class Stage(StrEnum):
    LEARNING = "learning"  # it moves nothing by its score
    CAUTIOUS = "cautious"  # it sorts by good mail alone
    TRAINED = "trained"


class Readiness(NamedTuple):
    stage: Stage
    lacking: str | None = None  # what it needs before it moves mail, in words
    outlook: str | None = None  # its stage and what that means, in words, until it is trained

    @property
    def can_sort(self) -> bool:
        return self.stage != Stage.LEARNING

    def outlook_for(self, account: Account) -> str | None:
        """Return `outlook`, allowing for `hold_strangers`."""
        return (
            self.outlook if self.can_sort else _LEARNING.format(moved_while_learning(account), self.lacking)
        )


def moved_while_learning(account: Account) -> str:
    return "only mail from new senders is moved" if account.hold_strangers else _NOTHING_MOVED


def readiness(learned: Mapping[Label, int], settings: FilterSettings) -> Readiness:
    ham, spam = (MINIMUM_LESSONS - learned[label] for label in Label)
    if max(ham, spam) <= 0:
        return Readiness(Stage.TRAINED)
    needs = " and ".join(f"{count} more {what}" for count, what in ((ham, _HAM), (spam, _SPAM)) if count > 0)
    if spam > 0 and _can_do_without_spam(settings):
        ham_alone = MINIMUM_HAM_ALONE - learned[Label.HAM]
        if ham_alone <= 0:
            return Readiness(Stage.CAUTIOUS, outlook=_CAUTIOUS.format(spam))
        shorter = f"{ham} more ham and {spam} more {_SPAM}" if ham > 0 else needs
        needs = f"{ham_alone} more {_HAM}, or {shorter}"
    return Readiness(Stage.LEARNING, needs, _LEARNING.format(_NOTHING_MOVED, needs))


def lacking(learned: Mapping[Label, int], settings: FilterSettings) -> str | None:
    return readiness(learned, settings).lacking


def _can_do_without_spam(settings: FilterSettings) -> bool:
    from hamkeep.training import registry  # a trained account's `status` loads no plugin

    return any(
        not kind.needs_spam for name, kind in registry.installed().items() if name in settings.classifiers
    )
