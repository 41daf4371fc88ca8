"""When a digest is due, and getting it into the inbox no more than once.

A digest is recorded before it is sent, and its news counts as told only once it is known to have arrived.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from hamkeep.app.digest.inboxes import Inbox, OthersInbox
from hamkeep.app.digest.news import Link, News, gather
from hamkeep.config import Account
from hamkeep.config.settings import DAY
from hamkeep.errors import HamkeepError
from hamkeep.imap.errors import ConnectionLost, Refused
from hamkeep.mail.digests import new_digest_id
from hamkeep.sorting.sorter import Sorter
from hamkeep.store.database import StoreFailed, has_database
from hamkeep.store.records import DigestProgress
from hamkeep.training.registry import check_classifiers

# Asked only when a digest is composed. Its answer is None if the page is off.
LinksFor = Callable[[Account], Link | None]
Sleep = Callable[[float], object]

_WEEK = 7 * DAY
_REMINDER_AFTER = 6.5 * DAY  # so that a daily or weekly digest brings one each week
_RETRY_SECONDS = 900
_REST_FOR_EACH_SECOND = 15  # spent waiting for another account's server, while this one's mail waits too
_GRACE_SECONDS = 3.0  # a server finishes an APPEND after its client has died
_MOST_EARLY = 60  # seconds; a daily cron job gets here a little sooner on some days than on others


def send_if_due(sorter: Sorter, links_for: LinksFor | None = None, sleep: Sleep = time.sleep) -> None:
    """After a good pass. While none is due, this reads one row."""
    state, period, clock = sorter.state, sorter.account.digest, sorter.tools.clock
    if sorter.tools.dry_run:
        return
    progress = state.digests.read()
    if period is None:
        if progress.period_began is not None:  # so that it starts afresh if it is turned on again
            state.digests.update(period_began=None, retry_at=None, refusal=None)
        return
    # Another account's server has failed, and it is too soon to try it again.
    resting = (
        sorter.account.digest_to
        and progress.refusal
        and 0 < (progress.retry_at or 0) - clock() <= _RETRY_SECONDS
    )
    if resting or (progress.inbox_uidnext is None and not _is_due(progress, period, clock())):
        if progress.refusal:  # the good pass has cleared it, but it still holds
            state.health.update(error=progress.refusal, error_at=clock())
        return
    with _visit(sorter) as inbox:
        _settle_unanswered(sorter, inbox, sleep)
        if _is_due(progress := state.digests.read(), period, clock()):
            _send(sorter, inbox, links_for, _next_period(progress.period_began, period, clock()))


def send_now(account: Account, links_for: LinksFor | None = None) -> News | None:
    """Returns None if there is nothing new. The schedule stays as it is."""
    if not has_database(account.directory):
        return None
    check_classifiers(account)
    with Sorter(account) as sorter:
        with _visit(sorter) as inbox:
            _settle_unanswered(sorter, inbox, time.sleep)
        sorter.run_pass(judging=False)  # to see what the user has dealt with
        with _visit(sorter) as inbox:
            began = sorter.state.digests.read().period_began
            return _send(sorter, inbox, links_for, (began or time.time()) if account.digest else None)


@contextmanager
def _visit(sorter: Sorter) -> Iterator[Inbox]:
    """Yield the inbox for its digest. Any failure of another's is a refusal, which stops no sorting."""
    with sorter.visit():
        if not (receiver := sorter.account.digest_receiver):
            yield Inbox(sorter.tools.mailbox)
            return
        digests, clock = sorter.state.digests, sorter.tools.clock
        began = clock()
        try:
            with closing(OthersInbox(receiver, clock)) as inbox:
                yield inbox
        except StoreFailed:
            raise
        except HamkeepError as error:
            wait = _RETRY_SECONDS
            if isinstance(error, ConnectionLost):
                wait = min(wait, _REST_FOR_EACH_SECOND * int(clock() - began))
            refusal = Refused(f"the digest for {inbox.name} has to wait: {error}")
            digests.update(refusal=str(refusal), retry_at=max(clock() + wait, digests.read().retry_at or 0))
            raise refusal from None


def _is_due(progress: DigestProgress, period: float, now: float) -> bool:
    if progress.period_began is None or now < progress.period_began - period:  # or the clock was set back
        return True
    if progress.retry_at is not None and now >= progress.retry_at:
        return True
    return now >= progress.period_began + period - min(_MOST_EARLY, period / 100)


def _next_period(began: float | None, period: float, now: float) -> float:
    """It keeps its time of day, unless that would bring the next one soon after this."""
    if began is None or not -0.01 <= (periods := (now - began) / period) < 1.25:
        return now
    return began + period if periods >= 0.99 else began  # a retry


def _send(
    sorter: Sorter, inbox: Inbox, links_for: LinksFor | None, period_began: float | None
) -> News | None:
    account, digests, now = sorter.account, sorter.state.digests, sorter.tools.clock()
    progress = digests.read()
    told, latest = progress.told, digests.last_entry()
    if told is None or (account.digest and progress.period_began is None):
        # The first one looks back over one period, but at least a day and at most a week.
        span = min(max(account.digest or _WEEK, DAY), _WEEK)
        told = max(told or 0, digests.last_entry(until=now - span))
    schedule = {"period_began": period_began, "retry_at": None, "refusal": None}
    remind_at = now if abs(now - (progress.told_at or 0)) >= _REMINDER_AFTER else None
    if not (news := gather(account, sorter.state, told, latest, remind_at)):
        digests.update(**schedule, told=latest, telling=latest)
        return None

    from hamkeep.app.digest.letter import compose  # Jinja is slow to load, and seldom needed

    message_id = new_digest_id()
    reader = account.digest_receiver or account
    raw = compose(news, reader.address, message_id, now, links_for(account) if links_for else None)
    if account.digest_to:  # its server may be down for longer than a first digest looks back
        digests.update(period_began=period_began, told=told, retry_at=now)
    uidnext = inbox.uidnext()
    if progress.retry_at is not None:  # a server that hangs up on every APPEND must not get one a pass
        schedule["retry_at"] = now + _RETRY_SECONDS
    digests.update(**schedule, told=told, telling=latest, awaited_id=message_id, inbox_uidnext=uidnext)
    try:
        inbox.append(raw, message_id)
    except Refused as refusal:
        _settle(sorter, inbox, now + _RETRY_SECONDS, str(refusal))
        raise
    awaited_id = None if account.digest_to else message_id  # by this account's own passes
    digests.update(told=latest, told_at=now, awaited_id=awaited_id, inbox_uidnext=None, retry_at=None)
    sorter.tools.journal.say(f"put a digest in {inbox.name}: {news.headline}")
    return news


def _settle_unanswered(sorter: Sorter, inbox: Inbox, sleep: Sleep) -> None:
    if (progress := sorter.state.digests.read()).inbox_uidnext is not None:
        inbox.open()
        sleep(_GRACE_SECONDS)
        _settle(sorter, inbox, progress.retry_at or sorter.tools.clock())


def _settle(sorter: Sorter, inbox: Inbox, retry_at: float, refusal: str | None = None) -> None:
    """Try again only if it is missing. In doubt, a pass will find it, or its news goes into the next."""
    digests = sorter.state.digests
    progress = digests.read()
    message_id = progress.awaited_id or ""
    if arrived := inbox.has_arrived(message_id, progress.inbox_uidnext or 0):
        digests.note_arrival(message_id)
    else:
        digests.update(inbox_uidnext=None, retry_at=None if arrived is None else retry_at, refusal=refusal)
