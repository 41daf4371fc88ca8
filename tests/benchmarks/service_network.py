"""Round trips: the time over a slow link, less that over a direct one, in units of the link's delay."""

import time
from statistics import median

from imapclient import SEEN

from hamkeep.api import Label
from tests.benchmarks.processes import wait_until_quiet
from tests.benchmarks.service_rig import Figure, count, timed
from tests.benchmarks.slow_link import SlowLink
from tests.support.clock import DAY

EACH_WAY = 0.075
_FOLDERS = 60


def network(rig):
    old_mail = rig.mail(500)
    filed = [raw for label, raw in rig.mail(400) if label == Label.HAM]
    ham, spam = (
        [raw for label, raw in rig.mail(2000) if label == wanted] for wanted in (Label.HAM, Label.SPAM)
    )
    # A little more than a third is spam, so that at least a third is moved.
    backlog = [spam.pop() if number % 20 < 7 else ham.pop() for number in range(500)]
    (*direct, _), (*slow, moved) = (_times(rig, delay, old_mail, filed, backlog) for delay in (0, EACH_WAY))
    targets = {
        f"First run: 500 messages and {_FOLDERS} more folders": 100,
        f"A backlog of 500, {moved} of them moved": 70,
        "From delivery to Spam": 6,
    }
    for (what, target), near, far in zip(targets.items(), direct, slow, strict=True):
        trips = (far - near) / (2 * EACH_WAY)
        yield Figure(
            what, f"{trips:.1f} round trips ({far:.2f} s, direct {near:.2f} s)", str(target), trips <= target
        )


def _times(rig, delay, old_mail, filed, backlog):
    agent = rig.account(lessons=0)
    user = agent.user
    rig.file(user, old_mail)
    for number in range(_FOLDERS):
        user.create(f"Project {number}")
        for raw in filed[3 * number : 3 * number + 3]:
            user.deliver(raw, f"Project {number}", flags=[SEEN], age=30 * DAY)
    with SlowLink(rig.server.tls_port, delay) as link:
        agent.configure(port=link.port)
        first_run = timed(lambda: agent.cli("run", "--once"))
        before = count(user, "INBOX") + len(backlog)
        for raw in backlog:
            user.deliver(raw)
        catching_up = timed(lambda: agent.cli("run", "--once"))
        moved = before - count(user, "INBOX")
        with agent.service() as service:
            time.sleep(3)
            wait_until_quiet(service.process.pid)
            # Mail that is known to be moved, as another delivery.
            again = [
                b"Received: by relay.example.org\r\n" + stored.raw for stored in user.listing("Junk")[-7:]
            ]
            user.imap.unselect_folder()  # or its STATUS would be stale
            delivery = median(time.sleep(1.5) or rig.seconds_to_spam(user, raw) for raw in again)
    return first_run, catching_up, delivery, moved
