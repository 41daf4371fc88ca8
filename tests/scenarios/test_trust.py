"""The rules that overrule the classifiers, as the agent applies them."""

import pytest
from imapclient import SEEN

from tests.support import delivered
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
    reply = user.deliver(spam(sender=FRIEND, in_reply_to="<mine@home>"))
    other = user.deliver(spam(sender=FRIEND, in_reply_to="<x@home>"))
    stranger = user.deliver(spam(in_reply_to="<mine@home>"))
    trained.run()
    assert [user.where(raw) for raw in (reply, other, stranger)] == [["INBOX"], ["Junk"], ["Junk"]]
    assert "reply to a message that you sent" in trained.cli("explain", kept_entry(trained)).stdout


@pytest.mark.usefixtures("wrote_to_friend")
def test_the_most_specific_list_entry_wins(trained, user):
    lists = {"allow": ["offers.example", "ann@friends.example"], "block": ["@Friends.example", FRIEND]}
    trained.configure(filter=lists)
    expected = {
        spam(sender="a@mail.offers.example"): "INBOX",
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


def test_allowing_a_domain_does_not_allow_another_that_ends_like_it(trained, user):
    trained.configure(filter={"allow": ["offers.example"]})
    lookalike = user.deliver(spam(sender="a@badoffers.example"))
    trained.run()
    assert user.where(lookalike) in (["Junk"], ["Unsure"])
    assert not trained.json("explain", "badoffers")["rule"]


@pytest.mark.usefixtures("wrote_to_friend")
def test_a_drag_ends_the_trust_and_undo_restores_it(trained, user):
    def next_message():
        raw = user.deliver(VOUCHING + spam(sender=FRIEND, in_reply_to="<mine@home>"))
        trained.run()
        return raw

    user.drag(next_message(), "Junk")
    assert user.where(next_message()) == ["Junk"]
    (lesson,) = (entry for entry in trained.json("log")["entries"] if entry["event"] == "learned")
    trained.cli("undo", lesson["id"], "--yes")
    assert user.where(next_message()) == ["INBOX"]


@pytest.mark.usefixtures("wrote_to_friend")
def test_a_true_bounce_stays_after_backscatter_was_learned(trained, user):
    def backscatter():
        return delivered.bounce(spam(sender="me@offers.example"))

    for _ in range(3):
        user.drag(user.deliver(backscatter(), flags=[SEEN]), "Junk")
    sent = user.deliver(spam(sender="me@offers.example", to="gone@far.example"), "Sent", flags=[SEEN])
    true, false = user.deliver(delivered.bounce(sent)), user.deliver(backscatter())
    trained.run()
    assert (user.where(true), user.where(false)) == (["INBOX"], ["Junk"])


@pytest.mark.usefixtures("wrote_to_friend")
@pytest.mark.parametrize(("layout", "name"), delivered.LAYOUTS)
def test_both_rules_work_on_a_big_providers_headers(trained, user, layout, name):
    trained.configure(authserv_id=name, filter={"allow": ["boss@offers.example"]})
    claim = delivered.results_of(layout("pass"))
    expected = {
        layout("pass") + spam(sender=FRIEND): "INBOX",
        layout("none") + claim + spam(sender=FRIEND): "Junk",
        layout("pass") + spam(sender="boss@offers.example"): "INBOX",
        layout("fail") + claim + spam(sender="boss@offers.example"): "Junk",
    }
    arrived = [user.deliver(raw) for raw in expected]
    trained.run()
    assert [user.where(raw) for raw in arrived] == [[folder] for folder in expected.values()]
