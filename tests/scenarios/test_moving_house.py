"""`run --backlog`, `export`, `import` and `forget`."""

import gzip

from imapclient import FLAGGED, SEEN

from hamkeep.sorting.observe import changes
from hamkeep.terms import Role
from tests.support.agent import wait_for
from tests.support.clock import DAY
from tests.support.mail import ham, spam


def test_backlog_sorts_only_old_mail_that_nobody_has_touched(agent, user, monkeypatch):
    monkeypatch.setitem(changes.NEWEST, Role.INBOX, 14)
    unidentified = user.deliver(spam(), age=90 * DAY)
    _, junk = user.seed()
    waiting, good = user.deliver(spam(), age=9 * DAY), user.deliver(ham(), age=9 * DAY)
    touched = [user.deliver(spam(), flags=[flag], age=9 * DAY) for flag in (FLAGGED, b"\\Answered")]
    agent.run()
    user.drag(junk[0], "INBOX")
    agent.run()
    assert user.where(waiting) == ["INBOX"]

    agent.cli("run", "--once", "--backlog")

    # The rescue taught that such mail can be good, so either folder is a fair verdict.
    assert {*user.where(waiting), *user.where(unidentified)} <= {"Junk", "Unsure"}
    assert len(agent.json("log", "--verdict", "ham")["entries"]) == 1
    assert [user.where(raw) for raw in (good, junk[0], *touched)] == [["INBOX"]] * 4
    agent.run(backlog=True)
    assert not agent.proxy.writes()


def test_backlog_on_the_very_first_run(agent, user):
    user.seed()
    waiting = user.deliver(spam(), age=9 * DAY)
    assert "would move to Junk" in agent.cli("run", "--once", "--backlog", "--dry-run").stdout
    assert user.where(waiting) == ["INBOX"]
    agent.run(backlog=True)
    assert user.where(waiting) == ["Junk"]


def test_lessons_move_to_a_new_machine(trained, user, agent_for, server, tmp_path):
    user.drag(trained.old_spam[0], "INBOX")
    trained.run()
    (probe := tmp_path / "probe.eml").write_bytes(ham(body="lunch jackpot agenda pills"))
    trained.cli("export", file := tmp_path / "lessons.gz")
    assert file.stat().st_mode & 0o777 == 0o600

    moved = agent_for(server, user)
    assert "Imported 24 lessons" in moved.cli("import", file).stdout
    assert moved.json("classify", probe) == trained.json("classify", probe)
    assert "Imported 0 lessons" in moved.cli("import", file).stdout
    moved.run()
    assert len(moved.lesson_log()) == 24


def test_an_old_export_does_not_overrule_a_later_correction(agent, user, tmp_path):
    _, junk = user.seed()
    message = user.deliver(ham(), flags=[SEEN])
    agent.run()
    user.drag(message, "Junk")
    agent.run()
    agent.cli("export", file := tmp_path / "lessons.gz")
    user.drag(message, "INBOX")
    user.drag(junk[0], "INBOX")
    agent.run()
    lessons = agent.lessons()
    agent.cli("import", file)
    assert agent.lessons() == lessons


def test_a_bad_file_imports_nothing(trained, agent_for, server, tmp_path):
    trained.cli("export", good := tmp_path / "good.gz")
    lines = gzip.decompress(good.read_bytes()).splitlines(keepends=True)
    files = {
        "cut short": good.read_bytes()[:-200],
        "after 23 lessons": gzip.compress(b"".join(lines[:-1])),
        "newer hamkeep": gzip.compress(lines[0].replace(b'"version": 1', b'"version": 3')),
        "not a file that": b"Subject: hello\n",
    }
    other = agent_for(server)
    for cause, content in files.items():
        (bad := tmp_path / "bad").write_bytes(content)
        assert cause in other.cli("import", bad, expect=1).stderr
    assert other.lesson_log() == []
    assert "is not an export" in trained.cli("export", bad, expect=2).stderr


def test_forget_erases_only_what_hamkeep_stored(trained, user):
    directory, mail = trained.account.directory, user.snapshot()
    (own := directory / "notes.txt").write_text("the user's own")
    trained.cli("forget", input="", expect=2)
    with trained.service() as service:
        wait_for(lambda: "watching" in service.log())
        assert "already running" in trained.cli("forget", "--yes", expect=1).stderr
    assert len(trained.lessons()) == 24

    trained.cli("forget", "--yes")

    assert list(directory.iterdir()) == [own]
    assert user.snapshot() == mail
