"""Entries for `allow` and `block` that would match nobody, or very many."""

import json
import time

import pytest

from hamkeep.config import load_config
from hamkeep.store.records import Entry, Event
from hamkeep.store.state import AccountState
from hamkeep.terms import Verdict
from tests.support.agent import write_config
from tests.support.in_process import hamkeep
from tests.support.mail import ham
from tests.support.page import Visitor, attributes, idle_service, texts

ACCOUNTS = {"home": {"username": "me@home.example"}, "work": {"username": "me@work.example"}}


@pytest.fixture(autouse=True)
def config(tmp_path, monkeypatch):
    write_config(file := tmp_path / "config.toml", ACCOUNTS, web={}, defaults={"host": "localhost"})
    monkeypatch.setenv("HAMKEEP_CONFIG", str(file))
    return load_config(file)


def listed(name="block"):
    return [(one["account"], one["sender"]) for one in json.loads(hamkeep(name, "--json").stdout)["senders"]]


@pytest.mark.parametrize(
    ("who", "meant"),
    [
        ("carol@gmail", "carol@gmail.com"),
        ("carol@gmail.con", "carol@gmail.com"),
        ("outlook", "outlook.com"),
        ("Email:a@b.example", "a@b.example"),
        ("a..b@c.example", "a.b@c.example"),
        ("...@a.example", "a.example"),
        ("www.shop.example", "shop.example"),
        ("-", None),
        ("bob", None),
        ("ann.lee", None),
        ("a@-b.example", None),
    ],
)
def test_a_slip_is_refused_with_what_may_be_meant(who, meant):
    error = hamkeep("block", who, "--yes", expect=2).stderr
    assert error.count("hamkeep: ") == 1
    assert error.partition("did you mean ")[2] == (f"{meant}?\n" if meant else "")
    assert listed() == []


@pytest.mark.parametrize(
    "who",
    [
        "o'brien+a=b@x.co.za",
        "x.com.np",
        "änn@пример.рф",
        "root@localhost",
        "cron@nas.lan",
        "www.example",
        "www@shop.example",
        "ann@gmail.com",
        "a_b.mail.example",
    ],
)
def test_an_ordinary_entry_needs_no_answer(who):
    hamkeep("block", who)
    assert len(listed()) == 2


@pytest.mark.parametrize(
    ("who", "sender"), [("a..b@c.example",) * 2, ("www.shop.example", "a@www.shop.example")]
)
def test_an_odd_entry_is_taken_once_such_mail_has_come(config, who, sender):
    with AccountState(config.accounts["home"].directory) as state:
        state.activity.add(
            Entry(time.time(), Event.SORTED, "INBOX", b"key", f"A <{sender}>", "", Verdict.HAM)
        )
    assert "work: " in hamkeep("block", who, expect=1).stderr
    assert listed() == [("home", who)]


@pytest.mark.parametrize("stored", ["...@a.example", ".@a.example", "carol@gmail", "-"])
def test_a_slip_that_an_earlier_version_took_can_be_removed(config, stored):
    with AccountState(config.accounts["home"].directory) as state:
        state.lists.change(1000, stored, Verdict.SPAM)
        state.database.query("INSERT INTO sqlite_sequence VALUES ('history', 1000)")
    assert "taken off" in hamkeep("block", stored, "--remove").stdout
    assert listed() == []


@pytest.mark.parametrize(
    ("name", "who", "whom"),
    [
        ("block", "gmail.com", "gmail.com covers everyone who has an address there"),
        ("allow", "gmail.com", "spam included"),
        ("block", "aol.co.uk", "everyone who has an address there"),
        ("block", "mailbox.org", "everyone who has an address there"),
        ("block", "*.live", "every address that ends in .live"),
        ("block", "com", "every address that ends in .com"),
        ("block", "co.uk", "every address that ends in .co.uk"),
        ("block", "Me <ME@home.example>", "home: me@home.example covers your own address"),
        ("block", "work.example", "work: work.example covers your own address"),
    ],
)
def test_a_wide_entry_says_whom_it_covers_and_asks(name, who, whom):
    asked = hamkeep(name, who, expect=2).stderr
    assert all(words in asked for words in (whom, "all 2 accounts", "--yes"))
    assert listed(name) == []
    hamkeep(name, who, "--account", "home", stdin="y\n")
    hamkeep(name, who, "--yes")
    assert len(listed(name)) == 2
    hamkeep(name, who, "--remove")
    assert listed(name) == []


def test_the_accounts_own_mail_shows_a_domain_that_many_write_from(tmp_path, config):
    senders = {
        "ham": ["ann@tuta.com", "bo@hey.com", "a@club.example", "b@mail.club.example", "news@myclub.example"],
        "spam": ["prize@tuta.com", "a@pills.example", "b@pills.example"],
    }
    for label, addresses in senders.items():
        (tmp_path / label).mkdir()
        for number, sender in enumerate(addresses * 2):
            (tmp_path / f"{label}/{number}.eml").write_bytes(ham(sender=sender))
    hamkeep("train", "--ham", tmp_path / "ham", "--spam", tmp_path / "spam", "--account", "home")
    with AccountState(config.accounts["home"].directory) as state:
        state.activity.add(Entry(time.time(), Event.SORTED, "INBOX", b"key", "x@hey.com", "", Verdict.UNSURE))
    for name, who, whom in [
        ("block", "tuta.com", "ann@tuta.com, who has sent you good mail"),
        ("allow", "tuta.com", "prize@tuta.com, who has sent you spam"),
        ("block", "hey.com", "bo@hey.com"),
        ("block", "club.example", "a@club.example"),
    ]:
        assert (
            f"home: {who} covers 2 of your senders, among them {whom}" in hamkeep(name, who, expect=2).stderr
        )
    for name, who in [("block", "pills.example"), ("block", "myclub.example"), ("allow", "club.example")]:
        hamkeep(name, who)


def test_the_page_has_the_same_checks(config):
    visitor = Visitor(idle_service(config.path)).sign_in("home")

    def block(who, **fields):
        return visitor.post("list-spam:home", "/lists", sender=who, **fields)

    assert (
        "did you mean carol@gmail.com?" in texts(block("carol@gmail", confirmed="carol@gmail"), ".failure")[0]
    )
    asked = block("gmail.com")
    assert "everyone who has an address there" in texts(asked, ".failure")[0]
    assert texts(asked, ".search button.spam") == ["Block anyway"]
    (confirmed,) = attributes(asked, "[name=confirmed]", "value")
    block("com", confirmed=confirmed)
    assert listed() == []
    block("gmail.com", confirmed=confirmed)
    assert listed() == [("home", "gmail.com")]


@pytest.mark.parametrize(
    ("username", "address"),
    [
        ("Ann@example.org*hamkeep", "ann@example.org"),
        ("ann@example.org%hamkeep", "ann@example.org"),
        ("ann@example.org%admin@example.org", "ann@example.org"),
        ("ann%example.org", "ann%example.org"),
    ],
)
def test_a_master_user_is_no_part_of_the_users_own_address(config, username, address):
    write_config(config.path, {"home": {"username": username}}, defaults={"host": "localhost"})
    assert load_config(config.path).accounts["home"].address == address
