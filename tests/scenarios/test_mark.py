"""`mark`, through the real command: it reports what really happened."""

import pytest
from imapclient import SEEN

from tests.scenarios.stories.requests import entry_for
from tests.support.agent import key_of
from tests.support.mail import doubtful, ham, spam
from tests.support.proxy import answer, drop

pytestmark = pytest.mark.usefixtures("scripted")
MOVING = {"dovecot": "MOVE", "cyrus-no-move": "COPY"}


@pytest.fixture
def unsure(trained, user):
    message = user.deliver(doubtful())
    trained.run()
    return message


def test_it_moves_teaches_and_shows_in_the_log(trained, user, unsure):
    said = trained.cli("mark", entry_for(trained, unsure), "SPAM").stdout
    entry = entry_for(trained, unsure)
    assert said == f"Moved to Junk; learned as spam (entry {entry}).\n"
    assert (user.where(unsure), trained.lessons()[key_of(unsure)].source) == (["Junk"], "user")
    logged = trained.json("log")["entries"][-1]
    assert [logged[key] for key in ("event", "label", "verdict", "moved_to")] == [
        "marked",
        "spam",
        None,
        "Junk",
    ]
    for command in (["log"], ["explain", entry]):
        assert "you marked it as spam, moved to Junk" in trained.cli(*command).stdout
    assert "Left in Junk; already learned as spam" in trained.cli("mark", entry, "spam").stdout

    assert "1 message returned, 1 lesson taken back" in trained.cli("undo", entry, "--yes").stdout
    assert user.where(unsure) == ["Unsure"]


def test_it_overrules_an_earlier_drag_that_no_pass_has_seen(trained, user, unsure):
    user.drag(unsure, "Junk")
    result = trained.json("mark", entry_for(trained, unsure), "ham")
    assert (result["folder"], result["learned"], result["waiting"]) == ("INBOX", True, False)
    assert (user.where(unsure), trained.lessons()[key_of(unsure)].label) == (["INBOX"], "ham")


def test_a_drag_at_the_same_moment_counts_instead(trained, user, unsure):
    marked = lambda _: trained.history()[-1]["event"] == "marked"  # noqa: E731
    trained.proxy.on("LIST", lambda _: user.drag(unsure, "INBOX"), when=marked)
    assert "counts instead" in trained.cli("mark", entry_for(trained, unsure), "spam", expect=1).stderr
    assert (user.where(unsure), trained.lessons()[key_of(unsure)].label) == (["INBOX"], "ham")


def test_a_message_that_is_gone(trained, user, unsure):
    user.delete(unsure)
    assert (
        "no longer on the server" in trained.cli("mark", entry_for(trained, unsure), "ham", expect=1).stderr
    )
    assert trained.history()[-1]["event"] == "sorted"


def test_a_lesson_whose_message_is_gone_is_relabelled(trained, user, unsure):
    user.drag(unsure, "Junk")
    trained.run()
    user.delete(unsure)
    said = trained.cli("mark", entry_for(trained, unsure), "ham").stdout
    assert "no longer on the server; learned as ham" in said
    trained.cli("undo", entry_for(trained, unsure), "--yes")
    assert trained.lessons()[key_of(unsure)].label == "spam"


def test_without_the_server_a_mark_and_its_undo_are_saved(trained, user, unsure):
    outage = trained.proxy.on("GREETING", drop, times=99)
    assert "is saved" in trained.cli("mark", entry_for(trained, unsure), "spam", expect=1).stderr
    trained.proxy.quirks.remove(outage)
    trained.run()
    assert (user.where(unsure), trained.lessons()[key_of(unsure)].label) == (["Junk"], "spam")

    outage = trained.proxy.on("GREETING", drop, times=99)
    result = trained.cli("undo", entry_for(trained, unsure), "--yes", expect=1)
    assert "0 messages returned, 1 lesson taken back" in result.stdout
    assert "done at the next pass" in result.stderr
    trained.proxy.quirks.remove(outage)
    trained.run()
    assert user.where(unsure) == ["Unsure"]


@pytest.mark.parametrize(("server", "verb"), MOVING.items(), indirect=["server"])
@pytest.mark.parametrize("undone", [False, True])
def test_a_refused_move_is_reported_and_made_later_unless_undone(trained, user, unsure, verb, undone):
    refusing = trained.proxy.on(verb, answer("NO [OVERQUOTA] full"), times=99)
    said = trained.cli("mark", entry_for(trained, unsure), "spam", expect=1).stderr
    assert "OVERQUOTA" in said
    assert "is learned, and the message is moved at the next pass" in said
    if undone:
        trained.cli("undo", entry_for(trained, unsure), "--yes")
    trained.proxy.quirks.remove(refusing)
    trained.run()
    assert user.where(unsure) == ["Unsure" if undone else "Junk"]
    assert (key_of(unsure) in trained.lessons()) != undone


@pytest.mark.parametrize(("server", "verb"), MOVING.items(), indirect=["server"])
def test_a_mark_on_a_message_whose_move_was_cut_off(trained, user, verb):
    message = user.deliver(spam())
    trained.proxy.on(verb, drop, after=True)
    with pytest.raises(Exception, match="connection"):
        trained.run()
    trained.proxy.on("GREETING", drop)
    trained.cli("mark", entry_for(trained, message), "ham", expect=1)
    trained.run()
    assert (user.where(message), trained.lessons()[key_of(message)].label) == (["INBOX"], "ham")


def test_spam_whose_move_is_refused_stays_unread(trained, user):
    trained.configure(mark_spam_read=True)
    message = user.deliver(spam())
    trained.proxy.on("MOVE", answer("NO [OVERQUOTA] full"))
    with pytest.raises(Exception, match="OVERQUOTA"):
        trained.run()
    assert [(copy.folder, SEEN in copy.flags) for copy in user.copies(message)] == [("INBOX", False)]
    trained.run()
    assert [(copy.folder, SEEN in copy.flags) for copy in user.copies(message)] == [("Junk", True)]


def test_mail_that_may_be_good_is_rescued(trained, user):
    message = user.deliver(ham(), "Junk")
    trained.run()
    assert trained.status()["may_be_good"]
    trained.cli("mark", entry_for(trained, message), "ham")
    assert (user.where(message), trained.status()["may_be_good"]) == (["INBOX"], [])


@pytest.mark.parametrize(
    ("arguments", "cause"), [((999, "ham"), "no entry 999"), ((1, "unsure"), "ham or spam")]
)
def test_bad_usage_names_the_cause(trained, arguments, cause):
    assert cause in trained.cli("mark", *arguments, expect=2).stderr
