"""What only the real classifiers can show."""

import pytest

from hamkeep.mail.document import ParsedMessage
from hamkeep.mail.extract import read_message
from tests.support.agent import key_of
from tests.support.mail import ham, spam

# Each of these makes Python's `email` package raise.
ODD_HEADERS = [
    {"message_id": "<>"},
    {"message_id": "<[a@b.example]>"},
    {"sender": "a@"},
    {"to": '"'},
    {"sender": "=?utf-8?q?a=0Ab?= <a@b.example>"},
    {"subject": "=?iso-2022-jp?B?GyRC//8=?="},
    {"date": "Mon, 32 Jan 0102 25:00:00 +9999"},
    {"content_type": "text/plain; name*"},
    {"content_type": 'text/plain; charset="DEFAULT_CHARSET"'},
]


def test_mail_with_odd_headers_gets_a_verdict(trained, user):
    keys = [key_of(user.deliver(spam(**headers))) for headers in ODD_HEADERS]
    trained.run()
    verdicts = {entry["key"]: entry["verdict"] for entry in trained.history()}
    assert set(verdicts) == set(keys)
    assert "ham" not in verdicts.values()


@pytest.mark.slow
def test_to_spam_and_back_ten_times_scores_as_if_learned_once(trained, user):
    message, probe = user.deliver(ham(subject="jackpot rehearsal")), read_message(spam(subject="rehearsal"))
    trained.run()
    scores = set()
    with trained.sorter() as sorter:
        for _ in range(10):
            for folder in ("Junk", "INBOX"):
                user.drag(message, folder)
                sorter.run_pass()
            sorter.learner.catch_up()
            scores.add(sorter.tools.filter().decide(ParsedMessage(probe)).score.log_odds)
    assert len(scores) == 1
