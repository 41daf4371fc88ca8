"""`hamkeep init` and `hamkeep login` with a password."""

import os
import signal
import socket
import stat

import pytest

from hamkeep.config import config_path, load_config
from hamkeep.imap.credentials import obtain_credential
from hamkeep.setup.servers import find_provider, server_settings
from tests.support.agent import HAMKEEP, running, wait_for
from tests.support.in_process import hamkeep
from tests.support.keyrings import MemoryKeyring
from tests.support.mail import spam
from tests.support.proxy import Proxy, stall
from tests.support.terminal import converse
from tests.support.user import User

OTHER_ACCOUNT = (
    '# mine\n[accounts.work]\nhost = "imap.example.org"  # keep\nusername = "sam"\n\n[filter]\nallow = []'
)


@pytest.fixture
def init(server, user):
    def run(*flags, stdin=f"{user.password}\r\n", expect=0, name=user.name):
        server_flags = ("--host", server.host, "--port", server.tls_port, "--ca-file", server.ca_file)
        secret = ("--password-stdin",) if stdin else ()
        return hamkeep("init", name, *server_flags, *secret, *flags, stdin=stdin, expect=expect)

    return run


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_from_nothing_to_a_sorted_mailbox(init, user, home):
    user.seed(20, 20)
    before = user.snapshot(), user.folders()
    output = init("--preview")
    assert "Unsure (to be created)" in output.stdout
    assert "it judges your newest mail" in output.stdout
    assert (user.snapshot(), user.folders()) == before
    account = load_config().select_one(None)
    files = {path: mode_of(path) for path in home.rglob("*") if path.is_file()}
    assert files == {config_path(): 0o600, account.directory / "password": 0o600}
    assert user.password not in config_path().read_text() + "".join(output)
    hamkeep("run", "--once")
    message = user.deliver(spam())
    hamkeep("run", "--once")
    assert user.where(message) != ["INBOX"]


def test_the_preview_of_an_empty_mailbox_says_what_is_needed(init):
    assert "10 more spam" in init("--preview").stdout


def test_the_preview_without_spam_says_how_it_will_start(init, user):
    user.seed(ham=55, spam=0)
    said = " ".join(init("--preview").stdout.split())
    assert "it judges your newest mail" in said
    assert "it starts by sorting cautiously" in said


def test_the_password_goes_to_a_keyring_that_works(init, user, home, monkeypatch):
    keyring = MemoryKeyring()
    monkeypatch.setattr("keyring.get_keyring", lambda: keyring)
    assert "system keyring" in init().stdout
    assert list(keyring.entries.values()) == [user.password]
    assert [path for path in home.rglob("*") if path.is_file()] == [config_path()]


@pytest.mark.parametrize(
    "way", ["env=MAIL_PASSWORD", "file=secret", 'command=printf "%s\\n" "$MAIL_PASSWORD"']
)
def test_a_source_of_the_users_own_is_named_and_not_copied(init, user, home, tmp_path, monkeypatch, way):
    monkeypatch.setenv("MAIL_PASSWORD", user.password)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "secret").write_text(user.password)
    init(f"--password-{way}", stdin=None)
    monkeypatch.chdir(home)
    assert obtain_credential(load_config().select_one(None)).secret == user.password
    assert not any(user.password in path.read_text() for path in home.rglob("*") if path.is_file())
    assert "takes its password from" in hamkeep("login", expect=2).stderr


@pytest.mark.parametrize(
    ("start", "line_end", "end"), [("", "\n", "\n"), ("", "\n", ""), ("\ufeff", "\r\n", "")]
)
def test_an_existing_file_keeps_its_bytes_its_mode_and_its_link(init, tmp_path, start, line_end, end):
    before = (start + OTHER_ACCOUNT + end).replace("\n", line_end).encode()
    real, link = tmp_path / "real.toml", tmp_path / "link.toml"
    real.write_bytes(before)
    real.chmod(0o640)
    link.symlink_to(real)
    init(
        "--config", link, "--account", "me@home", "--spam-folder", 'R&D "old"', "--unsure-folder", "Peut-être"
    )
    after = real.read_bytes()
    assert after.startswith(before)
    assert after.count(b"\n") == after.count(line_end.encode())
    assert (link.is_symlink(), mode_of(real)) == (True, 0o640)
    accounts = load_config(link).accounts
    assert list(accounts) == ["work", "me@home"]
    assert (accounts["me@home"].folders.spam, accounts["me@home"].folders.unsure) == (
        'R&D "old"',
        "Peut-être",
    )


def test_a_second_mailbox_is_added_but_not_the_same_one_twice(init, server, user):
    init()
    assert "already has this mailbox" in init(expect=1).stderr
    with User(server) as other:
        assert (
            "already has an account named" in init("-a", user.name.upper(), name=other.name, expect=2).stderr
        )
        init(name=other.name)
    assert list(load_config().accounts) == [user.name, other.name]


@pytest.mark.parametrize(
    ("flags", "stdin", "status", "cause"),
    [
        ((), "wrong\n", 1, "refused the login"),
        ((), "\n", 1, "standard input is empty"),
        ((), None, 2, "give --password-stdin"),
        (("--password-env", "X"), "x", 2, "only one of"),
        (("--ca-file", os.devnull), "x", 1, "no PEM certificate"),
        (("--account", "../up"), "x", 2, "name the account"),
        (("--spam-folder", "inbox"), "x", 2, "cannot be both"),
        (("--provider", "gmial"), "x", 2, "one of: gmail"),
    ],
)
def test_a_failure_says_why_and_leaves_nothing(init, home, flags, stdin, status, cause):
    assert cause in init(*flags, stdin=stdin, expect=status).stderr
    assert not list(home.iterdir())


