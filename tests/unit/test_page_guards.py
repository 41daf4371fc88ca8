"""Who can see and change what on the page. Two accounts each have one message in their log."""

import logging
import os
import re
import sqlite3
import time
from contextlib import closing

import pytest

from hamkeep.api import Label
from hamkeep.app.sign_in import KEY_FILE, SESSION_LIFE, entry_links
from hamkeep.config import load_config
from hamkeep.mail.extract import read_message
from hamkeep.store.database import FILE_NAME
from hamkeep.store.records import Entry, Event, NewLesson
from hamkeep.store.state import AccountState
from hamkeep.terms import Source, Verdict
from tests.support import mail
from tests.support.agent import write_config
from tests.support.clock import DAY
from tests.support.in_process import hamkeep
from tests.support.page import SCREENS, Visitor, attributes, idle_service, texts

KEY = b"\x01" * 16
PRIVATE = (*SCREENS, "/message/ann/1", f"/lesson/ann/{KEY.hex()}")
ACCOUNTS = {name: {"host": "imap.example.org", "username": f"{name}@example.org"} for name in ("ann", "bob")}


def add_message(account, subject, sender="Pat <pat@example.net>", key=KEY):
    extract = read_message(mail.ham(subject=subject, sender=sender)).pack()
    with AccountState(account.directory) as state:
        state.lessons.append([NewLesson(key, Label.HAM, Source.FOUND, time.time(), extract)])
        state.activity.add(Entry(time.time(), Event.SORTED, "INBOX", key, sender, subject, Verdict.HAM, 0.1))


def stored(service):
    """Every row of every account, and every other file of the state."""
    files = sorted(file for file in service.config.state_dir.rglob("*") if file.is_file())
    contents = {file: file.read_bytes() for file in files if FILE_NAME not in file.name}
    for file in (file for file in files if file.name == FILE_NAME):
        with closing(sqlite3.connect(file)) as database:
            contents[file] = list(database.iterdump())
    return contents


@pytest.fixture
def web():
    return {}


@pytest.fixture
def service(tmp_path, web):
    write_config(tmp_path / "config.toml", ACCOUNTS, web=web)
    service = idle_service(tmp_path / "config.toml")
    for name, account in service.config.accounts.items():
        add_message(account, f"secret of {name}")
    return service


@pytest.fixture
def visitor(service):
    return Visitor(service)


def command(service, *arguments, **options):
    return hamkeep("--config", service.config.path, *arguments, **options)


def is_signed_in(visitor):
    return {200: True, 403: False}[visitor.get("/activity").status_code]


def test_nothing_is_shown_or_changed_without_a_sign_in(visitor, service):
    visitor.link()
    before, visitor.csrf = stored(service), ""
    for path in (*PRIVATE, "/no-such-page"):
        for response in (visitor.get(path), visitor.post("mark-spam:ann:1", path)):
            assert response.status_code == 403
            assert "secret" not in response.text
    assert stored(service) == before


def test_a_link_leaves_the_address_bar_and_can_be_followed_again(visitor, service):
    link, before = visitor.link(), stored(service)
    for each in (Visitor(service), visitor):  # a mail scanner, and then the owner
        response = each.follow(link)
        assert (response.status_code, response.request.full_path) == (200, "/?")
        assert link.partition("token=")[2] not in response.text + response.history[0].headers["Set-Cookie"]
        assert response.history[0].headers["Referrer-Policy"] == "no-referrer"
    assert stored(service) == before


def test_a_link_and_a_session_expire(visitor, service, monkeypatch):
    link, now = visitor.link(life=60), time.time()
    visitor.follow(link)
    monkeypatch.setattr(time, "time", lambda: now + 61)
    late = Visitor(service).follow(link)
    assert (late.status_code, late.request.full_path) == (403, "/link-refused?")
    assert is_signed_in(visitor)
    monkeypatch.setattr(time, "time", lambda: now + SESSION_LIFE + 61)
    assert not is_signed_in(visitor)


def test_a_digest_links_to_an_entry_or_to_review_for_two_weeks(service, monkeypatch):
    link_to, now = entry_links(service.config, service.config.accounts["bob"]), time.time()
    monkeypatch.setattr(time, "time", lambda: now + 13 * DAY)
    assert texts(Visitor(service).follow(link_to(1)), "h1") == ["secret of bob"]
    visitor = Visitor(service)
    assert texts(visitor.follow(link_to(None)), "h1") == ["Review"]
    assert visitor.get("/message/ann/1").status_code == 404
    monkeypatch.setattr(time, "time", lambda: now + 15 * DAY)
    assert Visitor(service).follow(link_to(1)).status_code == 403


