"""What a changed label costs an account with a full lesson log, and the accounts beside it.

Each hamkeep learns the same mail into a state folder of its own. A rebuild's CPU time runs from the user's
drag until a new model has been saved and the service is quiet, and so includes one delivery.
"""

import shutil
import time
from contextlib import ExitStack, suppress
from statistics import median
from typing import NamedTuple

from tests.benchmarks.processes import PeakMemory, cpu_seconds, megabytes, wait_until_quiet
from tests.benchmarks.service_rig import Figure, against_older
from tests.support.agent import wait_for, write_config
from tests.support.servers import scratch_directory
from tests.support.user import User

LESSONS = 20_000
CPU_TARGET = 0.25  # of 0.2.0's
_IN_THE_MAILBOX = 100  # lessons of each class; `train` gives the rest
_TRIALS = 5
_NOTICE_SECONDS = 1  # by then the service has seen a drag


class _Rebuild(NamedTuple):
    delivery: float  # seconds to Spam, just after the drag
    cpu: float


def full_log(rig):
    folders = _folders_to_train_on(rig)
    older = rig.older and _older_rebuild(rig, folders)
    agent = _full_account(rig, rig.program, folders)
    others = _copies(rig, agent, 2)
    lessons = sum(agent.status()["learned"].values())

    with agent.service() as service, PeakMemory(service.process.pid) as peak:
        usual = _usual_delivery(rig, service, agent.user)
        first = _rebuild(rig, service, agent)
        second = _rebuild(rig, service, agent, pause=_NOTICE_SECONDS)
        afterwards = megabytes(service.process.pid)
    yield Figure(
        f"{lessons:,} lessons: memory",
        f"{afterwards:.0f} MB after a rebuild, {peak.megabytes:.0f} MB at the peak",
        "under 200 MB",
        peak.megabytes < 200,
    )
    yield _against_usual("Delivery to Spam, just after a changed label", first.delivery, usual)
    if older:
        yield Figure("The same, by the older hamkeep", f"{older.delivery:.2f} s")
    yield _against_usual(
        f"Delivery to Spam, {_NOTICE_SECONDS} s after a changed label", second.delivery, usual
    )
    yield against_older("The rebuild: CPU", "s", first.cpu, older and older.cpu, most=CPU_TARGET)
    yield from _beside_two_rebuilds(rig, agent, others, usual)


def _beside_two_rebuilds(rig, large, others, usual_of_large):
    small = rig.account()
    accounts = {name: large.settings | {"username": name} for name in others}
    write_config(large.config_file, accounts | {"home": large.settings, "small": small.settings})
    with large.service() as service, ExitStack() as stack:
        wait_for(lambda: "small: first run" in service.log(), seconds=600)
        usual_of_small = _usual_delivery(rig, service, small.user)
        models = [large.account_folder.with_name(name) / large.account.models.name for name in others]
        before = list(map(_saved_at, models))
        for name in others:
            _change_a_label(stack.enter_context(User(rig.server, name=name)))
        time.sleep(_NOTICE_SECONDS)

        def rebuilding():
            return any(_saved_at(folder) == then for folder, then in zip(models, before, strict=True))

        overlapped = rebuilding()
        of_small = [rig.seconds_to_spam(small.user)]
        overlapped &= rebuilding()
        _change_a_label(large.user)
        of_large = rig.seconds_to_spam(large.user)
        while rebuilding() and len(of_small) < _TRIALS:
            of_small.append(rig.seconds_to_spam(small.user))
    yield Figure(
        "Two others still rebuilding at each delivery", "yes" if overlapped else "no", "yes", overlapped
    )
    yield _against_usual(
        f"Meanwhile, a small account: slowest of {len(of_small)}", max(of_small), usual_of_small
    )
    yield _against_usual("Meanwhile, a full one just after a changed label", of_large, usual_of_large)


def _folders_to_train_on(rig):
    folders = rig.enter_context(scratch_directory(on_disk=True))
    for label in ("ham", "spam"):
        (folders / label).mkdir()
    for number, (label, raw) in enumerate(rig.mail(LESSONS - 2 * _IN_THE_MAILBOX)):
        (folders / label / f"{number:05}.eml").write_bytes(raw)
    return folders


def _full_account(rig, program, folders):
    agent = rig.account(lessons=_IN_THE_MAILBOX, program=program)
    agent.cli("run", "--once")
    agent.cli("train", "--ham", folders / "ham", "--spam", folders / "spam")
    return agent


def _copies(rig, agent, number):
    """The names of more accounts, each with a copy of this one's mailbox and state."""
    names = [f"{agent.user.name}-{n}" for n in range(number)]
    rig.copy_mailbox(agent.user, names)
    for name in names:
        shutil.copytree(agent.account_folder, agent.account_folder.with_name(name))
    return names


def _older_rebuild(rig, folders):
    agent = _full_account(rig, rig.older, folders)
    with agent.service() as service:
        _usual_delivery(rig, service, agent.user)
        return _rebuild(rig, service, agent)


def _usual_delivery(rig, service, user):
    def trial():
        time.sleep(1)  # each delivery finds the service at rest
        return rig.seconds_to_spam(user)

    wait_until_quiet(service.process.pid)
    return median(trial() for _ in range(_TRIALS))


def _rebuild(rig, service, agent, pause=0):
    pid, models = service.process.pid, agent.account.models
    wait_until_quiet(pid)
    spent, saved = cpu_seconds(pid), _saved_at(models)
    _change_a_label(agent.user)
    time.sleep(pause)
    delivery = rig.seconds_to_spam(agent.user)
    wait_for(lambda: _saved_at(models) != saved, seconds=600, poll=0.2)
    wait_until_quiet(pid)
    return _Rebuild(delivery, cpu_seconds(pid) - spent)


def _change_a_label(user):
    user.drag(user.listing("INBOX")[0].raw, "Junk", source="INBOX")


def _saved_at(models):
    """When the largest file in the folder, which is the model, was written."""
    while True:
        with suppress(FileNotFoundError):  # a temporary file has just been renamed
            files = [path.stat() for path in models.iterdir()]
            return max(files, key=lambda file: file.st_size).st_mtime_ns
        assert models.exists(), f"there is no {models}"


def _against_usual(what, seconds, usual):
    return Figure(what, f"{seconds:.2f} s, usually {usual:.2f} s", "within 1 s", seconds < usual + 1)
