"""Mail in the wrong folder, as the user meets it: on a real server, with the real classifiers."""

from datetime import UTC, datetime

from hamkeep.demo.generated_mail import MailGenerator
from hamkeep.mail.extract import read_message
from tests.support.user import SEEN

DATE = datetime(2026, 1, 5, tzinfo=UTC)  # so that every run has the same mail
OLD = 30 * 86400


def fill(user, mail, ham, spam):
    for _ in range(ham):
        user.deliver(mail.ham(DATE), flags=[SEEN], age=OLD)
    for _ in range(spam):
        user.deliver(mail.spam(DATE), "Junk", age=OLD)


def suspects(agent):
    return agent.json("lessons", "--suspect")["lessons"]


def test_spam_in_the_read_inbox_is_reported_and_a_drag_answers(agent, user):
    mail = MailGenerator(3)
    fill(user, mail, ham=60, spam=50)
    strays = [mail.spam(DATE) for _ in range(5)] + [mail.message("lottery", DATE, {"Subject": "Won \x1b[2J"})]
    subjects = [read_message(raw).subject for raw in strays]
    for raw in strays:
        user.deliver(raw, flags=[SEEN], age=OLD)
    assert "set aside as wrongly filed: 6;" in agent.cli("run", "--once", "--verbose").stderr

    assert agent.status()["suspect"] == {"ham": 6, "spam": 0}
    assert "hamkeep lessons --suspect" in agent.cli("status").stdout
    assert {(one["subject"], one["folder"]) for one in suspects(agent)} == {(s, "INBOX") for s in subjects}
    table = agent.cli("lessons", "--suspect").stdout
    assert (len(table.splitlines()), "\x1b" in table) == (7, False)
    assert len(agent.json("lessons")["lessons"]) == 50

    user.drag(strays[0], "Junk")
    agent.run()
    assert agent.status()["suspect"]["ham"] == len(suspects(agent)) == 5
    (saved := agent.config_file.with_name("stray.eml")).write_bytes(strays[1])
    agent.cli("train", "--ham", saved)
    assert agent.json("lessons", "-n", 1)["lessons"][0]["source"] == "trained"
    assert len(suspects(agent)) <= 4


def test_good_mail_that_the_provider_junks_is_listed_and_teaches_nothing(agent, user):
    mail = MailGenerator(4)
    fill(user, mail, ham=40, spam=40)
    agent.run()
    for _ in range(4):
        for make in [mail.ham, mail.spam] * 2:
            user.deliver(make(DATE), "Junk")
        agent.run()
    status = agent.status()
    assert (len(status["may_be_good"]), status["learned"]) == (8, {"ham": 40, "spam": 48})


def test_one_drag_acts_on_the_senders_next_message_and_undo_takes_that_back(agent, user):
    mail = MailGenerator(5)

    def from_the_shop(topic):
        return user.deliver(mail.message(topic, DATE, {"From": "news@ternbooks.example"}))

    fill(user, mail, ham=40, spam=40)
    agent.run()
    first = from_the_shop("receipts")
    agent.run()
    user.drag(first, "Junk")
    second, other = from_the_shop("family"), user.deliver(mail.message("work", DATE))
    agent.run()
    assert (user.where(second), user.where(other)) == (["Unsure"], ["INBOX"])
    entries = agent.json("log")["entries"]
    moved = next(entry["id"] for entry in entries if entry["moved_to"])
    explained = agent.json("explain", moved)
    reasons = [explained["rule"], *(clue["text"] for clue in explained["classifiers"][-1]["clues"])]
    assert "Earlier mail from news@ternbooks.example was spam." in reasons

    agent.cli("undo", next(entry["id"] for entry in entries if entry["event"] == "learned"), "--yes")
    third = from_the_shop("family")
    agent.run()
    assert user.where(third) == ["INBOX"]
