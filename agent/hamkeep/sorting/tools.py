"""What a pass works with. None of it belongs to one pass."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from hamkeep.config import Account
from hamkeep.filter.filing import folder_chooser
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

    def filter(self, *, scoring: bool = True, filing: bool = False) -> Filter:
        """Return the filter of the latest model and today's senders. Without `scoring`, only rules apply."""
        account, model = self.account, self.learner.model if scoring else None
        filer = self.learner.filing if filing and model else None
        choose_folder = folder_chooser(account, self.state.filings, filer.model()) if filer else None
        return self.filter_type.for_account(
            account, self.state.database, model, learning=not model, choose_folder=choose_folder
        )
