"""The number of waits for the server does not follow the number of folders or of moves."""

import pytest
from imapclient import SEEN

from hamkeep.imap.client import Client
from tests.support.agent import key_of
from tests.support.clock import DAY
from tests.support.mail import ham, spam

pytestmark = [
    pytest.mark.usefixtures("scripted"),
    pytest.mark.parametrize("server", ["dovecot", "cyrus"], indirect=True),
]


@pytest.fixture(params=["through the proxy", "direct"])
def route(request, agent, server):
    """The proxy hands the server one command at a time, so only without it does the server see a pipeline."""
    if request.param == "direct":
        agent.configure(port=server.port)


@pytest.fixture
def round_trips(monkeypatch):
    """Of one pass, after the login."""
    sent, send_all = [], Client.send_all
    monkeypatch.setattr(Client, "send_all", lambda *arguments: sent.append(1) or send_all(*arguments))

    def count(agent):
        sent.clear()
        agent.run()
        return len(sent)

    return count


def test_many_folders_are_read_together(agent, user, round_trips, route):
    folders = ["R&D", "2024", "Büro ordner", *(f"Project{number}" for number in range(27))]
    user.create(*folders)
    filed = [user.deliver(ham(), name, flags=[SEEN], age=DAY) for name in folders]
    _, junk = user.seed()
    assert round_trips(agent) <= 10
    assert set(map(key_of, filed)) < set(agent.lessons())

    for message, name in zip(junk[:3], folders, strict=False):
        user.drag(message, name, source="Junk")
    assert round_trips(agent) <= 4
    assert [agent.lessons()[key_of(message)].label for message in junk[:4]] == ["ham"] * 3 + ["spam"]
    assert round_trips(agent) <= 2


def test_a_backlog_is_fetched_once_and_moved_together(trained, user, round_trips):
    for _ in range(20):
        user.deliver(spam())
        user.deliver(ham())
    assert round_trips(trained) <= 6
    assert len(trained.proxy.sent("MOVE")) == 20
    assert sum("BODY" in command.arguments for command in trained.proxy.sent("FETCH")) == 1
