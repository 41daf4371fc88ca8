import stat
import sys
import time

import pytest

from hamkeep.config import parse_config
from hamkeep.imap import vault
from hamkeep.imap.credentials import (
    CredentialMissing,
    CredentialUnavailable,
    forget_credentials,
    obtain_credential,
)
from hamkeep.imap.providers import PROVIDERS, provider_for_address, provider_for_host
from hamkeep.imap.vault import Vault
from tests.support.keyrings import MemoryKeyring

SECRET = " pâss word\\'$ "


@pytest.fixture
def account_with(tmp_path):
    def provide(settings=""):
        text = (
            f'state_dir = "state"\n[accounts.home]\nhost = "imap.example.org"\nusername = "sam"\n{settings}'
        )
        return parse_config(text, tmp_path / "config.toml").accounts["home"]

    return provide


@pytest.fixture
def keyring(monkeypatch):
    memory = MemoryKeyring()
    monkeypatch.setattr("keyring.get_keyring", lambda: memory)
    yield memory
    memory.answering.set()


@pytest.mark.parametrize(
    "saved", ["{}", "{}\n", "{}\r\n", "{}\r", "\ufeff{}\r\n", "\n \n{}\n\n", "{}\nlogin: sam\n"]
)
def test_a_password_is_the_same_however_it_was_saved(account_with, tmp_path, monkeypatch, saved):
    (tmp_path / "secret").write_bytes(saved.format(SECRET).encode())
    monkeypatch.setenv("MAIL_PASSWORD", saved.format(SECRET))
    for setting in (
        'password_file = "secret"',
        'password_env = "MAIL_PASSWORD"',
        'password_command = "cat secret | cat"',
        'password_command = ["cat", "secret"]',
    ):
        assert obtain_credential(account_with(setting)).secret == SECRET


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ('password = ""', "is empty"),
        ('password_env = "NOT_SET"', r"\$NOT_SET is not set"),
        ('password_file = "absent"', "absent cannot be read: No such file"),
        ('password_file = "wide"', "not UTF-8"),
        ('password_command = "true"', "is empty"),
        ("password_command = []", "empty list"),
        ('password_command = ["./absent"]', "cannot be started"),
        ('password_command = "echo hunter2; echo hunter2 >&2; exit 3"', "exit status 3"),
        ("", "run `hamkeep login --account home`"),
    ],
)
def test_a_failure_names_its_cause_and_never_the_secret(account_with, tmp_path, capfd, setting, cause):
    (tmp_path / "wide").write_text("hunter2", encoding="utf-16")
    with pytest.raises(CredentialMissing, match=cause) as failure:
        obtain_credential(account_with(setting))
    assert "hunter2" not in repr(failure.value) + "".join(capfd.readouterr())


def test_a_command_that_hangs_is_ended_with_its_children(account_with, tmp_path):
    account = account_with('timeout = "200ms"\npassword_command = "(sleep 1; touch survived) & sleep 30"')
    with pytest.raises(CredentialUnavailable, match="did not finish"):
        obtain_credential(account)
    time.sleep(1.2)
    assert not (tmp_path / "survived").exists()


def test_a_working_keyring_gets_the_secret_and_no_file_does(account_with, keyring, tmp_path):
    account = account_with()
    Vault(account, "password").write(SECRET)
    assert keyring.entries == {("hamkeep:imap.example.org", "sam"): SECRET}
    assert not list(tmp_path.iterdir())
    assert obtain_credential(account).secret == SECRET
    assert SECRET not in repr(obtain_credential(account))
    forget_credentials(account)
    assert not keyring.entries


@pytest.mark.parametrize("trouble", ["locked", "silent", "forgetful", "needs a person", "declined"])
def test_any_other_keyring_is_passed_over_for_a_private_file(account_with, keyring, monkeypatch, trouble):
    keyring.locked = trouble == "locked"
    if trouble == "silent":
        monkeypatch.setattr(vault, "KEYRING_DEADLINE", 0.05)
        keyring.answering.clear()
    elif trouble == "forgetful":
        monkeypatch.setattr(keyring, "set_password", lambda *_: None)
    elif trouble == "needs a person":
        monkeypatch.delenv("PYTHON_KEYRING_BACKEND")  # an unknown back end that the user did not name
    account = account_with()
    Vault(account, "password").write(SECRET, use_keyring=trouble != "declined")
    file = account.directory / "password"
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (file, file.parent, file.parent.parent)]
    assert modes == [0o600, 0o700, 0o700]
    assert list(account.directory.iterdir()) == [file]
    assert not keyring.entries
    assert obtain_credential(account).secret == SECRET
    forget_credentials(account)
    assert not file.exists()


def test_a_secret_in_a_file_stays_where_cron_can_read_it(account_with, keyring):
    store = Vault(account_with(), "token")
    store.write("first", use_keyring=False)
    store.write("second")
    assert (store.file.read_text(), keyring.entries) == ("second", {})


def test_a_secret_written_while_the_keyring_was_locked_beats_the_older_one(account_with, keyring):
    store = Vault(account_with(), "token")
    store.write("old")
    keyring.locked = True
    store.write("new")
    keyring.locked = False
    assert store.read() == "new"


def test_a_locked_keyring_is_a_passing_error(account_with, keyring):
    Vault(account_with(), "password").write(SECRET)
    keyring.locked = True
    for action in (obtain_credential, forget_credentials):
        with pytest.raises(CredentialUnavailable, match="unlock it"):
            action(account_with())


def test_forgetting_leaves_the_users_own_password_file(account_with, keyring, tmp_path):
    (tmp_path / "secret").write_text(SECRET)
    keyring.locked = True
    forget_credentials(account_with('password_file = "secret"'))
    assert (tmp_path / "secret").read_text() == SECRET


@pytest.mark.skipif(sys.platform != "linux", reason="the Secret Service is Linux's")
@pytest.mark.parametrize(
    ("bus", "lingering", "usable"),
    [("/run/user/7/bus", False, True), ("/run/user/7/bus", True, False), ("/tmp/dbus-own", False, False)],
)
def test_the_secret_service_counts_only_if_a_user_service_would_find_it_open(
    monkeypatch, tmp_path, bus, lingering, usable
):
    from keyring.backends.SecretService import Keyring

    monkeypatch.setenv("XDG_RUNTIME_DIR", "/run/user/7")
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={bus},guid=1")
    monkeypatch.setenv("LOGNAME", "sam")
    monkeypatch.setattr(vault, "_LINGERING_USERS", tmp_path)
    if lingering:
        (tmp_path / "sam").touch()
    assert vault._opens_unattended(Keyring()) == usable


def test_providers_are_found_by_whole_names_only():
    assert provider_for_address("Sam@GoogleMail.com") is provider_for_host("IMAP.gmail.com.")
    assert provider_for_host("imap.gmail.com").authserv_ids == ("mx.google.com",)
    assert provider_for_host("imap.gmail.com.example.org") is None
    assert provider_for_address("gmail.com@example.org") is None
    assert provider_for_host("127.0.0.1") is None
    for provider in PROVIDERS:
        assert all(provider_for_address(f"sam@{domain}") is provider for domain in provider.domains)
