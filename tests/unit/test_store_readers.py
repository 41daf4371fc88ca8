"""The queries in plain SQL, held to the schema: they must read what SQLAlchemy wrote, with its types."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, replace

import pytest

from hamkeep.store.lessons import LessonLog
from hamkeep.store.opening import open_plainly
from hamkeep.store.readers import ActivityReader, Correction, HealthReader, MessageReader
from hamkeep.store.records import (
    Copy,
    Discovery,
    Entry,
    Event,
    Flags,
    Health,
    Lesson,
    NewLesson,
    Placement,
    Placer,
)
from hamkeep.store.state import AccountState
from hamkeep.terms import Label, Role, Source, Verdict


@pytest.fixture
def state(tmp_path):
    with AccountState(tmp_path) as state:
        yield state


@pytest.fixture
def file(state, tmp_path):
    with open_plainly(tmp_path) as file:
        yield file


def typed(values):
    return [(type(value), value) for value in values]


def teach(state, key, label, at=5.0):
    (number,) = state.lessons.append([NewLesson(key, label, Source.USER, at, b"of " + key)])
    return number


def test_health(state, file):
    changes = {"first_run_done": True, "synced_at": 1.5, "error": "é", "refused_credential": b"x"}
    state.health.update(**changes)
    assert typed(astuple(HealthReader(file).read())) == typed(astuple(Health(**changes)))


def test_only_the_last_word_that_was_not_undone_stands(state, file):
    replaced, relabelled = teach(state, b"a", Label.HAM), teach(state, b"a", Label.SPAM)
    restored, undone = teach(state, b"b", Label.HAM), teach(state, b"b", Label.SPAM)
    state.lessons.undo([undone])
    retracted = teach(state, b"c", Label.HAM)
    state.lessons.retract(b"c", 6.0)
    lessons = LessonLog(file)
    assert list(map(typed, lessons.active())) == [
        typed(Lesson(relabelled, b"a", Label.SPAM, Source.USER, 5.0)),
        typed(Lesson(restored, b"b", Label.HAM, Source.USER, 5.0)),
    ]
    assert lessons.counts() == {Label.HAM: 1, Label.SPAM: 1}
    assert lessons.counts_among([replaced, relabelled, undone, retracted]) == {Label.SPAM: 1}
    assert list(lessons.extracts([b"b", b"none"])) == [b"of b", None]


def test_verdicts_and_corrections(state, file):
    for at, key, verdict in ((1.0, b"a", Verdict.SPAM), (2.0, b"b", Verdict.HAM), (3.0, b"c", Verdict.HAM)):
        state.activity.add(Entry(at, Event.SORTED, "INBOX", key, verdict=verdict))
        state.activity.add(Entry(at, Event.LEARNED, "INBOX", key, verdict=Verdict.SPAM))
        teach(state, key, Label.HAM)
    history = ActivityReader(file)
    assert history.verdicts_between(1, 3) == {Verdict.HAM: 1, Verdict.UNSURE: 0, Verdict.SPAM: 1}
    assert list(map(typed, history.corrections())) == [typed(Correction(Verdict.SPAM, Label.HAM, 1.0, 5.0))]


def test_mail_that_may_be_good_is_listed_while_it_is_there_and_the_likeliest_first(state, file):
    state.folders.add("Junk", Role.SPAM, 1, 1, Discovery.FIRST_RUN)
    folder = state.folders.all()["Junk"]
    entries = []
    for uid, (score, deleted) in enumerate([(0.3, False), (0.1, False), (0.2, True)], 1):
        number = state.messages.add(key := b"%d" % uid, key, key, 1.0, 1.0)
        state.messages.add_copy(
            number, folder, Copy("Junk", uid, Role.SPAM, Flags(deleted=deleted), 1.0, 1.0)
        )
        state.messages.close_pending_move(
            number, Placement(Role.SPAM, 1.0, Placer.PROVIDER, may_be_good=True)
        )
        entry = Entry(1.0, Event.MAY_BE_GOOD, "Junk", key, verdict=Verdict.HAM, score=score)
        state.activity.add(replace(entry, event=Event.LEARNED))
        entries.append(state.activity.get(state.activity.add(entry)))
    listed = ActivityReader(file).may_be_good()
    assert [typed(astuple(entry)) for entry in listed] == [typed(astuple(entries[at])) for at in (1, 0)]
    assert [MessageReader(file).count_in(role) for role in (Role.SPAM, Role.UNSURE)] == [2, 0]


def test_accounts_that_share_the_engine_keep_their_own_files_in_any_thread(tmp_path):
    def write_and_read(number):
        with AccountState(tmp_path / str(number)) as state:
            for _ in range(20):
                state.activity.add(Entry(1.0, Event.SORTED, str(number)))
            return [entry.folder for entry in state.activity.between()]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(write_and_read, range(8))) == [[str(number)] * 20 for number in range(8)]
