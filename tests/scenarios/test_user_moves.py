"""The record of where the user has moved mail."""

import itertools

import pytest
from imapclient import SEEN

from hamkeep.sorting.observe import changes
from hamkeep.store.state import AccountState
from hamkeep.terms import Role
from tests.support.agent import key_of
from tests.support.clock import DAY
from tests.support.cuts import kill_at_commit
from tests.support.mail import ham, spam
from tests.support.providers import ALL_MAIL, GMAIL, GMAIL_SPAM, GmailUser, announcing
from tests.support.story import expecting, saved
from tests.support.user import WAYS

pytestmark = pytest.mark.usefixtures("long_ago", "scripted")
on_both = pytest.mark.parametrize("server", ["dovecot", "cyrus"], indirect=True)


@pytest.fixture
def filer(agent):
    agent.user.create("Receipts", "Lists/Choir")
    return agent.first_run()


def recorded(agent):
    with AccountState(agent.account_folder) as state:
        return [move[:3] for move in state.user_moves.all()]


def route(user, raw, *folders):
    names = [folder and user.on_server(folder) for folder in folders]
    return [(key_of(raw), *pair) for pair in itertools.pairwise(names)]


def drag(agent, raw, target, way="move"):
    """With a pass after each of the client's commands."""
    for _ in agent.user.drag_in_steps(raw, target, way):
        agent.run()
    agent.run()


@on_both
@pytest.mark.parametrize("way", WAYS)
def test_each_move_is_recorded_once_and_teaches_nothing(filer, user, way):
    raw = user.deliver(ham())
    filer.run()
    lessons, began = filer.lesson_log(), filer.clock()
    for target in ("Receipts", "Lists/Choir", "INBOX"):
        drag(filer, raw, target, way)
    assert recorded(filer) == route(user, raw, "INBOX", "Receipts", "Lists/Choir", "INBOX")
    assert filer.lesson_log() == lessons
    with AccountState(filer.account_folder) as state:
        assert all(began < move.at < filer.clock() for move in state.user_moves.all())


@on_both
@pytest.mark.parametrize("way", ["move", "copy"])
def test_a_rescue_counts_only_into_a_kept_folder(filer, user, way):
    filed, returned = user.deliver(spam()), user.deliver(spam())
    filer.run()
    drag(filer, filed, "Receipts", way)
    drag(filer, returned, "INBOX", way)
    assert recorded(filer) == route(user, filed, "Junk", "Receipts")


def test_what_is_no_move_between_kept_folders(filer, user):
    copied, binned, junked, repeated = filer.old_ham[:4]
    drag(filer, repeated, "Receipts")
    user.deliver(repeated)
    user.copy(copied, "Receipts")
    user.drag(binned, "Trash")
    user.drag(junked, "Junk")
    user.deliver(ham(), "Receipts")  # by a rule on the server
    twice = user.deliver(user.deliver(ham()), "Receipts")
    filer.run()
    user.delete(twice, "INBOX")
    filer.run()
    assert recorded(filer) == route(user, repeated, "INBOX", "Receipts")


@on_both
def test_the_record_outlasts_the_message_and_follows_a_renamed_folder(filer, user):
    deleted, kept = filer.old_ham[:2]
    user.create("New")
    for raw in (deleted, kept):
        user.drag(raw, "New")
    filer.run()
    user.delete(deleted)
    filer.run()
    with expecting(filer):
        filer.clock.advance(100 * DAY)
        filer.run()
    user.rename("New", "Bills")
    filer.run()
    user.renumber()
    filer.run()
    drag(filer, kept, "Receipts")
    expected = route(user, deleted, "INBOX", "Bills") + route(user, kept, "INBOX", "Bills", "Receipts")
    assert sorted(recorded(filer)) == sorted(expected)


def test_a_deleted_folder_is_not_taken_for_renamed(filer, user):
    first, *others = filer.old_ham[:3]
    for raw in (first, *others):
        drag(filer, raw, "Receipts")
    before = recorded(filer)
    user.create("New")
    user.drag(first, "New")
    user.remove("Receipts")
    filer.run()
    assert recorded(filer) == before


def test_old_mail_that_was_never_read_has_no_source(agent, user, monkeypatch):
    monkeypatch.setitem(changes.NEWEST, Role.INBOX, 12)
    user.create("Receipts")
    oldest = user.deliver(ham(), flags=[SEEN], age=300 * DAY)
    agent.first_run()
    user.deliver(ham(), "Receipts", age=300 * DAY)  # an import
    agent.run()
    drag(agent, oldest, "Receipts")
    assert recorded(agent) == route(user, oldest, None, "Receipts")


def test_gmails_labels(servers, agent_for, clock):
    with GmailUser(servers(**GMAIL), clock) as user:
        agent = agent_for(user.server, user)
        agent.proxy.quirks += [announcing("X-GM-EXT-1"), user.quirk]
        user.create("Receipts", "Choir")
        filed, archived, *_ = agent.first_run(junk=GMAIL_SPAM).old_ham
        for labels in (["INBOX", "Receipts"], ["Receipts"], ["Choir"], ["Choir", "INBOX"]):
            user.relabel(filed, *labels)
            agent.run()
        for labels in ([], ["Choir"]):
            user.relabel(archived, *labels)
            agent.run()
        expected = route(user, filed, "INBOX", "Receipts", "Choir", "INBOX")
        assert recorded(agent) == expected + route(user, archived, ALL_MAIL, "Choir")


@pytest.mark.parametrize("flavour", ["dovecot", "cyrus"])
def test_a_kill_neither_loses_nor_doubles_a_move(private_server, agent_for):
    agent = agent_for(private_server)
    user = agent.user
    user.create("Receipts", "Old")
    earlier, filed, rescued = *agent.first_run().old_ham[:2], agent.old_spam[0]
    drag(agent, earlier, "Old")
    user.rename("Old", "New")
    user.drag(filed, "Receipts")
    user.drag(rescued, "Receipts")
    expected = route(user, earlier, "INBOX", "New") + route(user, filed, "INBOX", "Receipts")
    with saved(agent) as rewind:
        for step in itertools.count():
            killed = kill_at_commit(agent, step)
            agent.run()
            assert recorded(agent) == expected + route(user, rescued, "Junk", "Receipts"), step
            if not killed:
                break
            rewind(server_too=False)
    assert step >= 5
