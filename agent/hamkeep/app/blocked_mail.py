"""A newly blocked sender's unread mail that is already in the inbox."""

from collections.abc import Collection

from hamkeep.app.access import reading, writing
from hamkeep.app.list_entries import read_sender
from hamkeep.config import Account
from hamkeep.sorting.resorting import sort_again, unread_and_blocked
from hamkeep.sorting.sorter import Sorter
from hamkeep.store.database import has_database
from hamkeep.store.records import Entry
from hamkeep.terms import Progress, Verdict, no_progress
from hamkeep.training.registry import check_classifiers


def has_seen_the_inbox(account: Account) -> bool:
    if not has_database(account.directory):
        return False
    with reading(account) as state:
        return state.health.read().first_run_done


def request_blocked_mail_move(account: Account, sender: str) -> None:
    """For the page, which cannot wait. The next pass moves what is unread by then: see `app.passes`."""
    with writing(account) as state:
        state.health.set_block_to_apply(read_sender(sender), waiting=True)


def find_blocked_mail(account: Account, sender: str) -> list[bytes]:
    """Return the keys of those messages. Only the server knows what is unread by now."""
    check_classifiers(account)
    with Sorter(account) as sorter, sorter.visit() as health:
        snapshot = sorter.run_round(health, no_progress, judging=False)
        return [message.key for message in unread_and_blocked(sorter.tools, snapshot, sender)]


def move_blocked_mail(
    account: Account, sender: str, keys: Collection[bytes], progress: Progress = no_progress
) -> list[Entry]:
    """Sort those of them that are still unread as new mail would be. Returns the entries of their moves."""
    with Sorter(account) as sorter:
        with sorter.visit() as health:
            snapshot = sorter.run_round(health, progress, judging=False)
            found = [each for each in unread_and_blocked(sorter.tools, snapshot, sender) if each.key in keys]
            sort_again(sorter.tools, snapshot, found, report := sorter.report, progress)
        entries = [*report.entries, *sorter.run_pass(judging=False, progress=progress).entries]  # ends a COPY
        if report.problems:
            raise report.problems[0]
    return [
        entry for entry in entries if entry.key in keys and entry.verdict == Verdict.SPAM and entry.target
    ]
