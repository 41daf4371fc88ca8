"""Wrong clocks, lost answers and misleading folders: none of them may pass for the user's word."""

from contextlib import suppress

import pytest
from imapclient import SEEN

from hamkeep.demo.generated_mail import MailGenerator
from hamkeep.errors import HamkeepError
from hamkeep.sorting.observe import changes
from hamkeep.terms import Role
from tests.support.agent import key_of
from tests.support.clock import DAY, HOUR
from tests.support.mail import ham, spam
from tests.support.providers import OUTLOOK_THROTTLE
from tests.support.proxy import answer, drop
from tests.support.servers import flavours
from tests.support.story import expecting, learns, moves


@pytest.mark.parametrize("from_the_start", [True, False])
@pytest.mark.parametrize("days", [5, -5])
@pytest.mark.parametrize("server", ["dovecot", "dovecot-no-move", "cyrus"], indirect=True)
def test_a_wrong_clock_changes_nothing(scripted, agent, user, days, from_the_start):
    user.seed()
    agent.clock_error = days * DAY * from_the_start
    agent.run()
    agent.clock_error = days * DAY
    agent.run()
    for error in (days * DAY, 0):
        agent.clock_error = error
        new, junked = user.deliver(spam()), user.deliver(spam(), "Junk")
        user.deliver(ham(), "Junk")
        user.deliver(spam(), age=40 * DAY)
        with expecting(agent, moves(new, "Junk") + learns(junked, "spam", inferred=True)):
            agent.run()
            agent.run()


def test_a_clock_that_is_put_right_ends_a_pause_that_it_made_long(scripted, trained, user):
    trained.clock_error = 5 * DAY
    trained.proxy.on("LIST", answer(OUTLOOK_THROTTLE))
    with pytest.raises(HamkeepError):
        trained.run()
    trained.clock_error = 0
    with expecting(trained, moves(user.deliver(spam()), "Junk")):
        trained.run()


def test_a_message_from_the_future_does_not_make_new_mail_old(scripted, long_ago, trained, user):
    user.deliver(ham(), age=-400 * DAY)
    trained.run()
    with expecting(trained, moves(user.deliver(spam()), "Junk")):
        trained.run()


def test_old_mail_that_comes_to_a_quiet_mailbox_is_not_new(scripted, trained, user):
    user.deliver(spam(), age=3 * DAY)
    with expecting(trained):
        trained.run()


@pytest.mark.parametrize("other_goes_to", ["Junk", "Trash"])
@pytest.mark.parametrize("server", flavours("dovecot", "dovecot-no-move", "cyrus"), indirect=True)
def test_other_mail_in_spam_does_not_pass_for_a_move_that_was_never_made(
    scripted, trained, user, other_goes_to
):
    message = user.deliver(spam())
    trained.proxy.on("COPY" if "MOVE" in user.server.knobs.hidden else "MOVE", drop)
    with suppress(HamkeepError):
        trained.run()
    other = user.deliver(ham(), "Junk")
    if other_goes_to != "Junk":
        user.drag(other, other_goes_to)
    user.drag(message, "Archive")
    with expecting(trained):
        trained.run()
    assert [entry["target"] for entry in trained.history() if entry["event"] == "sorted"] == [None]


def test_old_mail_that_was_never_read_teaches_when_it_is_dragged(scripted, agent, user, monkeypatch):
    monkeypatch.setitem(changes.NEWEST, Role.INBOX, 12)
    old = user.deliver(ham(), age=300 * DAY)
    agent.first_run()
    user.drag(old, "Junk")
    with expecting(agent, learns(old, "spam")):
        agent.run()


def test_emptying_spam_during_a_long_absence_leaves_no_backlog_unsorted(scripted, trained, user):
    user.delete(user.deliver(spam(), "Junk"))
    messages = [user.deliver(spam()) for _ in range(15)]
    with expecting(trained, sum((moves(message, "Junk") for message in messages), ())):
        trained.run()


def test_where_gaps_are_the_rule_they_hold_nothing_back(scripted, trained, user):
    """Some servers number all folders from one counter."""
    for _ in range(10):
        user.delete(user.deliver(spam(), "Junk"), "Junk")
        trained.run()
    user.delete(user.deliver(spam(), "Junk"), "Junk")
    with expecting(trained, moves(user.deliver(spam()), "Junk")):
        trained.run()


def test_the_first_run_learns_nothing_against_a_keyword_or_a_rule(scripted, agent, user):
    agent.configure(
        filter={**agent.settings["filter"], "allow": ["ann@offers.example"], "block": ["bad.example"]}
    )
    good, junk = user.seed()
    for keyword in ("$Junk", "Junk", "$Phishing"):
        user.deliver(ham(), flags=[SEEN, keyword], age=DAY)
    user.deliver(spam(), "Junk", flags=["$NotJunk"], age=DAY)
    user.deliver(spam(sender="ann@offers.example"), "Junk", age=DAY)
    user.deliver(ham(sender="a@bad.example"), flags=[SEEN], age=DAY)
    agent.run()
    assert set(agent.lessons()) == set(map(key_of, good + junk))
    assert agent.proxy.sent("MOVE") == []


def test_block_holds_while_it_is_still_learning(agent, user):
    agent.configure(filter={"block": ["pest@friends.example"]})
    agent.run()
    blocked = user.deliver(ham(sender="pest@friends.example"))
    user.deliver(spam())
    with expecting(agent, moves(blocked, "Junk")):
        agent.run()
    assert agent.status()["state"] == "learning"
    assert "is on your block list" in agent.cli("explain", "pest").stdout


def test_undoing_the_first_day_leaves_the_first_run(scripted, trained, user):
    message, lessons = user.deliver(spam()), trained.lessons()
    user.drag(trained.old_ham[0], "Junk")
    trained.run()
    trained.cli("undo", "--since", "2h", "--yes")
    assert (user.where(message), trained.lessons()) == (["INBOX"], lessons)


def test_a_folder_whose_mail_scores_as_spam_teaches_nothing_until_the_user_says(agent, user):
    mail = MailGenerator(7)
    user.create("Stuff", "Projects")
    filed = {
        folder: {key_of(user.deliver(make(), folder, flags=[SEEN], age=9 * DAY + HOUR)) for _ in range(count)}
        for folder, make, count in [
            ("INBOX", mail.ham, 40),
            ("Junk", mail.spam, 20),
            ("Stuff", mail.spam, 60),
            ("Projects", mail.ham, 20),
        ]
    }
    agent.run()
    assert set(agent.lessons()) == filed["INBOX"] | filed["Junk"] | filed["Projects"]
    assert "does Stuff hold spam?" in " ".join(agent.cli("check").stdout.split())
    agent.configure(folders={"also_spam": ["Stuff"]})
    agent.run()
    assert agent.status()["learned"] == {"ham": 60, "spam": 80}
    assert "hold spam?" not in agent.cli("check").stdout
