"""What a released version stored still opens, whole. Add a sample for each new format; never edit one."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from filelock import FileLock

from hamkeep.app.outcomes import outcomes
from hamkeep.config import load_config
from hamkeep.store import migrations
from hamkeep.store.database import FILE_NAME, open_database
from hamkeep.store.filings import FilingLog
from hamkeep.store.locks import sole_agent
from hamkeep.store.sqlite_file import REVISION
from tests.support.agent import write_config
from tests.support.in_process import hamkeep
from tests.support.mail import ham, spam

SAMPLES = Path(__file__).parent / "formats"
EVENTS = {
    "database-0001": ["sorted", "sorted", "retracted", "learned"],
    "database-0002": ["sorted", "sorted", "learned", "retracted", "retracted", "listed", "marked", "marked"],
}


@pytest.fixture
def ask(tmp_path):
    write_config(config := tmp_path / "config.toml", {"home": {"host": "localhost", "username": "me"}})
    return lambda *arguments, **options: hamkeep(*arguments, "--config", config, **options).stdout


def restore(sample, directory):
    directory.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(directory / FILE_NAME)) as database:
        database.executescript(sample.read_text())


def check_lessons(ask):
    (status,) = json.loads(ask("status", "--json", expect=None))["accounts"].values()
    assert status["learned"] == {"ham": 11, "spam": 12}
    good, bad = (json.loads(ask("classify", "-", "--json", stdin=raw))["score"] for raw in (ham(), spam()))
    assert good < 0.5 < bad


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("database-*.sql")), ids=lambda path: path.stem)
def test_a_database(sample, ask, tmp_path):
    restore(sample, tmp_path / "state/home")
    check_lessons(ask)
    events = [entry["event"] for entry in json.loads(ask("log", "--json"))["entries"]]
    assert events == EVENTS[sample.stem]
    assert json.loads(ask("explain", "casino bonus", "--json"))["classifiers"][0]["clues"]


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("database-*.sql")), ids=lambda path: path.stem)
def test_a_migration_keeps_every_row(sample, tmp_path):
    restore(sample, tmp_path)
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as database:
        queries = [
            f"SELECT * FROM {table}" for table in ("lessons", "extracts", "history", "contacts", "messages")
        ]
        # Sent mail alone is read again.
        queries.append("SELECT copies.* FROM copies JOIN folders ON id = folder_id WHERE role != 'sent'")
        before = [database.execute(query).fetchall() for query in queries]
        open_database(tmp_path).close()
        for query, rows in zip(queries, before, strict=True):
            kept = database.execute(query).fetchall()
            assert len(kept) == len(rows) > 0
            # A value that was missing may have been filled in.
            assert all(
                old in (None, new)
                for pair in zip(rows, kept, strict=True)
                for old, new in zip(*pair, strict=False)
            )


def test_renaming_keeps_requests_pending_moves_and_missing_messages(tmp_path):
    restore(SAMPLES / "database-0002.sql", tmp_path)
    renamed = {
        "SELECT * FROM intents": "SELECT * FROM pending_moves",
        "SELECT message_id FROM intents WHERE wished": "SELECT message_id FROM pending_moves WHERE requested",
        "SELECT id, wish FROM messages WHERE wish": "SELECT id, request FROM messages WHERE request",
        "SELECT id, adrift_since FROM messages WHERE adrift_since": (
            "SELECT id, missing_since FROM messages WHERE missing_since"
        ),
    }
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as database:
        before = [database.execute(query).fetchall() for query in renamed]
        open_database(tmp_path).close()
        assert [database.execute(query).fetchall() for query in renamed.values()] == before
    assert all(before)


def test_what_the_user_asked_for_still_stands_after_a_migration(ask, tmp_path):
    restore(SAMPLES / "database-0002.sql", tmp_path / "state/home")
    assert [each["sender"] for each in json.loads(ask("block", "--json"))["senders"]] == [
        "pest@offers.example"
    ]
    marks = [
        entry["id"] for entry in json.loads(ask("log", "--json"))["entries"] if entry["event"] == "marked"
    ]
    refused, unread = outcomes(load_config(tmp_path / "config.toml").accounts["home"], marks)
    assert (refused.folder, refused.learned, refused.waiting) == ("INBOX", True, True)
    assert (unread.folder, unread.learned, unread.waiting) == ("Junk", False, True)


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("export-*.gz")), ids=lambda path: path.stem)
def test_an_export(sample, ask):
    ask("import", sample)
    check_lessons(ask)


def test_an_export_with_filing_lessons(ask, tmp_path):
    ask("import", SAMPLES / "export-2.gz")
    with open_database(tmp_path / "state/home") as database:
        lessons = [(lesson.folder, lesson.source) for lesson in FilingLog(database).active()]
    assert lessons == [("Receipts", "found"), ("INBOX", "kept"), ("Lists/Chöre", "user")]


def test_nothing_migrates_a_database_under_an_older_agent(ask, tmp_path):
    restore(SAMPLES / "database-0002.sql", directory := tmp_path / "state/home")
    before = (directory / FILE_NAME).read_bytes()
    with FileLock(directory / "agent.lock"):
        for command in (["status"], ["log"], ["block", "a.example"], ["classify", "-"]):
            output = hamkeep(*command, "--config", tmp_path / "config.toml", stdin=ham(), expect=1)
            assert "restart the service" in "".join(output)
    assert (directory / FILE_NAME).read_bytes() == before
    with sole_agent(directory):  # one of this version, which has yet to open it
        check_lessons(ask)


def test_the_service_can_start_while_a_command_migrates(tmp_path, monkeypatch):
    def upgrade_as_it_starts(connection, upgrade=migrations.upgrade):
        with sole_agent(tmp_path):
            upgrade(connection)

    restore(SAMPLES / "database-0002.sql", tmp_path)
    monkeypatch.setattr(migrations, "upgrade", upgrade_as_it_starts)
    with open_database(tmp_path) as database:
        assert database.query("SELECT * FROM alembic_version") == [(REVISION,)]
