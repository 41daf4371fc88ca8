"""Servers that do not answer a pipeline one command after another. The proxy simulates them."""

import pytest
from imapclient import SEEN

from tests.support import providers
from tests.support.agent import key_of
from tests.support.clock import DAY
from tests.support.mail import doubtful, ham, spam
from tests.support.proxy import drop
from tests.support.story import NOTHING, expecting, learns, moves

pytestmark = pytest.mark.usefixtures("scripted")
schedules = pytest.mark.parametrize("schedule", [providers.stalwart, providers.data_before_answers])


@schedules
@pytest.mark.parametrize("server", ["dovecot", "dovecot-no-move"], indirect=True)
def test_each_folders_mail_is_told_apart_sorted_and_learned(agent, user, schedule):
    agent.proxy.schedule = schedule
    filed = user.deliver(ham(), "Archive", flags=[SEEN], age=DAY)
    good, junk = user.seed()
    agent.run()
    labels = {key: lesson.label for key, lesson in agent.lessons().items()}
    assert labels == {key_of(raw): "ham" for raw in (filed, *good)} | {key_of(raw): "spam" for raw in junk}

    with agent.sorter() as sorter:  # as in the service, with the inbox open between passes
        for number in range(2):
            sorter.run_pass()
            sorter.listen()
            user.drag(good[number], "Junk", source="INBOX")
            user.drag(junk[number], "Archive", source="Junk")
            effects = sum((moves(user.deliver(spam()), "Junk") for _ in range(3)), NOTHING)
            effects += moves(user.deliver(doubtful()), "Unsure")
            with expecting(agent, effects + learns(good[number], "spam") + learns(junk[number], "ham")):
                sorter.run_pass()


def test_reading_goes_on_over_a_new_connection_where_no_folder_is_open(trained, user):
    trained.proxy.schedule = providers.stalwart
    trained.proxy.on("FETCH", drop)
    with expecting(trained, moves(user.deliver(spam()), "Junk")):
        trained.run()


def test_on_gmail_mail_that_arrives_after_an_early_look_at_the_inbox_is_sorted(agent_for, servers, clock):
    def inbox_first(commands, run):
        is_survey = commands[0].name == "LIST"
        return map(run, commands[::-1] if is_survey else commands)

    with providers.GmailUser(servers(**providers.GMAIL), clock) as user:
        agent, message = agent_for(user.server, user), spam()
        agent.proxy.quirks += [providers.announcing("X-GM-EXT-1"), user.quirk]
        agent.first_run(junk=providers.GMAIL_SPAM)
        agent.proxy.schedule = inbox_first
        agent.proxy.on("STATUS", lambda _: user.deliver(message) and None)
        agent.run()
        agent.run()
        assert user.where(message) == [providers.GMAIL_SPAM]


def test_no_position_is_sent_while_another_command_could_shift_it(agent):
    """RFC 9051 §5.5. Positions mark the edges of the windows in which a large folder is listed."""
    with_positions = []

    def noting(commands, run):
        if any(command.name == "SEARCH" and command.arguments[0].isdigit() for command in commands):
            with_positions.append(len(commands))
        return map(run, commands)

    agent.proxy.schedule = noting
    agent.proxy.quirks.append(providers.message_limit(10))
    agent.user.delete(agent.user.deliver(ham()))
    assert len(agent.first_run().lessons()) == 24
    assert set(with_positions) == {1}
