"""Starting with good mail alone, and unread mail: on a real server, with the real classifiers."""

import pytest

from hamkeep.config.settings import DAY
from hamkeep.demo.generated_mail import MailGenerator
from tests.scenarios.test_wrong_folders import DATE, OLD, fill
from tests.unit.test_identity import shops


@pytest.fixture
def mail(user):
    generator = MailGenerator(7)
    fill(user, generator, ham=60, spam=0)
    return generator


def sources(agent):
    return [lesson["source"] for lesson in agent.json("lessons", "-n", 500)["lessons"][60:]]


def doubted(agent, user, mail):
    """A spam that hamkeep has put in Unsure."""
    raw = user.deliver(mail.message("outreach", DATE, {"From": "Growth <rx@growthhub.top>"}))
    agent.run()
    assert user.where(raw) == ["Unsure"]
    return raw


def test_it_sorts_at_once_says_which_stage_it_is_in_and_moves_on(agent, user, mail):
    said = agent.cli("run", "--once", "--verbose").stderr
    assert "new mail is sorted from now on" in said
    status = agent.status()
    assert (status["state"], status["stage"], status["needs"]) == ("sorting", "cautious", None)
    assert "Drag 10 more to Spam" in " ".join(agent.cli("status").stdout.split())

    good = [user.deliver(mail.ham(DATE)) for _ in range(10)]
    bad = [user.deliver(mail.spam(DATE)) for _ in range(10)]
    agent.run()
    assert {user.where(raw)[0] for raw in good} == {"INBOX"}
    assert {user.where(raw)[0] for raw in bad} - {"Unsure"} == {"Junk"}
    entry = next(entry["id"] for entry in agent.json("log")["entries"] if entry["moved_to"])
    clues = agent.json("explain", entry)["classifiers"][-1]["clues"]
    assert any("made up" in clue["text"] for clue in clues)
    assert all(clue["text"] in agent.cli("explain", entry).stdout for clue in clues[:2])

    missed = [user.deliver(mail.spam(DATE), "Archive", age=OLD) for _ in range(10)]
    agent.run()
    for raw in missed:
        user.drag(raw, "Junk", source="Archive")
    agent.run()
    assert agent.status()["stage"] == "trained"
    assert "Stage" not in agent.cli("status").stdout


def test_without_a_classifier_that_can_do_without_spam_it_waits(agent, user, mail):
    agent.configure(filter={"classifiers": ["fisher", "logistic"]})
    agent.run()
    raw = user.deliver(mail.message("lottery", DATE))
    agent.run()
    assert (user.where(raw), agent.status()["needs"]) == (["INBOX"], "10 more spam (in the spam folder)")


def test_deleting_from_unsure_teaches_only_if_unread_and_restoring_is_a_rescue(agent, user, mail):
    agent.run()
    read, unread = doubted(agent, user, mail), doubted(agent, user, mail)
    kept = user.deliver(mail.ham(DATE))
    agent.run()
    user.read(read)
    for raw in (read, unread, kept):
        user.drag(raw, "Trash")
    agent.run()
    assert sources(agent) == ["deleted"]

    for raw in (unread, kept):
        user.drag(raw, "INBOX")
    agent.run()
    assert (sources(agent), agent.status()["learned"]) == (["user"], {"ham": 61, "spam": 0})
    assert user.where(unread) == ["INBOX"]


def test_the_first_run_learns_old_unread_newsletters_but_not_unread_spam(agent, user, mail):
    *old, recent = (
        raw.replace(b"\n", b"\r\n").replace(b"robin@example.net", b"sam@example.org") for raw in shops(4)
    )
    for raw in old:
        user.deliver(raw, age=OLD)
        user.deliver(mail.spam(DATE), age=OLD)
    user.deliver(recent, age=DAY)  # it may yet be read, or deleted
    agent.run()
    assert sources(agent) == ["unread"] * 3
    assert {one["subject"] for one in agent.json("lessons", "-n", 3)["lessons"]} == {
        "News 0",
        "News 1",
        "News 2",
    }
