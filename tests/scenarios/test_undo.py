"""`undo`, through the real command."""

import time

import pytest

from hamkeep.api import Label
from hamkeep.app.mark import mark
from hamkeep.app.undo import undo_last
from hamkeep.imap.errors import Refused
from tests.support import proxy
from tests.support.agent import key_of, wait_for
from tests.support.mail import doubtful, ham, spam


@pytest.fixture
def scores(trained, tmp_path):
    probes = tmp_path / "probes"
    probes.mkdir()
    for number, raw in enumerate([ham(), spam(), doubtful(), ham(body="lunch jackpot agenda pills")]):
        (probes / f"{number}.eml").write_bytes(raw)
    return lambda: trained.cli("classify", probes, "--json").stdout


def from_now():
    return (
        time.strftime("%Y-%m-%dT%H:%M:%S", time.localtime(started := time.time())) + f"{started % 1:.6f}"[1:]
    )


def entry_for(agent, subject):
    return agent.json("log", "--subject", subject)["entries"][-1]["id"]


@pytest.mark.parametrize("server", ["dovecot", "dovecot-no-move"], indirect=True)
def test_a_period_is_taken_back_exactly(trained, user, scores):
    before, lessons, since = scores(), trained.lessons(), from_now()
    sorted_away, rescued, missed = user.deliver(spam()), user.deliver(spam()), user.deliver(ham())
    trained.run()
    user.drag(rescued, "Archive")
    user.drag(missed, "Junk")
    user.drag(trained.old_ham[0], "Junk")  # replaces an earlier lesson
    user.drag(trained.old_spam[0], "Unsure")  # retracts one
    trained.run()
    assert scores() != before

    trained.cli("undo", "--since", since, "--yes")

    for _ in range(2):
        assert [user.where(raw) for raw in (sorted_away, rescued, missed)] == [
            ["INBOX"],
            ["Archive"],
            ["Junk"],
        ]
        assert trained.lessons() == lessons
        assert scores() == before
        trained.run()


@pytest.mark.usefixtures("long_ago")
def test_what_was_returned_never_becomes_a_weak_lesson(trained, user, clock):
    message = user.deliver(spam(subject="returned jackpot"))
    trained.run()
    trained.cli("undo", entry_for(trained, "returned"), "--yes")
    user.read(message)
    clock.advance(3000 * 86400)
    trained.run()
    assert user.where(message) == ["INBOX"]
    assert key_of(message) not in trained.lessons()


def test_one_entry_leaves_the_others(trained, user):
    first, second = user.deliver(spam(subject="first prize")), user.deliver(spam(subject="second prize"))
    trained.run()
    entry = entry_for(trained, "first")
    trained.cli("undo", entry, "--yes")
    assert (user.where(first), user.where(second)) == (["INBOX"], ["Junk"])
    assert "nothing to undo" in trained.cli("undo", entry, "--yes").stdout
    assert trained.json("log", "--subject", "first")["entries"][0]["undone"]


def test_a_returned_message_can_still_be_taught(trained, user):
    message = user.deliver(spam())
    trained.run()
    trained.cli("undo", trained.json("log")["entries"][-1]["id"], "--yes")
    user.drag(message, "Junk")
    trained.run()
    assert trained.lessons()[key_of(message)].label == "spam"


def test_one_lesson_gives_way_to_the_one_before(trained, user):
    lessons = trained.lessons()
    user.drag(trained.old_ham[0], "Junk")
    trained.run()
    trained.cli("undo", trained.json("log")["entries"][-1]["id"], "--yes")
    trained.run()
    assert trained.lessons() == lessons
    assert user.where(trained.old_ham[0]) == ["Junk"]


def test_a_move_that_the_agent_has_not_seen_yet_stands(trained, user):
    since = from_now()
    message = user.deliver(spam())
    trained.run()
    user.drag(message, "Archive")
    trained.cli("undo", "--since", since, "--yes")
    trained.run()
    assert user.where(message) == ["Archive"]
    assert key_of(message) not in trained.lessons()


@pytest.mark.parametrize(
    ("steps", "folder"),
    [
        ("ham pass spam pass undo undo", "Unsure"),
        ("ham pass spam pass undo pass undo pass undo", "INBOX"),
        ("ham spam undo", "INBOX"),
        ("ham spam undo undo", "Unsure"),
        ("ham pass undo spam undo", "Unsure"),
        ("ham pass undo spam pass undo", "Unsure"),
        ("ham pass undo ham pass undo", "Unsure"),
        ("spam pass ham pass undo refused undo", "Unsure"),
        ("spam pass undo ham refused undo", "Unsure"),
        ("ham pass spam refused undo ham pass undo", "INBOX"),
        ("ham refused spam undo", "INBOX"),
        ("ham pass undo refused spam pass undo", "Unsure"),
    ],
)
def test_it_goes_back_step_by_step_whenever_the_server_follows(scripted, trained, user, steps, folder):
    raw = user.deliver(doubtful())
    trained.run()
    entries = [trained.history()[-1]["id"]]
    for step in steps.split():
        if step == "pass":
            trained.run()
        elif step == "refused":
            trained.proxy.on("MOVE", proxy.answer("NO [OVERQUOTA] full"))
            with pytest.raises(Refused):
                trained.run()
        elif step == "undo":
            undo_last(trained.account, entries.pop())
        else:
            entries.append(mark(trained.account, entries[0], Label(step)).id)
    trained.run()
    assert user.where(raw) == [folder]
    assert (key_of(raw) in trained.lessons()) == (len(entries) > 1)


@pytest.mark.parametrize("answer", ["", "n\n"])
def test_without_a_yes_it_only_previews(trained, user, answer):
    message = user.deliver(spam(subject="previewed jackpot"))
    trained.run()
    lessons = trained.lessons()
    result = trained.cli("undo", "--since", "1h", input=answer, expect=2)
    assert "previewed jackpot" in result.stdout
    assert "unlearn" not in result.stdout
    assert (user.where(message), trained.lessons()) == (["Junk"], lessons)


def test_it_works_while_the_service_runs(trained, user):
    since = from_now()
    with trained.service():
        message = user.deliver(spam())
        wait_for(lambda: user.where(message) == ["Junk"])
        trained.cli("undo", "--since", since, "--yes")
        later = user.deliver(spam())
        wait_for(lambda: user.where(later) == ["Junk"])
    assert user.where(message) == ["INBOX"]
    assert key_of(message) not in trained.lessons()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [((), "--since"), (("999",), "no entry 999"), (("--since", "yesterdayish"), "how long ago")],
)
def test_bad_usage_names_the_cause(trained, arguments, cause):
    assert cause in trained.cli("undo", *arguments, "--yes", expect=2).stderr
