"""What a pass works with. None of it belongs to one pass."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from hamkeep.config import Account
from hamkeep.filter.filter import Filter
from hamkeep.imap.mailbox import Mailbox
from hamkeep.sorting.journal import Journal
from hamkeep.store.state import AccountState
from hamkeep.training.learner import Learner

BULK = 50  # messages to read in one pass


class Effort(Enum):
    ORDINARY = auto()
    BULK = auto()


# Called before costly work. The service may stop the pass there, and make it again when it has room.
Announce = Callable[[Effort], None]


@dataclass(frozen=True)
class Tools:
    account: Account
    state: AccountState
    mailbox: Mailbox
    learner: Learner
    journal: Journal
    clock: Callable[[], float]
    announce: Announce
    dry_run: bool
    filter_type: type[Filter]

    def filter(self, *, scoring: bool = True) -> Filter:
        """Return the filter of the latest model and today's senders. Without `scoring`, only rules apply."""
        account, model = self.account, self.learner.model if scoring else None
        return self.filter_type.for_account(account, self.state.database, model, learning=not model)
