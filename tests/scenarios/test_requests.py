"""The stories of `mark`, `undo` and `mark_spam_read`: plainly and again, and cut at every step."""

import inspect

import pytest

from tests.scenarios.stories import requests
from tests.support.cuts import CUTS, kill_at_write
from tests.support.servers import FLAVOURS, flavours
from tests.support.story import play, play_cut

STORIES = [story for _, story in inspect.getmembers(requests, inspect.isgeneratorfunction)]
CUT_STORIES = [
    requests.a_mark_moves_and_teaches_and_is_undone,
    requests.spam_is_marked_read_until_that_is_undone,
]

pytestmark = pytest.mark.usefixtures("scripted")


@pytest.mark.parametrize("server", flavours(), indirect=True)
@pytest.mark.parametrize("story", STORIES)
def test_plainly_and_again(trained, story):
    play(story, trained)


@pytest.mark.parametrize("flavour", ["dovecot"])
@pytest.mark.parametrize("story", CUT_STORIES)
def test_killed_at_each_write(private_server, agent_for, story):
    assert play_cut(story, agent_for(private_server).first_run(), [kill_at_write]) >= 6


@pytest.mark.slow
@pytest.mark.parametrize("flavour", FLAVOURS)
@pytest.mark.parametrize("story", CUT_STORIES)
def test_cut_at_every_step(private_server, agent_for, story):
    assert play_cut(story, agent_for(private_server).first_run(), CUTS) > 20
