"""What a pass makes of mail that the server has filed by hamkeep's verdict."""

import inspect

import pytest
from imapclient import SEEN

from tests.scenarios.stories import delivery
from tests.scenarios.stories.delivery import deliver, is_logged_as_moved, sortings
from tests.support.agent import key_of
from tests.support.cuts import CUTS, kill_at_write
from tests.support.filing import with_folders
from tests.support.mail import doubtful, ham, spam
from tests.support.servers import flavours
from tests.support.story import play, play_cut

STORIES = [story for _, story in inspect.getmembers(delivery, inspect.isgeneratorfunction)]

pytestmark = pytest.mark.usefixtures("long_ago", "scripted")


@pytest.mark.parametrize("server", flavours(), indirect=True)
@pytest.mark.parametrize("story", STORIES)
def test_plainly_and_again(agent, story):
    play(story, with_folders(agent))


@pytest.mark.parametrize("flavour", ["dovecot"])
def test_a_kill_loses_neither_the_move_nor_its_correction(private_server, agent_for):
    story = delivery.a_drag_before_any_pass_has_seen_it_corrects_it_too
    assert play_cut(story, with_folders(agent_for(private_server)), [kill_at_write]) >= 1


@pytest.mark.slow
@pytest.mark.parametrize("flavour", ["dovecot"])
@pytest.mark.parametrize("story", STORIES)
def test_cut_at_every_step(private_server, agent_for, story):
    assert play_cut(story, with_folders(agent_for(private_server)), CUTS) > 10


def test_spam_is_marked_read_if_the_user_wants_that_and_undo_takes_it_back(trained, user):
    trained.configure(mark_spam_read=True)
    junked, doubted = deliver(trained, spam(), "Junk"), deliver(trained, doubtful(), "Unsure")
    trained.run()
    assert [SEEN in user.copies(raw)[0].flags for raw in (junked, doubted)] == [True, False]
    trained.cli("undo", sortings(trained, junked)[0]["id"], "--yes")
    assert [(copy.folder, SEEN in copy.flags) for copy in user.copies(junked)] == [("INBOX", False)]


def test_the_digest_lists_it_and_an_answer_rescues_it(trained, user):
    trained.configure(digest="1d")
    trained.run()
    deliver(trained, spam(subject="jackpot xyzzy"), "Junk")
    doubted = deliver(
        trained, doubtful(subject="plugh", message_id="<1@a.example>", sender="al@a.example"), "Unsure"
    )
    trained.run()
    trained.cli("digest")
    digest = user.listing("INBOX")[-1].raw
    assert b"xyzzy" in digest
    assert b"plugh" in digest

    user.deliver(ham(sender=user.name, to="al@a.example", in_reply_to="<1@a.example>"), "Sent")
    trained.run()
    assert user.where(doubted) == ["INBOX"]


def test_a_first_run_does_not_learn_hamkeeps_own_verdicts(agent, user):
    user.seed()
    junked = deliver(agent, spam(), "Junk")
    agent.run()
    assert is_logged_as_moved(agent, junked, "Junk")
    assert key_of(junked) not in agent.lessons()


def test_a_dry_run_claims_no_move(trained):
    deliver(trained, spam(), "Junk")
    with trained.sorter(dry_run=True) as sorter:
        assert sorter.run_pass().entries == []
