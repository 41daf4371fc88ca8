"""`hamkeep init` beside [defaults], and with a list."""

import pytest
import tomli

from hamkeep.cli.init_questions import offer_page
from hamkeep.config import config_path, load_config
from tests.support.agent import write_config
from tests.support.in_process import hamkeep
from tests.support.proxy import Proxy, answer
from tests.support.servers import MASTER_PASSWORD, MASTER_USER, PASSWORD


@pytest.fixture
def server(servers):
    return servers(master=True)


@pytest.fixture
def configure(server, tmp_path):
    (tmp_path / "master").write_text(MASTER_PASSWORD)
    config_path().parent.mkdir(parents=True)

    def configure(**changes):
        defaults = {"host": server.host, "port": server.tls_port, "ca_file": server.ca_file}
        defaults |= {"master_user": MASTER_USER, "password_file": tmp_path / "master"}
        write_config(config_path(), {}, defaults=defaults | changes)

    configure()
    return configure


def written():
    return tomli.loads(config_path().read_text())["accounts"]


def test_an_account_is_named_after_its_address_and_says_nothing_else(configure, server):
    hamkeep("init", "Ann@a.example")
    hamkeep(
        "init", "o'b@a.example", "--host", f"{server.host}:{server.tls_port}", "--ca-file", server.ca_file
    )
    assert written() == {
        "ann@a.example": {"username": "Ann@a.example"},
        "o-b@a.example": {"username": "o'b@a.example"},
    }
    assert load_config().web is None


def test_an_account_on_another_server_gets_nothing_that_is_the_first_ones(configure, server):
    configure(host="imap.example.org", port=1143, security="starttls", authserv_id="mx.example.org")
    where = ("--host", "localhost", "--port", server.port, "--security", "none")
    assert "no terminal" in hamkeep("init", "ann", *where, expect=2).stderr
    hamkeep("init", "ann", *where, "--password-stdin", stdin=PASSWORD)
    ann = load_config().accounts["ann"]
    assert (ann.master_user, ann.password_file, ann.ca_file, ann.authserv_id) == (None, None, None, ())
    hamkeep("check")


def test_the_digest_and_the_page_by_flags(configure):
    hamkeep("init", "ann", "--digest", "--web")
    hamkeep("init", "bob", "--web")
    config = load_config()
    assert ([each.digest for each in config.select(None)], config.web.port) == ([86400, None], 8025)
    configure(digest="7d")
    hamkeep("init", "ann", "--digest")
    hamkeep("init", "bob", "--no-digest")
    assert [each.digest for each in load_config().select(None)] == [7 * 86400, None]


def test_the_page_is_offered_only_with_the_first_account(configure, monkeypatch):
    monkeypatch.setattr("builtins.input", lambda: "y")
    assert offer_page(load_config(), None, may_ask=True)
    hamkeep("init", "ann")
    assert not offer_page(load_config(), None, may_ask=True)


def test_a_list_adds_the_good_names_the_bad_and_can_be_given_again(configure):
    listed = f"ann@a.example\nbob@a.example {PASSWORD}\ncy@a.example hunter2\nANN@a.example\nhunter3\n"
    output = hamkeep("init", "--list", "-", stdin=listed, expect=1)
    assert "2 added, 1 there already, 2 failed" in output.stdout
    assert "line 3, cy@a.example: 127.0.0.1 refused the login" in output.stderr
    assert "line 5: " in output.stderr
    before = config_path().read_text()
    assert not any(secret in "".join(output) + before for secret in (PASSWORD, "hunter"))
    assert "0 added, 3 there already" in hamkeep("init", "--list", "-", stdin=listed, expect=1).stdout
    assert config_path().read_text() == before
    hamkeep("init", "--list", "-", stdin=listed.replace("hunter2", PASSWORD).replace("hunter3", ""))
    assert list(written()) == ["ann@a.example", "bob@a.example", "cy@a.example"]
    hamkeep("check")


def test_a_list_gives_up_on_a_server_that_is_down(configure, server):
    with Proxy(server) as proxy:
        proxy.on("AUTHENTICATE", answer("NO [UNAVAILABLE] Later"), times=99)
        configure(port=proxy.port, security="none")
        output = hamkeep("init", "--list", "-", stdin="a\nb\nc\nd\ne", expect=1)
    assert (output.stderr.count("cannot take logins"), output.stderr.count("not tried")) == (3, 2)


def test_a_password_that_cannot_be_stored_takes_the_whole_list_back(configure):
    state = load_config().state_dir
    state.mkdir()
    (state / "bob").touch()
    before = config_path().read_text()
    hamkeep("init", "--list", "-", stdin=f"ann {PASSWORD}\nbob {PASSWORD}", expect=1)
    assert (config_path().read_text(), [path.name for path in state.iterdir()]) == (before, ["bob"])
