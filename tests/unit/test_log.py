"""Searching the log, paging through it and counting it by the day."""

from datetime import datetime

import pytest

from hamkeep.api import Label
from hamkeep.app.explain import find_entry
from hamkeep.app.log import Search, count_days, read_log
from hamkeep.config import load_config
from hamkeep.store.records import Entry, Event, NewLesson
from hamkeep.store.state import AccountState
from hamkeep.terms import Source, Verdict
from tests.support.agent import write_config

SUBJECTS = ["Größe 44", "ПРИВЕТ, Ёжик", "ΟΔΟΣ", "50% off", "a_b", "[list] why?", "x*y", "it's ^ ] - here"]
SUBJECTS += ["é [*?] a/b"]


@pytest.fixture
def accounts(tmp_path):
    settings = {name: {"host": "localhost", "username": name} for name in ("home", "work")}
    write_config(config := tmp_path / "config.toml", settings)
    return load_config(config).select(None)


def add(account, at, event=Event.SORTED, **fields):
    with AccountState(account.directory) as state:
        state.activity.add(Entry(at, event, "INBOX", **fields))


def subjects(accounts, **wanted):
    return [entry.subject for _, entry in read_log(accounts, Search(**wanted), None).entries]


def test_text_is_found_in_any_case_and_is_never_a_pattern(accounts):
    for subject in SUBJECTS:
        add(accounts[0], 1, subject=subject)
    expected = {
        "Größe 44": ["GRÖSSE", "größe", "ÖßE"],
        "ПРИВЕТ, Ёжик": ["привет", "ёЖИК"],
        "ΟΔΟΣ": ["οδος", "οδοσ"],
        "50% off": ["%", "0% O"],
        "é [*?] a/b": ["É [*?]", "A/B"],
        "a_b": ["_"],
        "[list] why?": ["[L", "[LIST]", "y?"],
        "x*y": ["*Y", "X*"],
        "it's ^ ] - here": ["'", "^ ] -"],
    }
    for subject, texts in expected.items():
        for text in texts:
            assert subjects(accounts, text=text) == [subject], text
    for text in ["[a-z]", "' OR 1 --", "g?", "é*", "é?", "[é]", "\0zz", "\udcffzz", "é" * 60_000]:
        assert subjects(accounts, text=text) == [], text


def test_words_are_found_in_any_order_and_any_spelling_and_a_phrase_as_it_is(accounts):
    senders = {
        r'"Whitlock, Dana \"D\"" <dana@post.example>': [
            "Dana Whitlock",
            'Whitlock, Dana "D" dana@post.example',
        ],
        "Jo\u0308rg Müller <j@bücher.example>": ["muller jörg", "j@xn--bcher-kva.example"],
        "Søren O’Brien <s@xn--caf-dma.example>": ["soren o'brien", "s@café.example", '"n O’Brien"'],
        "می\u200cخواهم": ["میخواهم", "می\u200cخواهم"],
        "ガス": ["ｶﾞｽ"],
    }
    for sender in senders:
        add(accounts[0], 1, sender=sender, subject=sender[::-1])
    for sender, texts in senders.items():
        for text in texts:
            assert subjects(accounts, text=text) == subjects(accounts, sender=text) == [sender[::-1]], text
    for text in [
        '"Dana Whitlock"',
        "Dana Müller",
        "カス",
        "xn--ib9b",
        " ".join(map(chr, range(0x4E00, 0x5E00))),
    ]:
        assert subjects(accounts, text=text) == [], text


def test_explain_prefers_the_very_phrase(accounts):
    add(accounts[0], 1, key=b"a", subject="Invoice 1")
    add(accounts[0], 2, key=b"b", subject="Invoice 21")
    assert [find_entry(accounts, text).entry_id for text in ("invoice 1", "21 invoice")] == [1, 2]


def test_filters_combine(accounts):
    add(accounts[0], 1, sender="ann", subject="from", verdict=Verdict.SPAM)
    add(accounts[0], 2, sender="bob", subject="about ann", verdict=Verdict.HAM)
    add(accounts[0], 3, Event.LEARNED, sender="bob", subject="lesson", verdict=Verdict.SPAM)
    assert subjects(accounts, text="ann") == ["about ann", "from"]
    assert subjects(accounts, sender="ann") == subjects(accounts, verdict=Verdict.SPAM) == ["from"]
    assert subjects(accounts, subject="ann") == subjects(accounts, since=2, until=2) == ["about ann"]
    assert subjects(accounts, sender="bob", event=Event.LEARNED) == ["lesson"]


def test_pages_hold_each_entry_once_while_new_ones_arrive(accounts):
    home, work = accounts
    for at, account in enumerate([work, home, work, home, home, home]):
        add(account, at)
    pages = [read_log(accounts, Search(), 2)]
    while pages[-1].earlier:
        add(home, 100)
        add(work, 100)
        pages.append(read_log(accounts, Search(), 2, pages[-1].earlier))
    assert [[entry.at for _, entry in page.entries] for page in pages] == [[5, 4], [3, 2], [1, 0]]


def test_entries_of_one_moment_are_not_lost_between_pages(accounts):
    for account in accounts * 2:
        add(account, 1)
    pages = [read_log(accounts, Search(), 1)]
    while pages[-1].earlier:
        pages.append(read_log(accounts, Search(), 1, pages[-1].earlier))
    listed = [(name, entry.id) for page in pages for name, entry in page.entries]
    assert listed == [("work", 2), ("home", 2), ("work", 1), ("home", 1)]


def test_verdicts_and_corrections_are_counted_on_their_own_days(accounts):
    def at(day, hour):
        return datetime(2026, 3, day, hour).timestamp()  # noqa: DTZ001

    home, work = accounts
    add(home, at(6, 23), key=b"early", verdict=Verdict.HAM)
    for key, verdict in zip([b"a", b"b", b"c", b"d"], ["spam", "spam", "unsure", "ham"], strict=True):
        add(home, at(7, 0), key=key, verdict=Verdict(verdict))
    words = [(b"a", "ham", "user"), (b"b", "spam", "user"), (b"c", "ham", "user"), (b"d", "spam", "provider")]
    with AccountState(home.directory) as state:
        state.lessons.append(
            NewLesson(key, Label(label), Source(source), at(9, 1), b"")
            for key, label, source in [*words, (b"early", "spam", "user")]
        )

    days = count_days(home, 3, at(9, 12))
    assert [day.date.day for day in days] == [7, 8, 9]
    assert [list(day.verdicts.values()) for day in days] == [[1, 1, 2], [0, 0, 0], [0, 0, 0]]
    corrections = [(day.ham_lost, day.spam_missed, day.unsure_answered) for day in days]
    assert corrections == [(0, 0, 0), (0, 0, 0), (1, 1, 1)]
    assert [sum(day.verdicts.values()) for day in count_days(work, 2, at(9, 12))] == [0, 0]