def test_forged_tokens_are_refused(visitor, service):
    ann, bob, everyone = (visitor.link(name).partition("token=")[2] for name in ("ann", "bob", None))
    session = Visitor(service).sign_in().client.get_cookie("hamkeep-8025").value
    borrowed = [f"{other.partition('.')[0]}.{ann.partition('.')[2]}" for other in (bob, everyone)]
    for token in (
        *borrowed,
        session,
        ann[:-5],
        ann.partition(".")[0],
        "",
        ".",
        "é",
        "%00",
        "e30.x",
        "x" * 5000,
    ):
        assert visitor.get(f"/sign-in?token={token}").status_code == 403
    visitor.client.set_cookie("hamkeep-8025", everyone)
    assert not is_signed_in(visitor)


def test_the_keys_are_private_and_an_emptied_one_signs_nothing(visitor, service, monkeypatch):
    visitor.link("ann")
    file = service.config.accounts["ann"].directory / KEY_FILE
    assert file.stat().st_mode & 0o777 == 0o600
    file.write_bytes(b"")
    with monkeypatch.context() as patched:
        patched.setattr("hamkeep.app.sign_in._own_key", lambda *_: b"")
        forged = visitor.link("ann")
    assert visitor.follow(forged).status_code == 403
    assert visitor.follow(visitor.link("ann")).status_code == 200


def test_revoking_ends_links_and_their_sessions(service):
    visitors = {name: Visitor(service).sign_in(name) for name in ("ann", "bob", None)}
    link = visitors["ann"].link("ann")
    command(service, "web", "--revoke", "--account", "ann")
    assert [is_signed_in(each) for each in visitors.values()] == [False, True, True]
    assert is_signed_in(Visitor(service).sign_in("ann"))
    assert Visitor(service).follow(link).status_code == 403
    command(service, "web", "--revoke")
    assert not any(map(is_signed_in, visitors.values()))


@pytest.mark.parametrize("how", ["forget", "remove"])
def test_forgetting_an_account_ends_its_links(visitor, service, how):
    link = visitor.sign_in("ann").link("ann")
    command(service, how, "--account", "ann", "--yes")
    assert not service.config.accounts["ann"].directory.exists()
    assert not is_signed_in(visitor)
    assert visitor.follow(link).status_code == 403


@pytest.mark.parametrize("ann", [{}, {"ann": ACCOUNTS["ann"] | {"username": "another@example.org"}}])
def test_a_link_ends_when_its_account_leaves_the_file_or_changes_hands(visitor, service, ann):
    link = visitor.sign_in("ann").link("ann")
    write_config(service.config.path, {"bob": ACCOUNTS["bob"]} | ann, web={})
    service.config = load_config(service.config.path)
    assert not is_signed_in(visitor)
    assert visitor.follow(link).status_code == 403


def test_signing_out_ends_the_cookie_for_as_long_as_it_would_have_lasted(visitor, service, monkeypatch):
    cookie, now = visitor.sign_in().client.get_cookie("hamkeep-8025").value, time.time()
    visitor.post("", "/sign-out")
    assert not is_signed_in(visitor)
    (record,) = (service.config.state_dir / ".signed-out").iterdir()
    for age, kept in [(SESSION_LIFE - 60, True), (SESSION_LIFE + 60, False)]:
        os.utime(record, (now - age, now - age))
        Visitor(service).sign_in().post("", "/sign-out")
        assert record.exists() == kept
        with monkeypatch.context() as patched:
            patched.setattr(time, "time", lambda age=age: now + age)
            visitor.client.set_cookie("hamkeep-8025", cookie)
            assert not is_signed_in(visitor)


def test_undo_offers_only_the_sessions_own_answers_within_its_reach(visitor, service):
    visitor.sign_in().post("mark-spam:bob:1")
    assert texts(visitor.get("/"), "#last-answer") == ["Marked “secret of bob” as spam."]
    assert texts(Visitor(service).sign_in().get("/"), "#last-answer") == []
    assert "bob" not in visitor.sign_in("ann").get("/").text


def test_one_accounts_link_reads_nothing_of_anothers(visitor, service):
    admin = Visitor(service).sign_in()
    visitor.sign_in("ann")
    for path in (*PRIVATE, "/activity?search=secret", "/overview?find=b", "/activity?before=9e99:9:bob"):
        response = visitor.get(path)
        assert response.status_code == 200
        assert not re.search(r"\bbob\b", response.text.replace("%3Abob", "").replace(":9:bob", ""))
    queries = [
        f"{screen}?{query}" for screen in SCREENS for query in ("account=bob", "did=bob:1", "undid=bob:1")
    ]
    for path in ("/message/bob/1", "/message/bob/1?account=ann", f"/lesson/bob/{KEY.hex()}", *queries):
        assert admin.get(path).status_code == 200
        theirs, nobodys = visitor.get(path), visitor.get(path.replace("bob", "eve"))
        assert (theirs.status_code, theirs.text) == (404, nobodys.text)


