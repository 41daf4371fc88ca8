"""Two ordinary things that happen between the same two passes, and one odd folder or message among many."""

import pytest
from imapclient import SEEN

from tests.support.agent import key_of
from tests.support.clock import DAY, HOUR
from tests.support.mail import doubtful, ham, spam
from tests.support.providers import uids_of
from tests.support.proxy import answer
from tests.support.story import expecting, learns, moves

ALWAYS = 10**6


@pytest.mark.parametrize("folder", ["Archive", "Trash", "Suspicious"])
def test_mail_that_is_fetched_from_any_folder_before_the_first_sight_stays(scripted, trained, user, folder):
    user.create("Suspicious")
    trained.run()
    wanted, other = user.deliver(spam(), folder, age=600), user.deliver(spam())
    user.drag(wanted, "INBOX")
    with expecting(trained, moves(other, "Junk")):
        trained.run()


def test_other_mail_in_trash_does_not_hide_a_rescue(scripted, trained, user):
    rescued, other = user.deliver(spam(), "Junk", age=600), user.deliver(spam())
    user.drag(rescued, "INBOX")
    user.deliver(ham(), "Trash")
    with expecting(trained, moves(other, "Junk")):
        trained.run()


@pytest.mark.parametrize("folder", ["Notes", "Outbox", "Calendar"])
def test_a_change_in_a_folder_without_mail_holds_nothing_back(scripted, agent, user, folder):
    user.create("Notes", "Outbox", "Calendar", "Contacts", "Tasks", "Journal", "Sync Issues")
    item = user.deliver(ham(), folder, age=DAY)
    agent.first_run()
    user.delete(item)
    with expecting(agent, moves(user.deliver(spam()), "Junk")):
        agent.run()


@pytest.mark.parametrize("folder", ["Drafts", "Trash"])
def test_a_discarded_draft_does_not_make_a_drag_of_an_import(scripted, trained, user, folder):
    user.delete(user.deliver(ham(), folder))
    user.deliver(ham(), "Junk", age=300 * DAY)
    with expecting(trained):
        trained.run()


@pytest.mark.parametrize(("source", "target", "label"), [("INBOX", "Junk", "spam"), ("Junk", "INBOX", "ham")])
def test_a_drag_teaches_though_a_twin_lies_in_trash(scripted, trained, user, source, target, label):
    message = (trained.old_ham if source == "INBOX" else trained.old_spam)[0]
    user.copy(message, "Trash")
    trained.run()
    user.drag(message, target, source=source)
    with expecting(trained, learns(message, label)):
        trained.run()


def test_a_client_that_copies_to_spam_and_deletes_to_trash_teaches(scripted, trained, user):
    message = trained.old_ham[0]
    user.copy(message, "Junk")
    user.drag(message, "Trash", source="INBOX")
    with expecting(trained, learns(message, "spam")):
        trained.run()


def test_a_drag_to_a_folder_that_proves_to_hold_spam_was_no_rescue(scripted, trained, user):
    user.create("Stuff")
    message = user.deliver(doubtful())
    trained.run()
    user.drag(message, "Stuff", source="Unsure")
    trained.run()
    assert trained.lessons()[key_of(message)].label == "ham"
    trained.configure(folders={"also_spam": ["Stuff"]})
    trained.run()
    assert trained.lessons()[key_of(message)].label == "spam"


@pytest.mark.parametrize("refused", ["STATUS", "EXAMINE", "FETCH"])
def test_a_closed_collection_of_spam_does_not_stop_the_account(scripted, trained, user, refused):
    user.create("Phishing")
    user.deliver(spam(), "Phishing", age=DAY)
    user.deliver(spam(), "Phishing", age=DAY)
    trained.proxy.on(
        refused,
        answer("NO [NOPERM] Permission denied"),
        times=ALWAYS,
        when=lambda command: "Phishing" in (command.folder if refused == "FETCH" else command.arguments),
    )
    with expecting(trained, moves(user.deliver(spam()), "Junk")):
        trained.run()


def test_a_folder_with_half_a_status_does_not_stop_the_account(scripted, trained, user):
    trained.proxy.on(
        "STATUS",
        lambda command: [b"* STATUS Archive (MESSAGES 0)\r\n", *command.answer("OK done")],
        times=ALWAYS,
        when=lambda command: "Archive" in command.arguments,
    )
    with expecting(trained, moves(user.deliver(spam()), "Junk")):
        trained.run()


