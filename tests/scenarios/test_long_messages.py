"""Over IMAP, the text of a long message is read without its pictures being downloaded."""

import subprocess
from unittest import mock

import pytest
from imapclient import SEEN

from hamkeep.log_odds import to_log_odds
from hamkeep.mail import pdf as pdf_reader
from hamkeep.mail.document import ParsedMessage
from hamkeep.mail.extract import Extract, read_message
from tests.support import providers
from tests.support.agent import key_of
from tests.support.attachments import (
    attached_pdf,
    long_messages,
    message,
    multipart,
    pdf,
    picture,
    showing,
    text,
)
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


@pytest.mark.parametrize("schedule", [None, providers.stalwart, providers.data_before_answers])
def test_a_lesson_is_the_same_as_from_a_file(agent, user, schedule):
    """Each has a pitch of its own, and two folders share UIDs, so that a mix-up of answers would show."""
    agent.proxy.schedule = schedule or agent.proxy.schedule
    messages = [
        user.deliver(long_messages(f"{PITCH} {name} {folder}")[name], folder, flags=[SEEN], age=86_400)
        for name in long_messages(PITCH)
        for folder in (["INBOX", "Archive"] if name.endswith(" a picture") else ["Junk"])
    ]
    user.seed()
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


def test_a_structure_that_makes_no_sense_holds_up_no_other(trained, user):
    trained.proxy.quirks.append(providers.rewriting(rb'(?i)"image" "jpeg"', b"NIL NIL", "FETCH"))
    user.deliver(message(multipart(picture(), text("hi"))))
    other = user.deliver(spam())
    trained.run()
    assert (user.where(other), len(trained.history())) == (["Junk"], 2)


def test_many_pdfs_share_a_time_limit_in_a_first_run_and_in_a_burst(agent, user, monkeypatch, caplog):
    def deliver_five(*place, **options):
        content = multipart(text("hi"), attached_pdf(pdf(showing(PITCH))))
        return [key_of(user.deliver(message(content), *place, **options)) for _ in range(5)]

    monkeypatch.setattr(pdf_reader, "_SHARED_SECONDS", 0.001)  # the first file uses it up
    user.seed()
    junk, good = deliver_five("Junk", age=86_400), deliver_five(flags=[SEEN], age=86_400)
    agent.run()
    with agent.sorter() as sorter:
        for keys in (junk, good):
            texts = [ParsedMessage(Extract.unpack(one)).text for one in sorter.state.lessons.extracts(keys)]
            assert ["jackpot" in one for one in texts].count(True) == 1

    with mock.patch.object(subprocess, "run", wraps=subprocess.run) as readers:
        for passes in (1, 2):
            burst = deliver_five()
            agent.run()
            assert {entry["key"] for entry in agent.history()} >= set(burst)
            assert readers.call_count == passes
    assert "PDFs took too long together" in caplog.text
