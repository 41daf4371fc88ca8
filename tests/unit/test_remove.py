"""`hamkeep remove`."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import keyring
import pytest

from hamkeep.config import load_config
from hamkeep.imap.vault import CredentialUnavailable
from hamkeep.setup import removal
from hamkeep.store.database import open_database
from hamkeep.store.locks import sole_agent
from tests.support.in_process import hamkeep
from tests.support.keyrings import MemoryKeyring

# The lines that start with - go.
TABLES = """\
state_dir = "state"
[defaults]
host = "localhost"  # ours
[accounts.bob]
username = "bob"
# About Ann
-[accounts."ann@a.example"]
-username = "ann"  # hers
-[accounts."ann@a.example".filter]
-allow = [
-  "b.example",
-]

# About the filter
[filter]
block = 'c.example'
-[accounts."ann@a.example".folders]
-spam = "Bulk"
# About Cy
[accounts.cy]
username = "cy"
"""
TOP = 'state_dir = "state"\ndefaults.host = "localhost"\n'
INLINE = TOP + '[accounts]\n-a = {username = "ann"}\n# Bob\nb = {username = "bob"}\n'
DOTTED = TOP + '-accounts.a.username = "ann"\naccounts.b.username = "bob"\n-accounts.a.port = 1\n'
ALONE = TOP + '-[accounts.a]\n-username = "ann"\n'


@pytest.fixture
def write(tmp_path, monkeypatch):
    def write(text):
        path = tmp_path / "config.toml"
        path.write_bytes(text.replace("\n-", "\n").encode())
        monkeypatch.setenv("HAMKEEP_CONFIG", str(path))
        account = load_config().select_one("ann")
        account.directory.mkdir(parents=True)
        (account.directory / "password").write_text("stored")
        return account

    return write


@pytest.mark.parametrize("text", [TABLES, INLINE, DOTTED, ALONE, "\ufeff" + TABLES.replace("\n", "\r\n")])
def test_only_the_accounts_own_lines_and_state_go(write, text):
    account = write(text)
    hamkeep("remove", "--account", "ann", "--yes")
    kept = [line for line in text.splitlines(keepends=True) if not line.startswith("-")]
    assert account.config_file.read_bytes().decode() == "".join(kept)
    assert not account.directory.exists()


def test_an_account_in_one_line_with_the_others(write):
    write(TOP + 'accounts = {a = {username = "ann"}, b = {username = "bob"}}')
    hamkeep("remove", "--account", "ann", stdin="y\n")
    assert list(load_config().accounts) == ["b"]


@pytest.fixture
def untouched(write):
    account = write(TABLES)
    before = account.config_file.read_bytes()
    yield account
    assert account.config_file.read_bytes() == before
    assert (account.directory / "password").exists()


def test_it_asks_and_does_not_guess(untouched):
    assert "--yes" in hamkeep("remove", "--account", "ann", expect=2).stderr
    assert "choose an account" in hamkeep("remove", "--yes", expect=2).stderr


def test_it_refuses_an_account_at_work(untouched):
    with sole_agent(untouched.directory):
        assert "stop it first" in hamkeep("remove", "--account", "ann", "--yes", expect=1).stderr


def test_an_account_that_cannot_be_forgotten_stays(untouched, monkeypatch):
    def locked(_):
        raise CredentialUnavailable("the keyring is locked")

    monkeypatch.setattr("hamkeep.imap.vault.Vault.erase", locked)
    assert "keyring is locked" in hamkeep("remove", "--account", "ann", "--yes", expect=1).stderr


STEPS = ("rewriting", "ask_service", "forget_credentials", "erase_files", "take_over")


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize(
    ("text", "choice"), [(TABLES, ("--account", "ann")), (ALONE, ())], ids=["named", "alone"]
)
def test_running_it_again_finishes_one_that_was_killed(write, monkeypatch, step, text, choice):
    account = write(text)
    open_database(account.directory).close()
    ring = MemoryKeyring()
    monkeypatch.setattr(keyring, "get_keyring", lambda: ring)
    ring.set_password("hamkeep:localhost", "ann", "stored")
    if not (child := os.fork()):
        try:
            monkeypatch.setattr(removal, step, lambda *_: os._exit(9))
            removal.remove_account(account)
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9

    hamkeep("remove", *choice, "--yes")

    assert account.name not in load_config().accounts
    assert sorted(path.name for path in account.config_file.parent.rglob("*")) == ["config.toml", "state"]
    assert ring.entries == {}


def test_an_account_never_comes_back_once_erasing_has_begun(write, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    account = write(TABLES)
    monkeypatch.setattr(removal, "erase_files", interrupt)
    with pytest.raises(KeyboardInterrupt):
        removal.remove_account(account)
    assert list(load_config().accounts) == ["bob", "cy"]


def test_it_reaches_the_state_of_a_table_that_was_deleted_by_hand(write):
    account = write(ALONE)
    open_database(account.directory).close()
    account.config_file.write_text(TOP)
    for choice in ((), ("--account", "../state/a")):
        hamkeep("remove", *choice, "--yes", expect=2)
    assert "is not in" in hamkeep("remove", "--account", "a", expect=2).stdout
    hamkeep("remove", "--account", "a", "--yes")
    assert not account.directory.exists()


def test_several_at_once_all_hold(write, monkeypatch):
    ann = write(TABLES)
    bob, rewriting, together = load_config().accounts["bob"], removal.rewriting, threading.Barrier(3)

    def late(*arguments):
        with suppress(threading.BrokenBarrierError):
            together.wait(0.3)  # for the others to read the file too, if they can
        return rewriting(*arguments)

    monkeypatch.setattr(removal, "rewriting", late)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(removal.remove_account, [ann, bob, ann]))
    assert list(load_config().accounts) == ["cy"]
    assert list(ann.directory.parent.iterdir()) == []