@pytest.mark.parametrize("existing", [None, OTHER_ACCOUNT])
def test_a_secret_that_cannot_be_stored_takes_the_account_back(init, home, tmp_path, monkeypatch, existing):
    (tmp_path / "a file").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "a file"))
    if existing:
        config_path().parent.mkdir(parents=True)
        config_path().write_text(existing)
    init(expect=1)
    assert config_path().read_text() == existing if existing else not list(home.iterdir())


def test_login_replaces_a_password_only_with_one_that_works(init, user):
    init()
    account = load_config().select_one(None)
    hamkeep("login", "--password-stdin", stdin="wrong", expect=1)
    assert obtain_credential(account).secret == user.password
    (account.directory / "password").write_text("outdated")
    hamkeep("run", "--once", expect=1)
    hamkeep("login", "--password-stdin", stdin=user.password)
    hamkeep("run", "--once")


@pytest.mark.parametrize(
    ("arguments", "needs", "flag"),
    [
        (["sam@gmail.com"], "app password", "--password-stdin"),
        (["sam@gmail.com", "--client-id", "mine"], "imap.gmail.com", "--client-secret-env"),
        (["sam@hotmail.com"], "only OAuth", "--client-id"),
        (["sam@example.org", "--provider", "iCloud"], "app-specific", "--password-stdin"),
        (["sam@example.org", "--provider", "zoho"], "is imappro.zoho.com.", "--password-stdin"),
        (["sam@example.org", "--provider", "zoho.eu"], "is imappro.zoho.eu.", "--password-stdin"),
        (["sam@zohomail.in"], "is imap.zoho.in.", "--password-stdin"),
        (["sam@163.com"], "authorisation code", "--password-stdin"),
        (["sam@proton.me"], "Bridge must be running", "--ca-file"),
        (["sam@example.org"], "name its IMAP server", "--host"),
        (["sam@gmial.com"], "meant gmail.com", "--host"),
        (["sam@example.org", "--host", "imap.example.org", "--security", "none"], "in the clear", "tls"),
    ],
)
def test_what_a_provider_needs_is_said_before_any_connection(monkeypatch, home, arguments, needs, flag):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("it looked up a name"))
    said = " ".join(hamkeep("init", *arguments, expect=2).stderr.split())
    assert needs in said
    assert flag in said
    assert not list(home.iterdir())


@pytest.mark.parametrize(
    ("address", "host", "expected"),
    [
        ("sam@yahoo.de", None, ("imap.mail.yahoo.com", None, None)),
        ("sam@pm.me", None, ("127.0.0.1", 1143, "starttls")),
        ("sam@pm.me", "127.0.0.1:1144", ("127.0.0.1", 1144, "starttls")),
        ("sam@gmail.com", " Mail.Example.org:143", ("mail.example.org", None, "starttls")),
        ("sam", "imaps://mail.example.org:993/", ("mail.example.org", None, None)),
        ("sam", "[::1]:10993", ("::1", 10993, None)),
    ],
)
def test_servers_as_people_write_them(address, host, expected):
    assert tuple(server_settings(find_provider(address, None, host), host, None, None).values()) == expected


def test_a_conversation_in_a_terminal(server, user):
    conversation = [
        ("Email address: ", user.name),
        ("IMAP server: ", f"{server.host}:{server.port}"),
        ("starttls) [tls]: ", "STARTTLS"),
        ("(not shown): ", "mistyped"),
        ("(not shown): ", user.password),
        ("doubtful mail? [Y/n]: ", "no"),
        ("spam [Junk]: ", ""),
        ("[Unsure]: ", "Maybe"),
        ("Maybe for doubtful mail? [Y/n]: ", ""),
        ("in the inbox? [Y/n]: ", ""),
        ("correcting it? [Y/n]: ", "y"),
        ("Nothing will move. [Y/n]: ", "n"),
    ]
    screen = converse(["init", "--ca-file", server.ca_file], conversation)
    assert user.password not in screen
    account = load_config().select_one(None)
    assert (account.security, account.folders.unsure) == ("starttls", "Maybe")
    assert (account.digest, load_config().web.port) == (86400, 8025)


@pytest.mark.usefixtures("hang_ups")
def test_closing_the_terminal_during_the_preview_leaves_no_copy_of_the_mail(server, user, tmp_path):
    user.seed()
    environment = os.environ | {"TMPDIR": str(tmp_path), "SECRET": user.password}
    with Proxy(server) as proxy:
        proxy.on("FETCH", stall)
        flags = ["--host", f"{server.host}:{proxy.port}", "--security", "none", "--password-env", "SECRET"]
        flags += ["--authserv-id", ""]  # so that the first FETCH is the preview's
        with running([*HAMKEEP, "init", user.name, *flags, "--preview"], environment) as init:
            wait_for(lambda: proxy.sent("FETCH"))
            assert list(tmp_path.iterdir())
            init.stop(signal.SIGHUP)
    assert not list(tmp_path.iterdir())
