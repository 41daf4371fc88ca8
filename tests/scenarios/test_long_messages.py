"""Over IMAP, the text of a long message is read without its pictures being downloaded."""

import pytest

from hamkeep.log_odds import to_log_odds
from hamkeep.mail.document import ParsedMessage
from hamkeep.mail.extract import Extract, read_message
from tests.support.agent import key_of
from tests.support.attachments import long_messages, message, multipart, picture, text
from tests.support.mail import spam

PITCH = "winner jackpot casino pills bonus lottery unclaimed bitcoin prize viagra cheap rolex " * 2

pytestmark = pytest.mark.parametrize("server", ["dovecot", "cyrus"], indirect=True)


def fetches(agent, word):
    return [command.arguments for command in agent.proxy.sent("FETCH") if word in command.arguments]


def not_judged_on_the_pitch(agent, user, keys):
    """The names of those that score little higher than a message with no pitch."""
    without_pitch = key_of(user.deliver(message(multipart(picture(), text("hi")))))
    agent.run()
    scores = {entry["key"]: to_log_odds(entry["score"]) for entry in agent.history()}
    return [name for name, key in keys.items() if scores[key] < scores[without_pitch] + 1]


def test_a_pitch_past_the_first_bytes_counts(trained, user):
    keys = {name: key_of(user.deliver(raw)) for name, raw in long_messages(PITCH).items()}
    assert not_judged_on_the_pitch(trained, user, keys) == []


def test_a_lesson_is_the_same_as_from_a_file(agent, user):
    user.seed()
    messages = [user.deliver(raw, "Junk", age=86_400) for raw in long_messages(PITCH).values()]
    agent.run()
    with agent.sorter() as sorter:
        stored = [
            ParsedMessage(Extract.unpack(one)) for one in sorter.state.lessons.extracts(map(key_of, messages))
        ]
    expected = [ParsedMessage(read_message(raw)) for raw in messages]
    assert [(one.text, one.attachments) for one in stored] == [
        (one.text, one.attachments) for one in expected
    ]


def test_a_message_nested_beyond_reason_holds_up_no_other(trained, user):
    nested = picture(300_000)
    for level in range(900):
        nested = multipart(nested, subtype=f"x{level}x")
    user.deliver(message(nested))
    key = key_of(user.deliver(message(multipart(picture(), text(PITCH)))))
    assert not_judged_on_the_pitch(trained, user, {"the other": key}) == []
    assert len(trained.history()) == 3


def test_only_text_that_is_missing_is_fetched(trained, user):
    user.deliver(spam())
    trained.run()
    assert fetches(trained, "BODYSTRUCTURE") == []

    user.deliver(message(multipart(text("hi"), picture(900_000))))
    user.deliver(message(multipart(picture(900_000), text("hi"))))
    trained.run()
    (section,) = [asked for asked in fetches(trained, "PEEK[") if "PEEK[]" not in asked]
    assert section.endswith("(UID BODY.PEEK[2]<0.4>)")
