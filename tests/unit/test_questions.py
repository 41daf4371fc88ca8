"""`status`, `log`, `explain`, `lessons` and `export` only read."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from hamkeep.api import Label
from hamkeep.mail.extract import read_message
from hamkeep.store import sqlite_file
from hamkeep.store.database import FILE_NAME, Database, StoreFailed
from hamkeep.store.records import Entry, Event, NewLesson
from hamkeep.store.state import AccountState
from hamkeep.terms import Source
from hamkeep.training import order
from tests.support.agent import write_config
from tests.support.in_process import hamkeep
from tests.support.mail import ham, spam


@pytest.fixture
def ask(tmp_path):
    write_config(config := tmp_path / "config.toml", {"home": {"host": "localhost", "username": "me"}})
    return lambda *arguments, **options: hamkeep(*arguments, "--config", config, **options).stdout


@pytest.fixture
def directory(tmp_path):
    """Lessons that no model has caught up with, one of them replaced long ago."""
    with AccountState(directory := tmp_path / "state/home") as state:
        state.lessons.append([NewLesson(b"ham0", Label.SPAM, Source.USER, 1, read_message(ham()).pack())])
        state.lessons.append(
            NewLesson(f"{label}{number}".encode(), label, Source.USER, 2, read_message(make()).pack())
            for label, make in zip(Label, (ham, spam), strict=True)
            for number in range(14)
        )
        state.activity.add(Entry(2, Event.LEARNED, "INBOX", b"ham1", subject="garden", reason="user"))
    return directory


def ask_everything(ask, tmp_path):
    assert json.loads(ask("status", "--json", expect=1))["accounts"]["home"]["state"] == "sorting"
    assert "garden" in ask("log")
    assert "stay in the inbox" in ask("explain", "garden")
    assert "looks like spam" in ask("explain", "-", stdin=spam())
    assert "you moved it" in ask("lessons")
    assert "Wrote 28" in ask("export", tmp_path / "lessons.gz")


def contents(directory):
    """SQLite's readers mark their place in its shared memory, which holds no data."""
    paths = [path for path in directory.rglob("*") if not path.name.endswith("-shm")]
    return {path.name: path.is_file() and path.read_bytes() for path in paths}


def test_nothing_is_trimmed_compacted_or_saved(ask, directory, tmp_path, monkeypatch):
    monkeypatch.setattr(order, "LOG_LIMIT", 24)
    monkeypatch.setattr(order, "LOG_SLACK", 0)
    before, probe = contents(directory), spam()
    ask_everything(ask, tmp_path)
    explained = json.loads(ask("explain", "-", "--json", stdin=probe))
    assert contents(directory) == before
    assert json.loads(ask("classify", "-", "--json", stdin=probe))["log_odds"] == explained["log_odds"]
    assert contents(directory) != before


def test_they_do_not_wait_for_a_writer(ask, directory, tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite_file, "_LOCK_WAIT", 0)
    with AccountState(directory) as writer, writer.database.transaction():
        writer.health.update(error="not committed")
        ask_everything(ask, tmp_path)


def test_what_a_killed_agent_left_is_read_and_left(ask, directory, tmp_path):
    with AccountState(directory) as state:
        state.activity.add(Entry(3, Event.UNREADABLE, "INBOX", subject="last words"))
        shutil.copytree(directory, tmp_path / "killed")
    shutil.rmtree(directory)
    (tmp_path / "killed").rename(directory)
    before = contents(directory)
    assert "last words" in ask("log")
    assert contents(directory) == before


def test_nothing_is_created_for_an_account_that_has_never_run(ask, tmp_path):
    ask("log")
    ask("lessons")
    for arguments in (["status"], ["explain", "1"], ["explain", "-"], ["export", tmp_path / "lessons.gz"]):
        ask(*arguments, stdin=ham(), expect=1)
    assert not (tmp_path / "state").exists()


def test_a_reader_cannot_write_wherever_the_state_lies(tmp_path):
    with AccountState(directory := tmp_path / "100% what? #1 é") as state:
        state.health.update(error="kept")
    with AccountState(directory, read_only=True) as state:
        assert state.health.read().error == "kept"
        with pytest.raises(StoreFailed, match="readonly"):
            state.health.update(error=None)


def test_status_tells_of_damage_that_only_the_agent_has_met(ask, directory):
    def error():
        return json.loads(ask("status", "--json", expect=1))["accounts"]["home"]["last_error"]

    sound = (file := directory / FILE_NAME).read_bytes()
    with closing(sqlite3.connect(file)) as connection:
        (page,) = connection.execute("SELECT rootpage FROM sqlite_master WHERE name = 'extracts'").fetchone()
        (size,) = connection.execute("PRAGMA page_size").fetchone()
    file.write_bytes(sound[: (page - 1) * size] + bytes(size) + sound[page * size :])
    assert error() is None  # it has not read the whole database

    with Database(file) as opened, pytest.raises(StoreFailed):
        opened.verify()
    assert "damaged" in error()

    file.write_bytes(sound)
    with Database(file) as opened:
        opened.verify()
    assert error() is None
