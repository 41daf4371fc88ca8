"""Every story plainly and again, and cut at every step."""

import inspect

import pytest

from tests.scenarios.stories import answers, evidence, filing, first_run, known_faults, table_of_moves
from tests.support.cuts import CUTS, kill_at_write, kill_in_mid_pipeline
from tests.support.filing import letter, receipt, with_folders
from tests.support.mail import spam
from tests.support.servers import FLAVOURS, QUICK_FLAVOURS, flavours
from tests.support.story import learns, moves, play, play_cut

STORIES = [
    story
    for module in (first_run, table_of_moves, known_faults, evidence, answers, filing)
    for _, story in inspect.getmembers(module, inspect.isgeneratorfunction)
]
# Servers of one make differ only in how the agent must move mail, so only these are cut on all of them.
ABOUT_MOVING = [
    table_of_moves.new_mail_is_sorted,
    table_of_moves.many_moves_are_in_flight_together,
    known_faults.mail_that_another_client_flagged_as_deleted_survives,
    known_faults.spam_delivered_twice_is_moved_twice_and_teaches_nothing,
    filing.a_tap_files_it_and_is_undone,
]
ALL_CUTS = [
    (story, flavour)
    for story in STORIES
    for flavour in (FLAVOURS if story in ABOUT_MOVING else QUICK_FLAVOURS)
]

pytestmark = pytest.mark.usefixtures("long_ago", "scripted")


def ready_for(story, agent):
    if inspect.getmodule(story) is filing:
        return with_folders(agent)
    return agent if inspect.getmodule(story) is first_run else agent.first_run()


@pytest.mark.parametrize("server", flavours(), indirect=True)
@pytest.mark.parametrize("story", STORIES)
def test_plainly_and_again(agent, story):
    play(story, ready_for(story, agent))


@pytest.mark.parametrize(
    ("flavour", "cuts"),
    [
        ("dovecot", CUTS),
        ("dovecot-no-uidplus", [kill_at_write]),
        ("cyrus", [kill_at_write]),
        ("cyrus-no-move", [kill_at_write]),
    ],
)
def test_a_move_and_a_lesson_are_cut(private_server, agent_for, cuts):
    def story(user, agent):
        user.drag(agent.old_ham[0], "Junk")
        yield moves(user.deliver(spam()), "Junk") + learns(agent.old_ham[0], "spam")

    assert play_cut(story, agent_for(private_server).first_run(), cuts) >= 2


@pytest.mark.parametrize(("flavour", "cuts"), [("dovecot", CUTS), ("cyrus-no-move", [kill_at_write])])
def test_a_filing_and_its_lesson_are_cut(private_server, agent_for, cuts):
    agent = with_folders(agent_for(private_server))
    dragged = agent.user.deliver(letter())
    agent.run()

    def story(user, agent):
        user.drag(dragged, "Lists/Choir")
        yield moves(user.deliver(receipt()), "Receipts") + filing.belongs(user, dragged, "Lists/Choir")

    assert play_cut(story, agent, cuts) >= 2


@pytest.mark.slow
@pytest.mark.parametrize(("story", "flavour"), ALL_CUTS)
def test_cut_at_every_step(private_server, agent_for, story, record_property):
    count = play_cut(story, ready_for(story, agent_for(private_server)), CUTS)
    record_property("cuts", count)
    assert count > 10


@pytest.mark.parametrize("flavour", ["dovecot"])
def test_a_kill_between_the_moves_of_a_message_delivered_twice(private_server, agent_for):
    story = known_faults.spam_delivered_twice_is_moved_twice_and_teaches_nothing
    assert play_cut(story, agent_for(private_server).first_run(), [kill_at_write]) == 4


@pytest.mark.parametrize("flavour", ["dovecot"])
def test_a_kill_in_the_middle_of_a_pipeline(private_server, agent_for):
    story = table_of_moves.many_moves_are_in_flight_together
    assert play_cut(story, agent_for(private_server).first_run(), [kill_in_mid_pipeline]) == 8
