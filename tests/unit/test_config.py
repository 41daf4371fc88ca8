"""The configuration file: as people type it, and what they are told when it is wrong."""

import re
import sys
from pathlib import Path

import pytest

from hamkeep.config import config_path, load_config, parse_duration
from hamkeep.config.settings import (
    AccountTable,
    FileTable,
    FilterSettings,
    FolderSettings,
    OAuthSettings,
    WebSettings,
)
from hamkeep.errors import UsageError
from hamkeep.training import registry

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
    assert (load(ACCOUNT).web, account.digest, account.mark_spam_read) == (None, None, False)
    assert account.filter.false_positive_budget == 0.001
    assert account.filter.settling_period == 7 * 86400


def test_the_example_loads():
    for account in load_config(EXAMPLE).select(None):
        registry.check_classifiers(account)


def test_the_example_shows_every_option():
    tables = [FileTable, AccountTable, FilterSettings, FolderSettings, OAuthSettings, WebSettings]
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


def test_the_values_in_the_example_are_the_real_defaults(load):
    def in_effect(text):
        config = load(text)
        options = [registry.recipes(each.classifiers, each.classifiers) for each in config.select(None)]
        accounts = [dict(each, classifiers=None) for each in config.select(None)]
        return vars(config) | {"accounts": accounts, "classifiers": options, "defaults": None, "digest": None}

    text = EXAMPLE.read_text().replace("# [web]", "[web]")
    if sys.platform != "linux":
        text = text.replace("# state_dir", "state_dir")
    defaults = in_effect(text)
    shown = list(re.finditer(r"(?m)^# (\w+ = (?!.*# e\.g\.).*)", text))
    assert len(shown) > 20
    drifted = [
        line[1]
        for line in shown
        if in_effect(text[: line.start()] + line[1] + text[line.end() :]) != defaults
    ]
    assert not drifted


def test_an_account_overrides_single_keys(load):
    config = load(
        '[filter]\nsettling_period = "2d"\nspam_cutoff = 0.9\n[classifiers.fisher]\nstrength = 0.3\n'
        "x = 1\n"
        f"{ACCOUNT}[accounts.home.filter]\nspam_cutoff = 0.8\n"
        "[accounts.home.classifiers.fisher]\nstrength = 1\n"
    )
    account = config.accounts["home"]
    assert (account.filter.settling_period, account.filter.spam_cutoff) == (2 * 86400, 0.8)
    assert account.classifiers == {"fisher": {"strength": 1, "x": 1}}


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("", ("127.0.0.1", 8025, "http://127.0.0.1:8025")),
        ('listen = "[::1]:90"', ("::1", 90, "http://[::1]:90")),
        ('public_url = "http://localhost:9000/"', ("127.0.0.1", 8025, "http://localhost:9000")),
        ('listen = "[::]:80"\npublic_url = "HTTPS://A.example/Ham/"', ("::", 80, "https://a.example/Ham")),
    ],
)
def test_where_the_page_is(load, table, expected):
    web = load(f"[web]\n{table}").web
    assert (web.host, web.port, web.url) == expected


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
        (ACCOUNT + ACCOUNT.replace("home", "b").replace("me@", "ME@"), "same mailbox as accounts.home"),
        (ACCOUNT + "digest = true", "digest: True is not a duration"),
        (ACCOUNT + 'mark_spam_read = "often"', "mark_spam_read: this should be true or false"),
        (ACCOUNT + "[accounts.home.oauth]", "accounts.home.oauth.client_id: this key is required"),
        ("workers = 0", "workers: this should be greater than or equal to 1"),
        ('log_level = "loud"', "log_level: this should be 'debug', 'info'"),
        ('listen = "127.0.0.1:80"', "listen: this key belongs under [web]"),
        ('[web]\nlisten = "::1:80"', "web.listen: write an address and a port"),
        ('[web]\nlisten = "127.0.0.1:65536"', "web.listen: write an address and a port"),
        ('[web]\nlisten = "0.0.0.0:80"', "web: listening on 0.0.0.0 would show private mail"),
        ('[web]\nlisten = "[::]:80"\npublic_url = "http://localhost"', "web: listening on :: would"),
        ('[web]\npublic_url = "http://a.example"', "web.public_url: the page shows private mail"),
        ('[web]\npublic_url = "a.example"', "web.public_url: write the address"),
        ('[web]\npublic_url = "https://me:hunter2@a.example"', "web.public_url: write the address"),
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
