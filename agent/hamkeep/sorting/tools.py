"""What a pass works with. None of it belongs to one pass."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from hamkeep.config import Account
from hamkeep.imap.mailbox import Mailbox
from hamkeep.sorting.journal import Journal
from hamkeep.store.state import AccountState
from hamkeep.training.learner import Learner

BULK = 50  # messages to read in one pass


class Effort(Enum):
    ORDINARY = auto()
    BULK = auto()
    REBUILD = auto()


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
