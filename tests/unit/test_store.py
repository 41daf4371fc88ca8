"""The database: its schema, its transactions, the lesson log and its bounds."""

import sqlite3
from contextlib import closing

import pytest

from hamkeep.api import Label
from hamkeep.store.database import FILE_NAME, open_database
from hamkeep.store.migrations import scripts
from hamkeep.store.records import (
    Copy,
    Discovery,
    Entry,
    Event,
    Flags,
    NewFilingLesson,
    NewLesson,
    Placement,
    Placer,
    UserMove,
)
from hamkeep.store.renaming import rename_lessons
from hamkeep.store.sqlite_file import REVISION
from hamkeep.store.state import AccountState
from hamkeep.terms import Role, Source

HAM, SPAM = Label.HAM, Label.SPAM


@pytest.fixture
def state(tmp_path):
    with AccountState(tmp_path / "state" / "home") as state:
        yield state


def teach(state, key, label, source=Source.USER, at=1.0):
    return state.lessons.append([NewLesson(key, label, source, at, b"extract of " + key)])


def labels(state):
    return [(lesson.key, lesson.label) for lesson in state.lessons.active()]


def structure(database):
    """All that SQLite knows of the tables, but for the order of their columns."""

    def pragma(name, subject):
        return database.query(f"SELECT * FROM pragma_{name}(?)", [subject])

    return {
        table: (
            {column[1:] for column in pragma("table_info", table)},
            {key[2:] for key in pragma("foreign_key_list", table)},
            {
                (*index[1:], *(column[2] for column in pragma("index_info", index[1])))
                for index in pragma("index_list", table)
            },
            [word for word in ("AUTOINCREMENT", "CHECK", "COLLATE", "WITHOUT ROWID") if word in sql],
            database.query(f"SELECT * FROM {table}"),
        )
        for table, sql in database.query("SELECT name, sql FROM sqlite_master WHERE type = 'table'")
    }


def test_the_migrations_give_the_same_database_as_the_schema(state, tmp_path):
    assert scripts().get_current_head() == REVISION
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as empty:
        empty.execute("CREATE TABLE alembic_version (version_num TEXT NOT NULL)")
    with open_database(tmp_path) as migrated:
        assert structure(migrated) == structure(state.database)
        kinds = "SELECT DISTINCT type FROM sqlite_master ORDER BY type"
        assert migrated.query(kinds) == [("index",), ("table",)]


def test_only_the_owner_can_read_it(state):
    teach(state, b"a", HAM)
    directory = state.database.path.parent
    assert {path.stat().st_mode & 0o777 for path in (directory, directory.parent)} == {0o700}
    assert {path.stat().st_mode & 0o777 for path in directory.iterdir()} == {0o600}


def test_a_failed_transaction_leaves_nothing(state):
    def half_done():
        with state.database.transaction():
            teach(state, b"a", HAM)
            state.health.update(error="x")
            raise KeyError

    with pytest.raises(KeyError):
        half_done()
    assert (labels(state), state.health.read().error) == ([], None)


def test_nothing_is_learned_twice_and_weak_never_overrules_strong(state):
    assert teach(state, b"a", HAM, Source.KEPT)
    assert not teach(state, b"a", HAM, Source.FOUND)
    assert teach(state, b"a", HAM, Source.TRAINED)  # the user confirms it
    assert not teach(state, b"a", HAM)
    assert teach(state, b"a", SPAM)
    assert not teach(state, b"a", HAM, Source.KEPT)
    assert labels(state) == [(b"a", SPAM)]


def test_another_connection_sees_each_change_in_the_version_of_its_kind(state):
    with AccountState(state.database.path.parent, read_only=True) as reader:

        def changes(act):
            before = reader.lessons.version(), reader.filings.version()
            act()
            return reader.lessons.version() != before[0], reader.filings.version() != before[1]

        filing = NewFilingLesson(b"a", "Bills", Source.USER, 1.0, b"extract")
        assert changes(lambda: teach(state, b"a", HAM)) == (True, False)
        assert changes(lambda: teach(state, b"a", HAM)) == (False, False)
        assert changes(lambda: state.filings.append([filing])) == (False, True)
        assert changes(lambda: rename_lessons(state.database, {"Bills": "Receipts"})) == (False, True)
        assert changes(lambda: state.lessons.undo([1, 2])) == (True, True)
        assert changes(lambda: state.filings.trim([b"a"])) == (False, True)
        assert changes(lambda: state.lessons.trim([b"a"])) == (True, False)


def test_undo_restores_a_lesson_to_its_old_place(state):
    teach(state, b"a", HAM)
    teach(state, b"b", SPAM)
    before, version = state.lessons.active(), state.lessons.version()
    teach(state, b"a", SPAM, at=5)
    state.lessons.retract(b"b", at=6)
    assert labels(state) == [(b"a", SPAM)]
    assert state.lessons.version() != version
    state.lessons.undo(state.lessons.given_since(5))
    assert state.lessons.active() == before


def test_compacting_keeps_what_stands_and_what_a_recent_undo_needs(state):
    for at, label in enumerate([HAM, SPAM, HAM, SPAM]):
        teach(state, b"a", label, at=at)
    teach(state, b"b", HAM)
    state.lessons.retract(b"b", at=2)
    state.lessons.compact(before=2.5)
    assert len(state.lessons.given_since(0)) == 2
    assert list(state.lessons.extracts([b"a", b"b"])) == [b"extract of a", None]
    state.lessons.undo(state.lessons.given_since(2.5))
    assert labels(state) == [(b"a", HAM)]


def test_old_messages_are_forgotten_but_their_uids_are_not(state):
    state.folders.add("INBOX", Role.INBOX, 1, 1, Discovery.FIRST_RUN)
    inbox = state.folders.all()["INBOX"]
    ids = [state.messages.add(b"%d" % at, b"h", b"b", at, now=at) for at in range(1, 7)]
    for message in state.messages.load(ids):
        state.messages.place(message, Placement(Role.INBOX, 0, Placer.USER), None)
    present = [1, 2, 4, 5]
    for uid in present:
        state.messages.add_copy(ids[uid - 1], inbox, Copy("INBOX", uid, Role.INBOX, Flags(), 0, 0))
    state.folders.add_uids(inbox, present)

    state.messages.prune(before=4.5, keep=4)

    assert [message.key for message in state.messages.load(ids)] == [b"4", b"5", b"6"]
    assert state.folders.uids(inbox).tolist() == present


def test_the_users_moves_are_bounded(state):
    moves = [UserMove(b"a", "INBOX", "Receipts", at) for at in range(5)]
    for move in moves:
        state.user_moves.add(move)
    state.user_moves.prune(keep=2)
    assert state.user_moves.all() == moves[-2:]


def test_the_history_is_bounded(state):
    ids = [state.activity.add(Entry(at, Event.SORTED, "INBOX"), {"at": at}) for at in range(1, 11)]
    state.activity.prune(before=3, keep=2, most=9)
    assert [entry.at for entry in state.activity.between()] == list(range(10, 2, -1))
    assert [state.activity.explanation(number) for number in ids[-3:]] == [None, {"at": 9}, {"at": 10}]
    state.activity.prune(before=0, keep=2, most=4)
    assert len(list(state.activity.between())) == 4
