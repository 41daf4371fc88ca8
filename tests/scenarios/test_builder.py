"""The service goes on sorting whatever its builder is doing. Nothing here is simulated."""

import os
import signal
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from hamkeep.store.lessons import LessonLog
from hamkeep.store.opening import open_plainly
from hamkeep.training.building import lessons_to_append
from hamkeep.training.checkpoint_header import FILE_NAME, saved_header
from hamkeep.training.fingerprint import model_fingerprint
from hamkeep.training.registry import recipes
from tests.support.agent import key_of, wait_for
from tests.support.mail import ham, spam

PEST = "pest@friends.example"


@pytest.fixture
def agent(agent):
    agent.configure(poll_interval="300ms")
    return agent


def builders(service):
    tasks = Path(f"/proc/{service.process.pid}/task").glob("*/children")
    found = []
    for children in tasks:
        with suppress(OSError):  # its thread has just ended
            pids = children.read_text().split()
            # Until it has become the builder, stopping a child would stop the thread that starts it too.
            found += [
                int(pid) for pid in pids if b"training.worker" in Path(f"/proc/{pid}/cmdline").read_bytes()
            ]
    return found


def model_is_current(agent):
    account = agent.account
    with open_plainly(account.directory) as file:
        active = LessonLog(file).active()
    wanted = model_fingerprint(recipes(account.filter.classifiers, account.classifiers))
    header = saved_header(account.models)
    return header is not None and lessons_to_append(header, wanted, active) == []


def has_ended(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    return True


@contextmanager
def frozen_builder(service):
    """Once there is one. Yields its process id."""
    (builder,) = wait_for(lambda: builders(service), poll=0.005)
    os.kill(builder, signal.SIGSTOP)
    try:
        yield builder
    finally:
        with suppress(ProcessLookupError):
            os.kill(builder, signal.SIGCONT)


def ends_up_in(user, message, folder):
    wait_for(lambda: user.where(message) == [folder])


def test_mail_is_sorted_and_a_correction_acts_on_its_sender_while_the_model_is_rebuilt(trained, user):
    with trained.service() as service:
        user.drag(trained.old_ham[0], "Junk")  # a changed label
        with frozen_builder(service):
            ends_up_in(user, user.deliver(spam()), "Junk")
            first = user.deliver(ham(sender=PEST))
            wait_for(lambda: key_of(first) in {entry["key"] for entry in trained.history()})
            assert user.where(first) == ["INBOX"]
            user.drag(first, "Junk")
            ends_up_in(user, user.deliver(ham(sender=PEST)), "Unsure")
            assert not model_is_current(trained)
        wait_for(lambda: model_is_current(trained))


def test_a_crash_of_the_builder_shows_in_status_and_loses_nothing(trained, user):
    with trained.service() as service:
        user.drag(trained.old_ham[0], "Junk")
        with frozen_builder(service) as builder:
            os.kill(builder, signal.SIGKILL)
        assert "killed by signal 9" in wait_for(lambda: trained.status()["last_error"])
        ends_up_in(user, user.deliver(spam()), "Junk")
        wait_for(lambda: model_is_current(trained) and trained.status()["healthy"])
    assert trained.lessons()[key_of(trained.old_ham[0])].label == "spam"


def test_the_last_model_answers_while_one_with_changed_options_is_built(trained, user):
    trained.configure(classifiers={"logistic": {"rate": 0.5}})
    with trained.service() as service:
        with frozen_builder(service):
            ends_up_in(user, user.deliver(spam()), "Junk")
            assert not model_is_current(trained)
        wait_for(lambda: model_is_current(trained))


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-9] + b"x" * 9], ids=["lost", "table"]
)
def test_without_a_usable_model_mail_is_left_until_there_is_one_and_then_sorted(trained, user, damage):
    checkpoint = trained.account.models / FILE_NAME
    checkpoint.write_bytes(damage(checkpoint.read_bytes()))
    trained.configure(poll_interval="1h")
    message = user.deliver(spam())
    with trained.service() as service:
        with frozen_builder(service):
            wait_for(lambda: trained.proxy.sent("IDLE"))
            assert user.where(message) == ["INBOX"]
        ends_up_in(user, message, "Junk")


def test_a_model_that_cannot_be_saved_is_an_error_in_status(trained, user):
    checkpoint = trained.account.models / FILE_NAME
    checkpoint.unlink()
    (checkpoint / "in the way").mkdir(parents=True)
    with trained.service():
        assert "cannot be saved" in wait_for(lambda: trained.status()["last_error"])


def test_the_builder_ends_with_a_service_that_is_killed(trained, user):
    with trained.service() as service:
        user.drag(trained.old_ham[0], "Junk")
        (builder,) = wait_for(lambda: builders(service))
        service.stop(signal.SIGKILL)
        wait_for(lambda: has_ended(builder), seconds=10)
    trained.run()
    assert model_is_current(trained)


def test_an_account_that_is_removed_in_the_middle_of_a_build_stays_erased(trained, user):
    directory = trained.account.directory
    with trained.service() as service:
        user.drag(trained.old_ham[0], "Junk")
        with frozen_builder(service) as builder:
            trained.cli("remove", "--account", "home", "--yes")
            assert has_ended(builder)
        assert not directory.exists()
        assert "could not be built" not in service.log()


def test_run_once_and_undo_return_only_when_the_model_is_current(trained, user):
    user.drag(trained.old_ham[0], "Junk")
    trained.cli("run", "--once")
    assert model_is_current(trained)
    trained.cli("undo", trained.history()[-1]["id"], "--yes")
    assert trained.lessons()[key_of(trained.old_ham[0])].label == "ham"
    assert model_is_current(trained)
