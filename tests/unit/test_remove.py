"""`hamkeep remove`."""

import pytest

from hamkeep.config import load_config
from hamkeep.imap.vault import CredentialUnavailable
from hamkeep.sorting.locks import sole_agent
from tests.support.in_process import hamkeep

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
