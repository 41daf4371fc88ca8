"""Getting the mailbox to follow what the user has asked for."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hamkeep.config import Account
from hamkeep.errors import HamkeepError
from hamkeep.service.presence import ask_service
from hamkeep.sorting.sorter import Sorter
from hamkeep.terms import Progress, no_progress
from hamkeep.training.registry import check_classifiers


@contextmanager
def own_passes(account: Account, progress: Progress = no_progress) -> Iterator[Callable[[], object]]:
    """For a command, which can wait. Each call takes its turn at the server, and sorts no new mail."""
    check_classifiers(account)
    with Sorter(account) as sorter:
        yield lambda: sorter.run_pass(judging=False, progress=progress)


def attempt(make_pass: Callable[[], object]) -> HamkeepError | None:
    """Returns the failure, for a command that can save the user's word without the server."""
    try:
        make_pass()
    except HamkeepError as failure:
        return failure
    return None


def ask_for_pass(account: Account) -> bool:
    """For the page, which cannot wait. Returns whether a service runs the account."""
    return ask_service(account.directory.parent, account.name)
