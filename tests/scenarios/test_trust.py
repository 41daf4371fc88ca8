"""The rules that overrule the classifiers, as the agent applies them."""

import pytest
from imapclient import SEEN

from tests.support.mail import ham, spam

FRIEND = "pat@offers.example"
VOUCHING = b"Authentication-Results: mail.example.org; dmarc=pass header.from=offers.example\r\n"


def kept_entry(agent):
    (entry,) = agent.json("log", "--verdict", "ham")["entries"]
    return entry["id"]


@pytest.fixture
def wrote_to_friend(trained, user):
    sent = ham(sender="me@offers.example", to=f"Pat <{FRIEND}>, me@offers.example", message_id="<mine@home>")
    user.deliver(sent, "Sent", flags=[SEEN])


@pytest.mark.usefixtures("wrote_to_friend")
def test_a_correspondent_is_trusted_only_on_the_providers_word(trained, user):
    vouched = user.deliver(VOUCHING + spam(sender=FRIEND))
    others = [
        spam(sender=FRIEND),
        spam(sender=FRIEND, authentication_results=VOUCHING.decode().partition(":")[2].strip()),
        VOUCHING + spam(sender="stranger@offers.example"),
        VOUCHING + spam(sender=f'"{FRIEND}" <stranger@offers.example>'),
        VOUCHING + spam(sender=f"{FRIEND}, stranger@offers.example"),
        VOUCHING + spam(sender="me@offers.example"),
    ]
    for raw in others:
        user.deliver(raw)
    trained.run()
    assert user.where(vouched) == ["INBOX"]
    assert [user.where(raw) for raw in others] == [["Junk"]] * len(others)
    assert "you have written to" in trained.json("explain", kept_entry(trained))["rule"]


@pytest.mark.usefixtures("wrote_to_friend")
def test_a_reply_to_the_user_stays(trained, user):
    reply, other = user.deliver(spam(in_reply_to="<mine@home>")), user.deliver(spam(in_reply_to="<x@home>"))
    trained.run()
    assert (user.where(reply), user.where(other)) == (["INBOX"], ["Junk"])
    assert "reply to a message that you sent" in trained.cli("explain", kept_entry(trained)).stdout


@pytest.mark.usefixtures("wrote_to_friend")
def test_the_most_specific_list_entry_wins(trained, user):
    lists = {"allow": ["offers.example", "ann@friends.example"], "block": ["@Friends.example", FRIEND]}
    trained.configure(filter=lists)
    expected = {
        spam(sender="a@mail.offers.example"): "INBOX",
        spam(sender="a@badoffers.example"): "Junk",
        spam(sender="me@offers.example"): "Junk",
        VOUCHING + spam(sender=FRIEND): "Junk",
        VOUCHING.replace(b"pass", b"fail") + spam(sender="a@offers.example"): "Junk",
        ham(sender="bob@friends.example"): "Junk",
        ham(sender="ann@friends.example"): "INBOX",
    }
    for raw in expected:
        user.deliver(raw)
    trained.run()
    assert [user.where(raw) for raw in expected] == [[folder] for folder in expected.values()]
    assert trained.json("explain", "bob@")["rule"] == "block list: friends.example"
