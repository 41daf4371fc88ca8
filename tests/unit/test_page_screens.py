"""What the screens show of a stored state."""

import time
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hamkeep.app.sums import Cutoffs, Part, Sum
from hamkeep.store.database import FILE_NAME
from hamkeep.store.records import Entry, Event
from hamkeep.store.state import AccountState
from hamkeep.terms import Source, Verdict
from hamkeep.web.pictures import columns, waterfall
from tests.support.agent import write_config
from tests.support.clock import DAY
from tests.support.page import SCREENS, Visitor, attributes, idle_service, texts


@pytest.fixture
def visitor_of(tmp_path):
    def provide(count):
        accounts = {f"a{n:04}": {"username": f"user{n}@example.org"} for n in range(count)}
        write_config(tmp_path / "config.toml", accounts, web={}, defaults={"host": "imap.example.org"})
        return Visitor(idle_service(tmp_path / "config.toml")).sign_in()

    return provide


def state_of(visitor, number):
    return AccountState(visitor.service.config.accounts[f"a{number:04}"].directory)


def sorted_as(verdict, subject="Hello", age=0):
    return Entry(
        time.time() - age, Event.SORTED, "INBOX", subject.encode(), "a@example.net", subject, verdict
    )


def test_before_the_first_run_each_screen_says_what_will_come(visitor_of):
    visitor = visitor_of(1)
    headings = [texts(visitor.get(path), ".empty h2") for path in SCREENS[:3]]
    assert headings == [["Nothing to review"], ["Nothing has happened yet"], ["No chart yet"]]
    assert len(texts(visitor.get("/lists"), ".quiet")) == 4


def test_activity_is_searched_and_paged_across_accounts(visitor_of):
    visitor = visitor_of(2)
    with state_of(visitor, 0) as even, state_of(visitor, 1) as odd:
        for number in range(120):
            verdict = Verdict.HAM if number % 10 else Verdict.SPAM
            (odd if number % 2 else even).activity.add(sorted_as(verdict, f"Größe {number}", age=number))
        even.activity.add(sorted_as(Verdict.HAM, "Other", age=DAY))
    subjects, paths = [], ["/activity?search=GRÖSSE"]
    while paths:
        response = visitor.get(paths[0])
        subjects.append(texts(response, ".log b"))
        paths = attributes(response, "[rel=next]", "href")
    assert subjects == [[f"Größe {n}" for n in range(120)][start : start + 50] for start in (0, 50, 100)]
    assert len(texts(visitor.get("/activity?show=spam&account=a0000"), ".log b")) == 12
    assert texts(visitor.get("/activity?show=spam&account=a0001"), ".empty h2") == ["Nothing matches"]


def test_every_kind_of_entry_has_a_row_and_a_page(visitor_of):
    visitor = visitor_of(1)
    with state_of(visitor, 0) as state:
        for event in Event:
            key = None if event in (Event.LISTED, Event.UNREADABLE) else event.encode()
            state.activity.add(Entry(1, event, "INBOX", key, verdict=Verdict.HAM, reason=Source.KEPT))
    links = attributes(visitor.get("/activity"), ".log a", "href")
    assert [visitor.get(link).status_code for link in links] == [200] * len(Event)


def test_the_overview_puts_failing_accounts_first_and_counts_by_the_day(visitor_of):
    visitor = visitor_of(4)
    with state_of(visitor, 0) as well, state_of(visitor, 2) as stalled, state_of(visitor, 3) as failing:
        well.health.update(synced_at=time.time())
        stalled.health.update(synced_at=time.time() - 2 * DAY)
        failing.health.update(error="the login was refused; try `hamkeep login`")
        for state, verdict, age in [
            (well, "ham", 0),
            (failing, "ham", 3),
            (well, "spam", 3),
            (well, "spam", 40),
        ]:
            state.activity.add(sorted_as(Verdict(verdict), age=age * DAY))
    response = visitor.get("/overview")
    assert texts(response, ".accounts b") == ["a0003", "a0002", "a0000", "a0001"]
    assert texts(response, ".accounts .badge") == ["Failing", "Stalled", "Learning", "Starting"]
    assert texts(response, ".remedy")[0] == "The login was refused; try hamkeep login."
    assert texts(response, ".totals li")[:3] == ["2 good", "0 unsure", "1 spam"]
    assert len(texts(response, ".chart rect")) == 3


def test_a_thousand_accounts_are_on_one_screen_and_can_be_found(visitor_of):
    visitor = visitor_of(1000)
    with state_of(visitor, 777) as state:
        state.health.update(error="no route to host")
    names = texts(visitor.get("/overview"), ".accounts b")
    assert (len(names), names[0]) == (1000, "a0777")
    for path in SCREENS:
        (link,) = attributes(visitor.get(f"{path}?find=USER777@"), "main li a", "href")
        assert link == f"{path}?account=a0777"
        assert "No route to host" in visitor.get(link).text


def test_a_damaged_database_hides_no_other_account(visitor_of):
    visitor = visitor_of(2)
    with state_of(visitor, 0) as sound, state_of(visitor, 1):
        sound.activity.add(sorted_as(Verdict.HAM, "Still here"))
    (visitor.service.config.accounts["a0001"].directory / FILE_NAME).write_bytes(b"rubbish" * 1000)
    for path in SCREENS[:3]:
        assert "is damaged" in visitor.get(path).text
    assert "Still here" in visitor.get("/activity").text
    assert "is damaged" in visitor.get("/lists?account=a0001").text


@given(st.floats(-50, 50), st.lists(st.floats(-50, 50), max_size=7))
def test_the_picture_adds_up_as_printed_and_stays_in_its_frame(baseline, contributions):
    parts = tuple(Part("fisher", each, 0.1, each, ()) for each in contributions)
    picture = waterfall(Sum(baseline + sum(contributions), 0.5, parts, Cutoffs(0.2, 1.0)))
    assert sum(Decimal(f"{step.amount:.2f}") for step in picture.steps) == Decimal(f"{picture.total:.2f}")
    assert picture.steps[0].amount == pytest.approx(baseline, abs=0.05)
    assert all(0 < start < start + size < 100 for start, size in (step.span for step in picture.steps))
    start, size = picture.steps[-1].span
    assert picture.total_at == pytest.approx(start + size * (picture.steps[-1].amount > 0), abs=0.7)


def test_columns_are_stacked_to_scale():
    drawn = columns([[1, 0, 3], [0, 0, 0], [0, 2, 0]])
    assert [(bar.day, bar.series, *bar.down) for bar in drawn.bars] == [
        (0, 0, 75, 25),
        (0, 2, 0, 75),
        (2, 1, 50, 50),
    ]
