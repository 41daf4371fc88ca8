"""The whole job: a corpus's first 500 messages as existing folders, and the next 500 delivered."""

from collections import Counter

from hamkeep.api import Label
from tests.benchmarks.service_rig import Figure
from tests.support.agent import key_of
from tests.support.user import WAYS


def real_mail(rig):
    agent = rig.account(lessons=0)
    user = agent.user
    rig.file(user, rig.mail(500))
    before = user.snapshot()
    agent.cli("run", "--once")
    changed = len(set(before) ^ set(user.snapshot()))
    yield Figure("First run: messages moved or changed", str(changed), "none", changed == 0)

    labels = {key_of(user.deliver(raw)): label for label, raw in rig.mail(500)}
    before, log = user.snapshot(), agent.lesson_log()
    for _ in range(2):
        agent.cli("run", "--once")
    after = user.snapshot()
    places = Counter((labels.get(key_of(stored.raw)), stored.folder) for stored in after)
    totals = Counter(labels.values())

    def share(label, folder, target="", least=0, most=100):
        number = places[label, folder]
        percent = 100 * number / totals[label]
        value = f"{number} of {totals[label]} ({percent:.1f}%)"
        return Figure(f"New {label} in {folder}", value, target, least <= percent <= most)

    yield share(Label.SPAM, "Junk", "70% or more", least=70)
    yield share(Label.SPAM, "Unsure")
    yield share(Label.SPAM, "INBOX", "5% at most", most=5)
    yield share(Label.HAM, "INBOX", "90% or more", least=90)
    yield share(Label.HAM, "Unsure")
    yield share(Label.HAM, "Junk", "2 at most", most=100 * 2 / totals[Label.HAM])
    changed = (_contents(before) - _contents(after)).total() + (_contents(after) - _contents(before)).total()
    yield Figure("Bytes, flags or dates changed", str(changed), "none", changed == 0)
    taught = len(agent.lesson_log()) - len(log)
    yield Figure("Lessons from hamkeep's own moves", str(taught), "none", taught == 0)

    junked = [stored.raw for stored in after if stored.folder == "Junk" and key_of(stored.raw) in labels]
    for way, raw in zip(WAYS, junked, strict=False):
        log = agent.lesson_log()
        for _ in user.drag_in_steps(raw, "INBOX", way, "Junk"):
            agent.cli("run", "--once")
        for _ in range(2):
            agent.cli("run", "--once")
        taught, where = [label for _, label, _ in agent.lesson_log()[len(log) :]], user.where(raw)
        value = f"learned {taught}, in {where} after restarts"
        yield Figure(
            f"Rescue by {way}", value, "one lesson; it stays", (taught, where) == (["ham"], ["INBOX"])
        )


def _contents(snapshot):
    return Counter((stored.raw, stored.flags, stored.received) for stored in snapshot)