def test_one_accounts_link_changes_nothing_of_anothers(visitor, service):
    visitor.sign_in("ann")
    before = stored(service)
    forms = dict.fromkeys(("mark-spam", "always-spam", "undo"), "1") | {
        "list-spam": "",
        "unlist-ham": "a.example",
    }
    for verb, what in (forms | dict.fromkeys(("relabel-spam", "drop"), KEY.hex())).items():
        assert visitor.post(f"{verb}:bob:{what}", sender="a.example").status_code == 404
        assert visitor.post(verb, item=[f"ann:{what}", f"bob:{what}"], sender="a.example").status_code == 404
    assert visitor.post("mark-spam:ann:1", "/?account=bob").status_code == 404
    assert stored(service) == before


def test_only_a_post_with_the_sessions_own_token_changes_anything(visitor, service):
    another = Visitor(service).sign_in().csrf
    visitor.sign_in()
    before, form = stored(service), {"do": "mark-spam:ann:1", "csrf": visitor.csrf}
    for wrong in ([], "", another, visitor.csrf[:-1], "é"):
        assert visitor.post(form["do"], csrf=wrong).status_code == 403
    assert visitor.client.post("/", query_string=form).status_code == 403
    for path in (*PRIVATE, "/sign-out"):
        for method in ("GET", "HEAD", "PUT", "DELETE", "OPTIONS"):
            visitor.client.open(path, method=method, query_string=form, data=form)
    assert stored(service) == before
    assert visitor.post(form["do"]).status_code == 200
    assert stored(service) != before


@pytest.mark.parametrize(
    ("web", "flags"),
    [({}, {"Path=/"}), ({"public_url": "https://mail.example.org/hamkeep"}, {"Path=/hamkeep", "Secure"})],
)
def test_the_cookies_flags(visitor, flags):
    response = visitor.client.get(visitor.link().removeprefix(visitor.service.config.web.url))
    given = {
        each for each in response.headers["Set-Cookie"].split("; ")[1:] if not each.startswith("Expires")
    }
    assert given == {"HttpOnly", "SameSite=Lax", f"Max-Age={SESSION_LIFE:.0f}"} | flags


def test_the_host_is_checked(visitor):
    link = visitor.link().removeprefix("http://127.0.0.1:8025")

    def status(path, host):
        return visitor.client.get(path, environ_overrides={"HTTP_HOST": host}).status_code

    for host in ("evil.example", "evil.example:8025", "localhost.evil.example", "127.0.0.1@evil.example", ""):
        assert {status(path, host) for path in (link, "/", "/metrics", "/healthz", "/static/page.js")} == {
            400
        }
    assert {status(link, host) for host in ("127.0.0.1:8025", "LocalHost:9000", "[::1]:8025")} == {303}


@pytest.mark.parametrize("web", [{"listen": "0.0.0.0:8025", "public_url": "https://mail.example.org"}])
def test_beyond_loopback_a_monitor_may_come_by_any_name_and_a_visitor_may_not(visitor):
    for host, page in {"hamkeep:8025": 400, "192.0.2.7:8025": 400, "mail.example.org": 403}.items():
        answers = [visitor.get(path, headers={"Host": host}) for path in ("/metrics", "/healthz", "/")]
        assert [each.status_code for each in answers] == [200, 200, page]


def test_the_monitors_need_no_sign_in(visitor, service):
    assert "hamkeep_verdicts_total" in visitor.get("/metrics").text
    assert visitor.get("/healthz").status_code == 200


def test_every_answer_has_a_strict_policy_and_loads_nothing_from_elsewhere(visitor):
    answers = [visitor.get("/"), *map(visitor.sign_in().get, (*PRIVATE, "/no-such-page"))]
    for response in answers:
        policy = dict(part.split(" ", 1) for part in response.headers["Content-Security-Policy"].split("; "))
        assert set(policy.values()) == {"'self'", "'none'"}
        assert {policy[name] for name in ("default-src", "base-uri", "frame-ancestors")} == {"'none'"}
        assert response.headers["Cache-Control"] == "no-store"
        assert response.headers["Referrer-Policy"] == "no-referrer"
        assert response.headers["X-Content-Type-Options"] == "nosniff"
        for name in ("href", "src", "action"):
            assert all(re.match(r"/(?!/)|#", url) for url in attributes(response, f"[{name}]", name))


