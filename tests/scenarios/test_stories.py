"""Every story plainly and again, and cut at every step."""

import inspect
import itertools

import pytest

from tests.scenarios.stories import first_run, known_faults, table_of_moves
from tests.support.cuts import CUTS, drop_at_command, kill_at_commit, kill_at_write
from tests.support.servers import FLAVOURS, flavours
from tests.support.story import play, play_cut

STORIES = [
    story
    for module in (first_run, table_of_moves, known_faults)
    for _, story in inspect.getmembers(module, inspect.isgeneratorfunction)
]
QUICK_CUTS = {
    *((table_of_moves.new_mail_is_sorted, flavour, kill_at_write) for flavour in FLAVOURS),
    (table_of_moves.new_mail_is_sorted, "dovecot-no-move", kill_at_commit),
    (table_of_moves.a_drag_to_unsure_retracts, "cyrus", kill_at_commit),
    (known_faults.spam_filed_in_a_new_subfolder_is_one_ham, "dovecot", drop_at_command),
}
ALL_CUTS = [
    pytest.param(*case, marks=() if case in QUICK_CUTS else pytest.mark.slow)
    for case in itertools.product(STORIES, FLAVOURS, CUTS)
]


@pytest.fixture
def begin(long_ago, scripted, agent_for, servers):
    def prepare(story, flavour):
        agent = agent_for(servers(flavour))
        return agent if inspect.getmodule(story) is first_run else agent.first_run()

    return prepare


@pytest.mark.parametrize("flavour", flavours())
@pytest.mark.parametrize("story", STORIES)
def test_plainly_and_again(begin, story, flavour):
    play(story, begin(story, flavour))


@pytest.mark.parametrize(("story", "flavour", "cut"), ALL_CUTS)
def test_cut_at_every_step(begin, story, flavour, cut):
    for step in itertools.count():
        with begin(story, flavour) as agent, agent.user:
            if not play_cut(story, agent, cut, step):
                break
    assert step > 0 or cut is kill_at_write  # some stories write nothing to the server
