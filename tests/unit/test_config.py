"""The configuration file: as people type it, and what they are told when it is wrong."""

import re
from pathlib import Path

import pytest

from hamkeep.config import config_path, load_config, parse_duration
from hamkeep.config.settings import AccountTable, FileTable, FilterSettings, FolderSettings, OAuthSettings
from hamkeep.errors import UsageError
from hamkeep.learning import registry

EXAMPLE = Path(__file__).parents[2] / "config.example.toml"
ACCOUNT = '[accounts.home]\nhost = "imap.example.org"\nusername = "me@example.org"\n'


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "config.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_config(path)

    return load


def test_defaults_are_safe(load):
    account = load(ACCOUNT).accounts["home"]
    assert (account.security, account.port, account.ca_file) == ("tls", 993, None)
    assert account.filter.false_positive_budget == 0.001
    assert account.filter.settling_period == 7 * 86400


def test_the_example_loads():
    for account in load_config(EXAMPLE).select(None):
        registry.check_classifiers(account)


def test_the_example_shows_every_option():
    tables = [FileTable, AccountTable, FilterSettings, FolderSettings, OAuthSettings]
    tables += [kind.options_type for kind in registry.installed().values()]
    text = EXAMPLE.read_text()
    missing = [
        key
        for table in tables
        for key in table.model_fields
        if not re.search(rf"(?m)^(# )?({key} = |\[(\w+\.)*{key}[.\]])", text)
    ]
    assert not missing


def test_the_options_that_the_example_comments_out_load_too(load):
    ways = ("password ", "password_file", "password_command")  # only one may be set
    uncommented = re.sub(rf"(?m)^# (?!{'|'.join(ways)})(\w+ = |\[)", r"\1", EXAMPLE.read_text())
    config = load(uncommented)
    assert config.accounts["home"].folders.spam
    for account in config.select(None):
        registry.check_classifiers(account)


def test_an_account_overrides_single_keys(load):
    config = load(
        '[filter]\nsettling_period = "2d"\nblock = "a.example"\n[classifiers.fisher]\nstrength = 0.3\nx = 1\n'
        f"{ACCOUNT}[accounts.home.filter]\nblock = []\n[accounts.home.classifiers.fisher]\nstrength = 1\n"
    )
    account = config.accounts["home"]
    assert (account.filter.settling_period, account.filter.block) == (2 * 86400, ())
    assert account.classifiers == {"fisher": {"strength": 1, "x": 1}}


def test_a_file_saved_on_windows_reads_alike(load):
    assert load(b"\xef\xbb\xbf" + ACCOUNT.replace("\n", "\r\n").encode()) == load(ACCOUNT)


def test_paths_start_at_home_or_beside_the_file(load, home, tmp_path):
    account = load(f'state_dir = "~/state"\n{ACCOUNT}ca_file = "bridge.pem"').accounts["home"]
    assert (account.directory, account.ca_file) == (home / "state/home", tmp_path / "bridge.pem")


def test_the_option_comes_before_the_environment(monkeypatch, home):
    assert config_path().is_relative_to(home)
    monkeypatch.setenv("HAMKEEP_CONFIG", "~/a.toml")
    assert (config_path(), config_path(Path("/b.toml"))) == (home / "a.toml", Path("/b.toml"))


@pytest.mark.parametrize(
    ("text", "seconds"), [("90s", 90), ("5m", 300), (" 1h 30min ", 5400), ("1.5 Days", 129600), ("0s", 0)]
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(
    ("content", "told"),
    [
        (ACCOUNT + 'pasword = "hunter2"', "accounts.home.pasword: unknown key; did you mean password?"),
        (ACCOUNT + '[accounts.home.folders]\nspan = "x"', "folders.span: unknown key; did you mean spam?"),
        (ACCOUNT.replace("accounts", "account"), "account: unknown key; did you mean accounts?"),
        (ACCOUNT + 'state_dir = "x"', "accounts.home.state_dir: this key belongs at the top"),
        (ACCOUNT + 'allow = ["a.example"]', "accounts.home.allow: this key belongs under [filter]"),
        (ACCOUNT + "password = 20240229", "accounts.home.password: this should be text; put it in quotes"),
        (ACCOUNT + 'password = "hunter2"\npassword_env = "P"', "password and password_env are both set"),
        (ACCOUNT + "password = hunter2", "not valid TOML: Invalid value (at line 4"),
        (ACCOUNT + "poll_interval = 5", "poll_interval: 5 is not a duration"),
        (ACCOUNT + 'poll_interval = "0s"', "poll_interval: this should be greater than 0"),
        (ACCOUNT + 'security = "none"', "in the clear"),
        (ACCOUNT + 'security = "ssl"', "security: this should be 'tls', 'starttls' or 'none'"),
        (ACCOUNT.replace("org", "org:993", 1), "a port goes in `port`"),
        (ACCOUNT.replace("home", '"../x"'), "name the account with letters"),
        (ACCOUNT + ACCOUNT.replace("home", "Home"), "differs only in case"),
        (ACCOUNT + '[accounts.home.folders]\nspam = "inbox"', "inbox cannot be both inbox and spam"),
        ('[accounts.home]\nhost = "a.example"', "accounts.home.username: this key is required"),
        ('[accounts]\nhost = "a.example"', "accounts.host: this should be a table"),
        ("[filter]\nclassifiers = []", "filter.classifiers: this list is empty"),
        ("[filter]\nham_cutoff = 0.9\nspam_cutoff = 0.2", "ham_cutoff is above spam_cutoff"),
        ('[filter]\nblock = ["Bob <b@x.example>"]', "filter.block: 'Bob <b@x.example>' is neither"),
        (ACCOUNT.encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_an_error_names_the_file_the_key_and_the_fix_but_no_password(load, tmp_path, content, told):
    with pytest.raises(UsageError) as caught:
        load(content)
    message = caught.value.args[0]
    assert message.startswith(f"{tmp_path / 'config.toml'}: ")
    assert told in message
    assert not re.search("hunter2|20240229", str(caught.value))
