"""No folder name or keyword stops an account."""

import pytest
from imapclient import SEEN

from tests.support.agent import key_of, wait_for
from tests.support.mail import ham, spam
from tests.support.providers import rewriting
from tests.support.proxy import answer
from tests.support.story import expecting, moves

NAMES = [
    *("[old", "old]", "a[b", "[x] [y", "{5}", "x{2}", "(a", "b) (MESSAGES 1)", '"', 'say "hi"', "a\\", "\\b"),
    *("NIL", "nil", "2024", "007", "R&D", "&AOk-", "Entwürfe 😀", "50%", "a*", " padded "),
]
KEYWORDS = ["[todo", "a[b", "NIL", "42", "BODY["]


def sorts_spam(agent):
    with expecting(agent, moves(agent.user.deliver(spam()), "Junk")):
        agent.run()


def test_mail_is_learned_from_a_folder_of_any_name(scripted, agent, user):
    user.create(*NAMES)
    filed = {name: user.deliver(ham(), name, flags=[SEEN], age=3000) for name in NAMES}
    agent.first_run()
    lessons = agent.lessons()
    assert [name for name, message in filed.items() if key_of(message) not in lessons] == []
    message = user.deliver(spam())
    agent.run()
    assert user.copies(message, "Junk")


@pytest.mark.parametrize(
    "name", [b"Junk/R&D", b"Junk/&AGE-", b"&2AA-", b"Junk/&!-", b"{7}\r\nJunk/\xc3\xa9", b"{8}\r\nJunk/a\r\n"]
)
def test_a_name_in_bad_utf7_is_passed_over_and_named(scripted, trained, caplog, name):
    caplog.set_level("INFO", "hamkeep")
    listed = b'* LIST () "/" %s\r\n' % name
    trained.proxy.quirks.append(lambda asked, forward: [listed] * (asked.name == "LIST") + forward(asked))
    sorts_spam(trained)
    assert "passing over the folder" in caplog.text


def test_a_folder_called_nil_need_not_be_quoted(scripted, agent, user):
    user.create("NIL")
    message = user.deliver(ham(), "NIL", flags=[SEEN], age=3000)
    agent.proxy.quirks.append(rewriting(rb'"NIL"', b"NIL"))
    assert key_of(message) in agent.first_run().lessons()


@pytest.mark.parametrize("name", ["bandwidth", "Throttle repairs", "[LIMIT]"])
def test_a_name_in_a_refusal_is_not_taken_for_throttling(scripted, trained, user, name):
    user.create(name)
    refusal = answer(f"NO Mailbox doesn't exist: {name} (0.001 secs).")
    trained.proxy.on("STATUS", refusal, times=9, when=lambda asked: name in asked.arguments)
    sorts_spam(trained)


def test_mail_with_any_keyword_is_sorted(scripted, trained, user):
    for keyword in KEYWORDS:
        user.deliver(spam(), flags=[keyword, "last"])
    trained.run()
    assert user.imap.folder_status("Junk")[b"MESSAGES"] == len(trained.old_spam) + len(KEYWORDS)


def test_a_new_keyword_drops_no_connection(trained, user):
    trained.configure(poll_interval="1h")
    trained.proxy.commands.clear()
    # Dovecot announces a new keyword with whichever command comes next.
    trained.proxy.quirks.append(
        lambda asked, forward: [b"* FLAGS ([todo)\r\n"] * (asked.name in ("NOOP", "LIST")) + forward(asked)
    )
    with trained.service():
        wait_for(lambda: trained.proxy.sent("IDLE"))
        user.deliver(spam(), flags=["[todo"])
        wait_for(lambda: trained.proxy.sent("MOVE") and len(trained.proxy.sent("IDLE")) > 1, 20)
    assert len(trained.proxy.sent("LOGIN")) == 1
