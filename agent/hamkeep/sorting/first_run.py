"""Learning from the mail that is already there. None of it is moved."""

from collections.abc import Collection
from itertools import accumulate

from hamkeep.api import Label
from hamkeep.batching import batches
from hamkeep.imap.mailbox import Fetched
from hamkeep.mail.extract import READ_LIMIT, read_message
from hamkeep.sorting.work import Work
from hamkeep.store.records import Copy, NewLesson
from hamkeep.terms import Role, Source

# For each class. With the glances that identify them, this stays far inside Gmail's 2,500 MB a day.
_MOST_LESSONS = 2000
_MOST_BYTES = 250_000_000
_BATCH = 50
LABEL_OF_ROLE = {Role.SPAM: Label.SPAM, Role.INBOX: Label.HAM, Role.KEPT: Label.HAM, Role.ALL_MAIL: Label.HAM}


def learn_what_is_there(work: Work, at: float, *, sparing: Collection[bytes] = ()) -> bool:
    """Returns whether it is complete. It is safe to repeat: what is already learned is not fetched again."""
    lessons, problems = work.state.lessons, len(work.problems)
    to_retry = False
    for label in Label:
        chosen = [(key, copy) for key, copy in candidates(work, label) if key not in sparing]
        for batch in work.progress(list(batches(reversed(chosen), _BATCH)), f"Reading {label}"):
            learned = lessons.standing_for([key for key, _ in batch])
            contents = work.read(copy for key, copy in batch if key not in learned)
            lessons.append(
                [
                    NewLesson(key, label, Source.FOUND, at, read_message(content.raw).pack())
                    for key, copy in batch
                    if isinstance(content := contents.get(copy), Fetched)
                ]
            )
            to_retry |= any(isinstance(content, float) for content in contents.values())
    return not to_retry and len(work.problems) == problems


def candidates(work: Work, label: Label) -> list[tuple[bytes, Copy]]:
    """The newest messages that can teach this label, newest first."""
    roles = [role for role, taught in LABEL_OF_ROLE.items() if taught == label]
    telling_copies = {}
    for ids in batches(work.state.messages.found(roles)):
        for message in work.state.messages.load(ids):
            for copy in message.copies:
                # Unread mail is no evidence: nobody has looked at it.
                telling = label == Label.SPAM or copy.flags.seen
                if telling and copy.role in roles and not copy.flags.deleted:
                    telling_copies[message.key] = copy
    newest = sorted(telling_copies.items(), key=lambda pair: (-pair[1].received_at, -pair[1].uid))[
        :_MOST_LESSONS
    ]
    totals = accumulate(min(copy.size, READ_LIMIT) for _, copy in newest)
    return [pair for pair, total in zip(newest, totals, strict=True) if total <= _MOST_BYTES]