def test_damage_to_the_oldest_mail_is_no_outage(scripted, agent, user):
    for _ in range(3):
        user.deliver(ham(), flags=[SEEN], age=40 * DAY)
    agent.proxy.on(
        "FETCH",
        answer("NO the message is damaged"),
        times=ALWAYS,
        when=lambda command: command.folder == "INBOX" and min(uids_of(command)) <= 3,
    )
    agent.first_run()
    with expecting(agent, moves(user.deliver(spam()), "Junk")):
        agent.run()


def test_a_backlog_is_not_downloaded_again_and_again_while_it_cannot_be_judged(scripted, agent, user):
    waiting = user.deliver(spam(), age=HOUR)
    good, _ = user.seed(ham=11, spam=9)
    with agent.sorter() as sorter:
        sorter.run_pass(backlog=True)
        agent.proxy.commands.clear()
        sorter.run_pass(backlog=True)
        assert agent.proxy.sent("FETCH") == []
        user.drag(good[0], "Junk")
        with expecting(agent, learns(good[0], "spam") + moves(waiting, "Junk")):
            sorter.run_pass(backlog=True)


@pytest.mark.parametrize("server", ["dovecot", "cyrus"], indirect=True)
def test_a_drag_that_the_open_inbox_never_told_of_is_final(scripted, trained, user):
    trained.configure(filter={**trained.settings["filter"], "allow": ["ann@offers.example"]})
    with trained.sorter() as sorter:
        sorter.run_pass()
        user.deliver(ham())
        user.drag(user.deliver(spam(sender="ann@offers.example")), "Junk")
        with expecting(trained):
            sorter.run_pass()


def test_allowed_mail_that_is_dragged_unseen_from_a_kept_folder_stays(scripted, trained, user):
    trained.configure(filter={**trained.settings["filter"], "allow": ["ann@offers.example"]})
    user.drag(user.deliver(spam(sender="ann@offers.example"), "Archive"), "Junk")
    with expecting(trained):
        trained.run()


def test_what_was_dragged_to_a_folder_that_proves_to_hold_spam_teaches_spam(scripted, trained, user):
    user.create("Stuff")
    user.drag(trained.old_ham[0], "Stuff")
    trained.run()
    trained.configure(folders={"also_spam": ["Stuff"]})
    trained.run()
    assert trained.lessons()[key_of(trained.old_ham[0])].label == "spam"


def test_a_discarded_draft_holds_no_delayed_mail_back(scripted, trained, user):
    user.deliver(ham())
    trained.run()
    user.delete(user.deliver(ham(), "Drafts"))
    with expecting(trained, moves(user.deliver(spam(), age=600), "Junk")):
        trained.run()


def left_unsorted(agent):
    return [entry["key"] for entry in agent.history() if entry["event"] == "left"]


@pytest.mark.parametrize("count", [2, 10])
@pytest.mark.parametrize("server", ["dovecot", "cyrus"], indirect=True)
def test_spam_that_is_erased_unseen_holds_no_batch_back(scripted, trained, user, count):
    user.delete(user.deliver(spam(), "Junk"), "Junk")
    arrivals = [user.deliver(spam()) for _ in range(count)]
    with expecting(trained, sum((moves(message, "Junk") for message in arrivals), ())):
        trained.run()
    assert left_unsorted(trained) == []


def test_no_more_late_mail_is_left_than_can_have_been_rescued(scripted, trained, user):
    rescued = user.deliver(spam(), "Junk", age=600)
    others = [user.deliver(spam(), age=age) for age in (0, 30, 20)]
    user.drag(rescued, "INBOX")
    with expecting(trained, sum((moves(message, "Junk") for message in others), ())):
        trained.run()
    assert left_unsorted(trained) == [key_of(rescued)]


def test_the_log_names_mail_that_may_be_a_rescue_and_it_can_be_marked(scripted, trained, user):
    user.delete(user.deliver(spam(), "Junk"), "Junk")
    message = user.deliver(spam(subject="Lone arrival"))
    with expecting(trained):
        trained.run()
        trained.run(backlog=True)
    assert left_unsorted(trained) == [key_of(message)]
    entry = trained.history()[-1]["id"]
    assert "not sorted" in " ".join(trained.cli("log").stdout.split())
    assert "may have moved it" in " ".join(trained.cli("explain", entry, expect=1).stderr.split())
    with expecting(trained, moves(message, "Junk") + learns(message, "spam")):
        trained.cli("mark", entry, "spam")