def test_hostile_mail_is_shown_as_text(visitor, service):
    subject = '"><script>alert(1)</script><img src=x> {{ 7 * 7 }} {} \u202egpj.exe\u2066'
    sender = '"<b>Bank</b> <ceo@bank.example>\u202e" <thief@evil.example>'
    add_message(service.config.accounts["ann"], subject, sender, b"other")
    visitor.sign_in("ann")
    answers = [
        *map(visitor.get, ("/activity", "/lists", "/message/ann/2")),
        visitor.post("always-spam:ann:2"),
    ]
    for response in answers:
        assert "<script>alert(1)</script><img src=x> {{ 7 * 7 }} {}" in " ".join(texts(response, "body"))
        assert not texts(response, "main script, main img, #result script, #result img, bdi b")
        assert not re.search("[\u202e\u2066]", response.text)
    searched = visitor.get("/activity", query_string={"search": subject[:30]})
    assert attributes(searched, "[name=search]", "value") == [subject[:30]]
    assert texts(visitor.get("/lists"), ".senders bdi") == ["thief@evil.example"]


@pytest.mark.parametrize("sender", ["*@example.org", "x" * 170 + " <friend@example.org> and more…", "nobody"])
def test_a_sender_without_a_plain_address_cannot_be_listed(visitor, service, sender):
    add_message(service.config.accounts["ann"], "Hello", sender, b"other")
    before = stored(visitor.sign_in("ann").service)
    assert "Always" not in visitor.get("/message/ann/2").text
    assert visitor.post("always-ham:ann:2").status_code == 400
    assert stored(service) == before


def test_malformed_requests_are_refused_and_change_nothing(visitor, service):
    before = stored(visitor.sign_in("ann").service)
    for number in ("", "0", "-1", "1.5", "x", "²", "٣", "9" * 19, "9" * 5000, "1\0"):
        for path in ("/message/ann/{}", "/?page={}", "/?did=ann:{}", "/activity?before=1:{}:ann"):
            assert visitor.get(path.format(number)).status_code in (400, 404)
        for verb in ("mark-ham", "always-ham", "undo", "drop"):
            assert visitor.post(f"{verb}:ann:{number}").status_code == 400
    for path in ("/activity?before=x", "/activity?show=x", "/message/ann/99", "/?did=ann:99", "/?did=:"):
        assert visitor.get(path).status_code in (400, 404)
    for path in (
        "/?page=" + "9" * 15,
        "/activity?before=nan:1:ann",
        "/activity?search=%00%ff[*" + "ß" * 9000,
    ):
        assert visitor.get(path).status_code == 200
    for do in ("", "explode:ann:1", "mark-unsure:ann:1", "mark-ham", "mark-ham:ann:99", "list-ham:ann"):
        assert visitor.post(do).status_code == 400
    assert visitor.post("mark-spam", item=["ann:1", "ann:x"]).status_code == 400
    assert visitor.post("mark-spam", item=[f"ann:{n}" for n in range(1, 500)]).status_code == 400
    for sender in ("a" * 5000, "a\u202e@example.org"):
        assert visitor.post("list-ham:ann", sender=sender).status_code == 400
    assert visitor.post("mark-spam:ann:1", padding="x" * 100_000).status_code == 413
    assert stored(service) == before


def test_a_bug_is_logged_without_its_text_or_the_address(visitor, monkeypatch, caplog):
    def fail(_config, token, _earlier):
        raise ValueError(token)

    monkeypatch.setattr("hamkeep.web.guards.open_session", fail)
    link = visitor.link()
    with caplog.at_level(logging.DEBUG):
        response = visitor.follow(link)
    assert response.status_code == 500
    assert "ValueError" in caplog.text
    assert link.partition("token=")[2] not in caplog.text + response.text


def test_the_command_prints_a_link_and_says_that_no_service_runs(service):
    output = command(service, "web", "--account", "bob@example.org")
    assert "no service is running" in output.stderr
    visitor = Visitor(service)
    visitor.follow(output.stdout.strip())
    assert texts(visitor.get("/activity"), ".log b") == ["secret of bob"]
    visitor.follow(command(service, "web").stdout.strip())
    assert texts(visitor.get("/activity"), ".log b") == ["secret of bob", "secret of ann"]


def test_the_commands_errors(service):
    assert "no account is named" in command(service, "web", "--account", "", expect=2).stderr
    assert "not a duration" in command(service, "web", "--expires", "soon", expect=2).stderr
    assert "90 days" in command(service, "web", "--expires", "999d", expect=2).stderr
    write_config(service.config.path, ACCOUNTS)
    assert "[web]" in command(service, "web", expect=2).stderr
    write_config(service.config.path, ACCOUNTS, web={"listen": "0.0.0.0:8025"})
    assert "https" in command(service, "web", expect=2).stderr
