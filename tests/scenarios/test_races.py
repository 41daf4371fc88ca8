"""The user, or another filter, acts while the agent is at work."""

import itertools

import pytest
from imapclient import SEEN

from hamkeep.terms import Source
from tests.support.agent import key_of
from tests.support.clock import DAY
from tests.support.cuts import kill_at_commit, kill_at_write
from tests.support.mail import spam
from tests.support.providers import rewriting, unfetchable
from tests.support.proxy import answer, drop
from tests.support.servers import flavours
from tests.support.story import expecting, learns, moves

pytestmark = pytest.mark.usefixtures("long_ago", "scripted")


def labels_of(agent, message):
    return [label for key, label, _ in agent.lesson_log() if key == key_of(message)]


def at_every_command(agent, step, act):
    """Run a pass, and call `act` just before its nth command. Returns whether there were that many."""
    steps = itertools.count()

    def quirk(command, forward):
        if next(steps) == step:
            act()
        return forward(command)

    agent.proxy.quirks.append(quirk)
    agent.run()
    agent.proxy.quirks.remove(quirk)
    return next(steps) > step


def after_a_kill(kill):
    def interrupt(agent, step, act):
        if killed := kill(agent, step):
            act()
        return killed

    interrupt.__name__ = f"after_{kill.__name__}"
    return interrupt


class Meddler:
    """Drags a message to `target` from wherever it is, by way of the archive if it is there already."""

    def __init__(self, user, message, target):
        self.user, self.message, self.target = user, message, target

    def __call__(self):
        self.found_in = self.user.where(self.message)
        source = "Junk" if "Junk" in self.found_in else "INBOX"
        if source == self.target:
            self.user.drag(self.message, "Archive", source=source)
            source = "Archive"
        self.user.drag(self.message, self.target, source=source)


@pytest.mark.parametrize(
    "interrupt",
    [
        after_a_kill(kill_at_write),
        pytest.param(after_a_kill(kill_at_commit), marks=pytest.mark.slow),
        pytest.param(at_every_command, marks=pytest.mark.slow),
    ],
)
@pytest.mark.parametrize("target", ["INBOX", "Archive", pytest.param("Trash", marks=pytest.mark.slow)])
@pytest.mark.parametrize("server", flavours(), indirect=True)
def test_a_drag_at_any_point_of_a_move_is_final(trained, user, target, interrupt):
    for step in itertools.count():
        message = user.deliver(spam())
        meddle = Meddler(user, message, target)
        if not interrupt(trained, step, meddle):
            break
        trained.run()
        trained.run()
        where, labels = user.where(message), labels_of(trained, message)
        if meddle.found_in == ["INBOX"] and target == "INBOX":
            # There and back before the agent knew of it, it may pass for a delivery.
            assert (where, labels) in [(["INBOX"], []), (["Junk"], [])], step
        elif meddle.found_in == ["INBOX"]:
            assert (where, labels) == ([target], []), step
        elif meddle.found_in == ["Junk"]:
            assert (where, labels) == ([target], [] if target == "Trash" else ["ham"]), step
        else:  # the user saw a COPY beside its original
            assert target in where, step
            assert "Junk" not in where, step
            assert "spam" not in labels, step
        user.erase(*(stored for stored in user.snapshot() if stored.raw == message))
        trained.run()
    assert step > 0


@pytest.mark.parametrize("server", flavours(), indirect=True)
def test_mail_that_is_read_while_the_agent_is_down_is_not_moved_after_all(trained, user):
    message = user.deliver(spam())
    assert kill_at_write(trained, 0)
    user.read(message)
    with expecting(trained):
        trained.run()


@pytest.mark.parametrize("server", flavours("dovecot-no-move"), indirect=True)
def test_renumbering_at_any_point_of_a_move_teaches_nothing_and_doubles_nothing(agent_for, server):
    for step in itertools.count():
        agent = agent_for(server).first_run()
        message = agent.user.deliver(spam())
        if not kill_at_write(agent, step):
            break
        agent.user.renumber()
        agent.run()
        assert agent.user.where(message) in (["INBOX"], ["Junk"]), step
        assert labels_of(agent, message) == [], step
    assert step > 0


