"""When a digest is due, and getting it into the inbox no more than once.

A digest is recorded before it is sent, and its news counts as told only once it is known to have arrived.
"""

import time
from collections.abc import Callable

from hamkeep.app.digest.news import Link, News, gather
from hamkeep.config import Account
from hamkeep.config.settings import DAY
from hamkeep.imap.errors import Refused
from hamkeep.mail.digests import new_digest_id
from hamkeep.sorting.sorter import Sorter
from hamkeep.store.database import has_database
from hamkeep.store.records import DigestProgress
from hamkeep.training.registry import check_classifiers

# Asked only when a digest is composed. Its answer is None if the page is off.
LinksFor = Callable[[Account], Link | None]
Sleep = Callable[[float], object]

_INBOX = "INBOX"
_WEEK = 7 * DAY
_RETRY_SECONDS = 900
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
    if progress.inbox_uidnext is None and not _is_due(progress, period, clock()):
        if progress.refusal:  # the good pass has cleared it, but it still holds
            state.health.update(error=progress.refusal, error_at=clock())
        return
    with sorter.visit():
        _settle_unanswered(sorter, sleep)
        if _is_due(progress := state.digests.read(), period, clock()):
            _send(sorter, links_for, _next_period(progress.period_began, period, clock()))


def send_now(account: Account, links_for: LinksFor | None = None) -> News | None:
    """Returns None if there is nothing new. The schedule stays as it is."""
    if not has_database(account.directory):
        return None
    check_classifiers(account)
    with Sorter(account) as sorter:
        with sorter.visit():
            _settle_unanswered(sorter, time.sleep)
        sorter.run_pass(judging=False)  # to see what the user has dealt with
        with sorter.visit():
            began = sorter.state.digests.read().period_began
            return _send(sorter, links_for, (began or time.time()) if account.digest else None)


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


def _send(sorter: Sorter, links_for: LinksFor | None, period_began: float | None) -> News | None:
    account, digests, now = sorter.account, sorter.state.digests, sorter.tools.clock()
    progress = digests.read()
    told, latest = progress.told, digests.last_entry()
    if told is None or (account.digest and progress.period_began is None):
        # The first one looks back over one period, but at least a day and at most a week.
        span = min(max(account.digest or _WEEK, DAY), _WEEK)
        told = max(told or 0, digests.last_entry(until=now - span))
    schedule = {"period_began": period_began, "retry_at": None, "refusal": None}
    if not (news := gather(account, sorter.state, told, latest)):
        digests.update(**schedule, told=latest, telling=latest)
        return None

    from hamkeep.app.digest.letter import compose  # Jinja is slow to load, and seldom needed

    message_id = new_digest_id()
    raw = compose(news, account.address, message_id, now, links_for(account) if links_for else None)
    uidnext = _inbox_uidnext(sorter)
    if progress.retry_at is not None:  # a server that hangs up on every APPEND must not get one a pass
        schedule["retry_at"] = now + _RETRY_SECONDS
    digests.update(**schedule, told=told, telling=latest, awaited_id=message_id, inbox_uidnext=uidnext)
    try:
        sorter.tools.mailbox.append(_INBOX, raw, "adding the digest")
    except Refused as refusal:
        _settle(sorter, now + _RETRY_SECONDS, str(refusal))
        raise
    digests.update(told=latest, inbox_uidnext=None, retry_at=None)
    sorter.tools.journal.say(f"put a digest in the inbox: {news.headline}")
    return news


def _settle_unanswered(sorter: Sorter, sleep: Sleep) -> None:
    if (progress := sorter.state.digests.read()).inbox_uidnext is not None:
        sleep(_GRACE_SECONDS)
        _settle(sorter, progress.retry_at or sorter.tools.clock())


def _settle(sorter: Sorter, retry_at: float, refusal: str | None = None) -> None:
    """Try again only if nothing at all has come to the inbox: the user may have deleted it unseen.

    Otherwise a pass will find it, or its news goes into the next one.
    """
    digests = sorter.state.digests
    surely_missing = 0 < _inbox_uidnext(sorter) == digests.read().inbox_uidnext
    digests.update(inbox_uidnext=None, retry_at=retry_at if surely_missing else None, refusal=refusal)


def _inbox_uidnext(sorter: Sorter) -> int:
    return sorter.tools.mailbox.status(_INBOX).uidnext
