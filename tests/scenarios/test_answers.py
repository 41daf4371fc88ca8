"""A rescue by answering: its timing, its entry in the log, and its undoing. The stories have the rules."""

import pytest
from imapclient import ANSWERED, SEEN

from tests.scenarios.stories.answers import enquiry, in_unsure, rescued
from tests.support.agent import key_of
from tests.support.story import expecting, moves

pytestmark = pytest.mark.usefixtures("scripted")


@pytest.fixture
def waiting(trained, user):
    message, reply = enquiry(subject="A quote, please")
    with expecting(trained, in_unsure(user.deliver(message))):
        trained.run()
    return message, reply


def test_it_is_in_the_log_and_stays_undone(trained, user, waiting):
    message, reply = waiting
    user.flag(message, SEEN, ANSWERED)
    user.deliver(reply(), "Sent", flags=[SEEN])
    trained.run()
    entry = trained.json("log")["entries"][-1]
    told = [entry[name] for name in ("event", "reason", "label", "moved_to", "subject")]
    assert told == ["marked", "answered", "ham", "INBOX", "A quote, please"]
    assert "you answered it" in " ".join(trained.cli("log").stdout.split())
    assert trained.lessons()[key_of(message)].source == "user"

    trained.cli("undo", entry["id"], "--yes")
    user.deliver(reply(), "Sent", flags=[SEEN])
    trained.run()
    assert user.where(message) == ["Unsure"]
    assert key_of(message) not in trained.lessons()


def test_a_reply_that_is_saved_just_after_the_flag_is_set_still_explains_it(trained, user, waiting):
    message, reply = waiting
    user.flag(message, SEEN, ANSWERED)
    with trained.sorter(sleep=lambda _: user.deliver(reply(body="Unsubscribe"), "Sent")) as sorter:
        sorter.run_pass()
    assert (user.where(message), len(user.listing("Sent"))) == (["Unsure"], 1)


def test_a_rule_that_answers_just_before_the_move_rescues_nothing(trained, user):
    message, reply = enquiry()

    def answer_by_rule(_):
        user.flag(message, SEEN, ANSWERED)
        user.deliver(reply(auto_submitted="auto-replied"), "Sent")

    user.deliver(message)
    trained.proxy.on("MOVE", answer_by_rule)
    trained.run()
    trained.run()
    assert user.where(message) == ["Unsure"]
    assert key_of(message) not in trained.lessons()


def test_the_service_sees_a_reply_at_once_and_a_flag_within_minutes(trained, user, waiting):
    flagged, (message, reply) = waiting[0], enquiry()
    with trained.sorter() as sorter:
        with expecting(trained, moves(user.deliver(message), "Unsure")):
            sorter.run_pass()
        user.flag(flagged, SEEN, ANSWERED)
        user.deliver(reply(), "Sent", flags=[SEEN])
        with expecting(trained, rescued(message)):
            sorter.run_pass()
        trained.proxy.commands.clear()
        sorter.run_pass()
        assert {command.folder for command in trained.proxy.sent("EXAMINE", "SELECT")} == {"INBOX"}
        user.clock.advance(300)
        with expecting(trained, rescued(flagged)):
            sorter.run_pass()


def test_a_dry_run_only_says_so(trained, user, waiting, caplog):
    user.deliver(waiting[1](), "Sent", flags=[SEEN])
    with expecting(trained), caplog.at_level("INFO", "hamkeep"), trained.sorter(dry_run=True) as sorter:
        sorter.run_pass()
    assert caplog.text.count("you answered it, so it is ham, would move to INBOX") == 1


def test_a_stranger_cannot_borrow_an_earlier_answer(trained, user):
    """A list's archive shows anyone which Message-IDs the user has answered."""
    message, reply = enquiry(to="choir@lists.example", list_id="<choir.lists.example>")
    user.deliver(reply(to="choir@lists.example"), "Sent", flags=[SEEN], age=3600)
    trained.run()
    with expecting(trained, in_unsure(user.deliver(message))):
        trained.run()
