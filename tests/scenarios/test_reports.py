"""`status`, `log` and `explain`."""

import base64
import json

import pytest

from tests.support.agent import write_config
from tests.support.mail import ham, spam
from tests.support.teaching import DEFAULT

HOSTILE = "[bold red]x[/oops] \x1b[2J\x1b]0;title\x07 \x9b31m \u202e\r\n2026-01-01 ERROR forged"


def encoded(text):
    return f"=?utf-8?b?{base64.b64encode(text.encode()).decode()}?="


def test_status_counts_verdicts_and_the_mistakes_that_corrections_imply(trained, user):
    good, bad = [user.deliver(ham()) for _ in range(4)], [user.deliver(spam()) for _ in range(3)]
    user.deliver(ham(subject="lunch on thursday"), "Junk")
    trained.run()
    assert trained.cli("status").stdout.count("not known; you have corrected no such mistake") == 2
    assert trained.status()["mistakes"]["spam_missed_rate"] is None
    user.drag(bad[0], "INBOX")
    user.drag(good[0], "Junk")
    user.drag(good[1], "Unsure")
    trained.run()

    status = trained.json("status")["accounts"]["home"]
    assert (status["state"], status["learned"]) == ("sorting", {"ham": 13, "spam": 13})
    assert status["today"] == status["month"] == {"ham": 4, "unsure": 0, "spam": 3}
    assert status["mistakes"]["ham_lost_rate"] == 1 / 4
    assert status["mistakes"]["spam_missed_rate"] == 1 / 3
    assert status["unsure_waiting"] == 1
    assert [entry["subject"] for entry in status["may_be_good"]] == ["lunch on thursday"]
    text = trained.cli("status").stdout
    assert "at least 1 of 4 (25.00%)" in text
    assert "lunch on thursday" in text


def test_status_fails_for_an_account_that_has_never_run_and_creates_nothing(agent):
    assert "never" in agent.cli("status", expect=1).stdout
    assert not agent.account.directory.exists()


def test_status_says_what_a_learning_account_needs(agent, user):
    user.seed(ham=12, spam=3)
    agent.run()
    assert "7 more spam" in agent.cli("status").stdout


@pytest.mark.usefixtures("long_ago")
def test_status_fails_when_the_last_pass_is_too_old(trained):
    assert "too long ago" in trained.cli("status", expect=1).stdout
    write_config(trained.config_file, {"home": trained.settings}, stale_after="500w")
    trained.cli("status", expect=0)


def test_log_filters(trained, user):
    user.deliver(ham(subject="Garden Notes", sender="Ann <ann@friends.example>"))
    user.deliver(spam(subject="casino bonus"))
    trained.run()

    def subjects(*filters):
        return [entry["subject"] for entry in trained.json("log", *filters)["entries"]]

    assert subjects() == subjects("--since", "1h") == ["Garden Notes", "casino bonus"]
    assert subjects("--verdict", "spam") == subjects("--limit", "1") == ["casino bonus"]
    assert subjects("--sender", "ANN@") == subjects("--subject", "garden") == ["Garden Notes"]
    assert subjects("--until", "1h") == subjects("--subject", "%") == []


def test_explain_gives_the_computation_of_the_time(trained, user, tmp_path):
    message = user.deliver(spam(subject="casino jackpot"))
    (file := tmp_path / "message.eml").write_bytes(message)
    trained.run()
    (entry,) = trained.json("log")["entries"]
    by_file, classified = trained.json("explain", file), trained.json("classify", file)
    user.drag(message, "INBOX")
    trained.run()

    by_entry = trained.json("explain", entry["id"])
    assert by_entry == trained.json("explain", "CASINO jack")
    assert by_entry["score"] == by_file["score"] == classified["score"] == entry["score"]
    assert by_entry["classifiers"] == by_file["classifiers"]
    assert trained.json("explain", file)["log_odds"] < by_entry["log_odds"]
    assert by_entry["cutoffs"]["ham"] < by_entry["cutoffs"]["spam"] <= by_entry["score"]
    assert [each["event"] for each in by_entry["entries"]] == ["sorted", "learned"]
    assert [each["name"] for each in by_entry["classifiers"]] == list(DEFAULT)
    assert sum(each["weight"] for each in by_entry["classifiers"]) == pytest.approx(1)
    clues = [clue["text"] for each in by_entry["classifiers"] for clue in each["clues"]]
    assert any(word in clue for clue in clues for word in ("casino", "jackpot", "offers"))
    assert "no sender or subject" in trained.cli("explain", "nothing like it", expect=1).stderr


def test_a_strangers_text_stays_text(trained, user):
    user.deliver(spam(subject=encoded(HOSTILE), sender=f"{encoded(HOSTILE)} <a@offers.example>"))
    outputs = [trained.cli("run", "--once", "--verbose").stderr]
    assert len(outputs[0].splitlines()) == 1
    commands = (["log"], ["explain", "1"], ["undo", "1", "--yes"])
    outputs += [trained.cli(*command).stdout for command in commands]
    for output in outputs:
        assert "[bold red]x[/oops]" in output
        assert all(line.isprintable() and not line.startswith("2026-01-01") for line in output.split("\n"))
    assert json.loads(trained.cli("log", "--json").stdout)["entries"][0]["subject"].isprintable()