@pytest.mark.parametrize("server", flavours("dovecot", "dovecot-no-move"), indirect=True)
def test_a_user_who_is_quicker_than_the_move_causes_no_error(trained, user):
    message = user.deliver(spam())
    for name in ("MOVE", "COPY"):
        trained.proxy.on(name, lambda _: user.drag(message, "Archive"))
    trained.run()
    assert (user.where(message), labels_of(trained, message)) == (["Archive"], [])
    assert [entry["target"] for entry in trained.history()] == [None]


def test_mail_that_is_moved_away_during_a_fetch_is_not_taken_for_unreadable(trained, user):
    message = user.deliver(spam())
    trained.proxy.on("FETCH", lambda _: user.drag(message, "Archive"))
    trained.run()
    trained.run()
    assert (user.where(message), trained.history()) == (["Archive"], [])


def test_another_messages_flags_in_a_reply_are_not_taken_for_this_ones(trained, user):
    user.deliver(spam(), flags=[SEEN])  # UID 13, at position 13
    message = user.deliver(spam())
    notices = b"* 13 FETCH (FLAGS ())\r\n* 14 FETCH (FLAGS (\\\\Seen))\r\n"
    trained.proxy.quirks.append(rewriting(rb"^(?=\w+ OK)", notices, "FETCH"))
    with expecting(trained, moves(message, "Junk")):
        trained.run()


@pytest.mark.parametrize("failure", [answer("NO [SERVERBUG] Cannot read it"), answer("OK Done"), drop])
def test_a_message_that_cannot_be_fetched_is_recorded_once_and_blocks_nothing(trained, user, failure):
    before, bad, after = (user.deliver(spam()) for _ in range(3))
    trained.proxy.quirks.append(unfetchable("INBOX", user.copies(bad)[0].uid, failure))
    with expecting(trained, moves(before, "Junk") + moves(after, "Junk")):
        for _ in range(7):
            trained.run()
            user.clock.advance(DAY / 2)
    assert [entry["event"] for entry in trained.history()].count("unreadable") == 1
    assert trained.proxy.sent("FETCH") == []


def test_a_fetch_that_fails_once_is_tried_again(trained, user):
    message = user.deliver(spam())
    trained.proxy.on("FETCH", answer("NO [UNAVAILABLE] Try later"), times=2)
    with expecting(trained, moves(message, "Junk")):
        trained.run()
        trained.run()


def test_to_spam_and_back_ten_times_is_one_lesson(trained, user):
    message, others = trained.old_ham[0], len(trained.lessons()) - 1
    for folder, label in [("Junk", "spam"), ("INBOX", "ham")] * 10:
        user.drag(message, folder)
        trained.run()
        assert trained.lessons()[key_of(message)].label == label
    assert len(trained.lessons()) == others + 1


def test_a_filter_that_keeps_moving_a_message_back_is_not_fought(trained, user):
    message = user.deliver(spam())
    trained.run()
    user.drag(message, "INBOX")
    with expecting(trained, learns(message, "ham")):
        for _ in range(3):
            trained.run()
            user.clock.advance(3 * DAY)


def test_two_filters_that_fight_each_other_soon_stop_teaching(trained, user):
    message = trained.old_ham[0]
    sizes = []
    with trained.sorter() as sorter:
        for source, target in [("INBOX", "Junk"), ("Junk", "INBOX")] * 20:
            user.drag(message, target, source=source)
            sorter.run_pass()
            sizes.append(len(trained.lesson_log()))
    assert sizes[-1] == sizes[-10]
    assert trained.lesson_log()[-1][1:] == ("ham", Source.USER)
    assert trained.proxy.sent("MOVE") == []
