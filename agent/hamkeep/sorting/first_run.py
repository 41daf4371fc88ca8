"""Learning from the mail that is already there. None of it is moved."""

from collections.abc import Callable, Collection
from itertools import accumulate

from hamkeep.api import Label
from hamkeep.batching import batches
from hamkeep.imap.mailbox import Fetched
from hamkeep.learning import policy
from hamkeep.mail.extract import READ_LIMIT, Extract
from hamkeep.sorting.work import Work
from hamkeep.store.records import Copy, NewLesson
from hamkeep.terms import Role, Source

# For each class. With the glances that identify them, this stays far inside Gmail's 2,500 MB a day.
_MOST_LESSONS = 2000
_MOST_BYTES = 250_000_000
_MOST_UNREAD = 500
_BATCH = 50
LABEL_OF_ROLE = {Role.SPAM: Label.SPAM, Role.INBOX: Label.HAM, Role.KEPT: Label.HAM, Role.ALL_MAIL: Label.HAM}


def learn_what_is_there(work: Work, at: float, *, sparing: Collection[bytes] = ()) -> bool:
    """Returns whether it is complete. It is safe to repeat: what is already learned is not fetched again."""
    problems, to_retry = len(work.problems), False
    for label in Label:
        chosen = [(key, copy) for key, copy in candidates(work, label) if key not in sparing]
        for batch in work.progress(list(batches(reversed(chosen), _BATCH)), f"Reading {label}"):
            extracts, incomplete = _read_unlearned(work, batch)
            work.state.lessons.append(
                [NewLesson(key, label, Source.FOUND, at, each.pack()) for key, each in extracts]
            )
            to_retry |= incomplete
    if to_retry or len(work.problems) > problems:
        return False
    _learn_unread(work, at, sparing)
    return len(work.problems) == problems


def candidates(work: Work, label: Label) -> list[tuple[bytes, Copy]]:
    """The newest messages that can teach this label, newest first."""
    return _newest(work, label, lambda copy: label == Label.SPAM or copy.flags.seen, _MOST_LESSONS)


def _learn_unread(work: Work, at: float, sparing: Collection[bytes]) -> None:
    """Newsletters that are kept but never opened. All are judged by the model of the other lessons."""
    settled = work.started - work.account.filter.settling_period
    unread = _newest(
        work, Label.HAM, lambda copy: not copy.flags.seen and copy.received_at < settled, _MOST_UNREAD
    )
    unread = [(key, copy) for key, copy in unread if key not in sparing]
    if not unread or not work.learner.ready:
        return
    accepted = [
        NewLesson(key, Label.HAM, Source.UNREAD, at, extract.pack())
        for batch in work.progress(list(batches(reversed(unread), _BATCH)), "Reading unread mail")
        for key, extract in _read_unlearned(work, batch)[0]
        if policy.accepts(Source.UNREAD, Label.HAM, work.learner.judge(extract))
    ]
    work.state.lessons.append(accepted)


def _read_unlearned(work: Work, batch: list[tuple[bytes, Copy]]) -> tuple[list[tuple[bytes, Extract]], bool]:
    """Also returns whether any must be tried again."""
    learned = work.state.lessons.standing_for([key for key, _ in batch])
    contents = work.read(copy for key, copy in batch if key not in learned)
    fetched = [(key, content) for key, copy in batch if isinstance(content := contents.get(copy), Fetched)]
    to_retry = any(isinstance(content, float) for content in contents.values())
    return [(key, work.receive(content.raw)) for key, content in fetched], to_retry


def _newest(work: Work, label: Label, telling: Callable[[Copy], bool], most: int) -> list[tuple[bytes, Copy]]:
    roles = [role for role, taught in LABEL_OF_ROLE.items() if taught == label]
    copies = {
        message.key: copy
        for ids in batches(work.state.messages.found(roles))
        for message in work.state.messages.load(ids)
        for copy in message.copies
        if copy.role in roles and not copy.flags.deleted and telling(copy)
    }
    newest = sorted(copies.items(), key=lambda pair: (-pair[1].received_at, -pair[1].uid))[:most]
    totals = accumulate(min(copy.size, READ_LIMIT) for _, copy in newest)
    return [pair for pair, total in zip(newest, totals, strict=True) if total <= _MOST_BYTES]
