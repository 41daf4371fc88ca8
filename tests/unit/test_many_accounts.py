"""[defaults], and choosing one account among many."""

from pathlib import Path

import pytest

from hamkeep.config import parse_config
from hamkeep.config.settings import PASSWORD_KEYS
from hamkeep.errors import UsageError
from hamkeep.training.registry import check_classifiers

PATH = Path("/etc/hamkeep/config.toml")
MASTER = 'master_user = "admin"\npassword_file = "secret"'


def load(defaults="", own="", top=""):
    return parse_config(
        f'{top}\n[defaults]\nhost = "localhost"\n{defaults}\n'
        f'[accounts.ann]\nusername = "ann@a.example"\n{own}',
        PATH,
    )


def ann(defaults="", own="", top=""):
    return load(defaults, own, top).accounts["ann"]


def crowd(extra=""):
    tables = (f'[accounts.u{n}]\nusername = "user{n}@a.example"\n{extra}\n' for n in range(1000))
    return parse_config(
        '[defaults]\nhost = "localhost"\nfilter.block = "b.example"\n' + "".join(tables), PATH
    )


def test_the_nearest_table_wins_key_by_key():
    account = ann(
        top="[filter]\nham_cutoff = 0.1\nspam_cutoff = 0.7\n"
        "[classifiers.fisher]\nstrength = 1\nmin_dev = 0.1",
        defaults='security = "starttls"\ntimeout = "5s"\nfolders = {spam = "Bulk", unsure = "Maybe"}\n'
        'oauth = {client_id = "ours", flow = "device"}\nfilter.spam_cutoff = 0.8\n'
        "classifiers.fisher = {min_dev = 0.2, unknown = 0.4}",
        own='timeout = "9s"\nfolders.spam = "Junk"\noauth.flow = "redirect"\n'
        "classifiers.fisher.unknown = 0.6",
    )
    assert (account.host, account.port, account.timeout) == ("localhost", 143, 9)
    assert (account.folders.spam, account.folders.unsure) == ("Junk", "Maybe")
    assert (account.oauth.client_id, account.oauth.flow) == ("ours", "redirect")
    assert (account.filter.ham_cutoff, account.filter.spam_cutoff) == (0.1, 0.8)
    assert account.classifiers == {"fisher": {"strength": 1, "min_dev": 0.2, "unknown": 0.6}}


@pytest.mark.parametrize(
    ("own", "digest"),
    [("", 86400), ('digest = "1h"', 3600), ("digest = false", None), ('digest = "Off"', None)],
)
def test_an_account_can_turn_off_what_defaults_turn_on(own, digest):
    assert ann('digest = "1d"', own).digest == digest


@pytest.mark.parametrize(
    ("own", "in_use"),
    [
        ("", {"master_user", "password_file"}),
        ('master_user = "other"', {"master_user", "password_file"}),
        ('password_env = "P"', {"password_env"}),
        ('password_file = "mine"', {"password_file"}),
        ('oauth.client_id = "mine"', {"oauth"}),
        ("password_file = false", set()),
        ('master_user = false\nhost = "imap.example.net"', set()),
    ],
)
def test_a_login_of_the_accounts_own_replaces_that_of_the_defaults_whole(own, in_use):
    account = ann(MASTER, own)
    assert {key for key in (*PASSWORD_KEYS, "master_user") if getattr(account, key)} == in_use


def test_an_app_at_another_provider_does_not_get_the_defaults_secret():
    defaults = 'oauth = {client_id = "ours", client_secret = "s"}'
    assert ann(defaults, 'host = "b.example"\noauth.client_id = "mine"').oauth.client_secret is None


def test_lists_add_up_and_the_nearest_word_wins():
    account = ann(
        top='[filter]\nallow = ["a.example", "b.example"]\nblock = ["x.example", "y.example"]',
        defaults='filter = {allow = "c.example", block = "z.example"}',
        own='filter = {allow = "X.example", block = ["b.example", "z.example"]}',
    )
    assert account.filter.allow == ("a.example", "c.example", "x.example")
    assert account.filter.block == ("y.example", "b.example", "z.example")


@pytest.mark.parametrize(
    ("defaults", "own", "told"),
    [
        ("timeout = 5", "", "defaults.timeout: 5 is not a duration"),
        ("folders.span = 'x'", "", "defaults.folders.span: unknown key; did you mean spam?"),
        ("password = 'a'\npassword_env = 'B'", "", "defaults: password and password_env are both set"),
        ("security = 'none'", "host = 'a.example'", "accounts.ann: with what it inherits, security ="),
        ("folders.spam = 'A'", "folders.kept = 'a'", "accounts.ann.folders: with what it inherits, a cannot"),
        ("filter.ham_cutoff = 0.5", "filter.spam_cutoff = 0.4", "accounts.ann.filter: with what it inherits"),
        (MASTER, "host = 'a.example'", "accounts.ann: the master user's password for localhost would"),
        ("oauth.client_id = 'x'", "master_user = 'admin'", "master_user and oauth are both set"),
        (
            "classifiers.fisher.strength = -1",
            "classifiers.fisher.min_dev = 0",
            ": defaults.classifiers.fisher.",
        ),
        ("classifiers.fisher.min_dev = 0", "classifiers.fisher.x = 1", "accounts.ann.classifiers.fisher.x:"),
    ],
)
def test_an_error_names_the_table_at_fault(defaults, own, told):
    with pytest.raises(UsageError) as caught:
        check_classifiers(ann(defaults, own))
    assert told in str(caught.value)


def test_an_account_is_equal_until_what_applies_to_it_changes():
    settings = "password = 'a'\nfilter.allow = 'a.example'\nclassifiers.fisher.strength = 1"
    assert ann(settings) == ann(settings, "[accounts.bob]\nusername = 'bob'") == ann("", settings)
    for change in [("'a'", "'b'"), ("a.example", "b.example"), ("= 1", "= 2")]:
        assert ann(settings) != ann(settings.replace(*change))


def test_accounts_share_what_they_inherit():
    assert len({id(account.filter) for account in crowd().accounts.values()}) == 1


@pytest.mark.parametrize("wanted", ["ann", "ANN", "Ann@A.example"])
def test_an_account_is_found_by_name_or_address(wanted):
    assert load(own="[accounts.bob]\nusername = 'ann'").select_one(wanted).name == "ann"


def test_an_address_is_found_in_a_master_login():
    config = load(own="[accounts.b]\nusername = 'Bob@a.example*admin'")
    assert config.select_one("bob@a.example").name == "b"


def test_an_address_on_two_servers_is_not_guessed():
    config = load(own="[accounts.old]\nusername = 'ann@a.example'\nhost = 'old.example'")
    with pytest.raises(UsageError, match="name one of ann, old"):
        config.select("ann@a.example")


@pytest.mark.parametrize(
    ("extra", "wanted", "told"),
    [
        ("", None, "u4 and 995 more"),
        ("", "nobody", "u4 and 995 more"),
        ("", "user512@a.exampel", "did you mean user512@a.example?"),
        ("pasword = 'x'", None, "and 990 more"),
    ],
)
def test_errors_stay_short(extra, wanted, told):
    with pytest.raises(UsageError) as caught:
        crowd(extra).select_one(wanted)
    assert told in str(caught.value)
    assert len(str(caught.value)) < 1000
