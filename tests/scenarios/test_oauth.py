"""OAuth against Dovecot, which asks a token server on loopback whether each token is good."""

import re
import socket
import ssl
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.parse import parse_qsl, urlsplit

import pytest
import requests

from hamkeep.config import load_config
from hamkeep.errors import UsageError
from hamkeep.imap import sign_in as flows
from hamkeep.imap.credentials import CredentialMissing, CredentialUnavailable, obtain_credential
from hamkeep.imap.oauth import authority_of, keep_grant
from hamkeep.imap.sign_in import sign_in
from tests.support.agent import HAMKEEP, wait_for
from tests.support.in_process import hamkeep
from tests.support.mail import spam
from tests.support.proxy import drop
from tests.support.token_server import CLIENT_ID, USER_CODE, TokenServer


@pytest.fixture(scope="module")
def token_server():
    with TokenServer() as server:
        yield server


@pytest.fixture
def server(servers, token_server):
    return servers(introspection_url=f"{token_server.url}/introspect")


@pytest.fixture
def tokens(token_server, agent, user):
    token_server.reset(user.name)
    agent.configure(password=None, oauth=token_server.settings())
    return token_server


def browse(url, **options):
    with requests.Session() as browser:
        browser.trust_env = False
        return browser.get(url, timeout=30, **options)


class Person:
    def __init__(self, visit=browse):
        self.visit = visit
        self.pasted = None

    def enter_code(self, url, code):
        assert code == USER_CODE

    def pasted_address(self):
        return self.pasted


def log_in(agent, person=None):
    keep_grant(agent.account, sign_in(agent.account, person or Person()))


@pytest.mark.parametrize("mechanism", ["XOAUTH2", "OAUTHBEARER"])
def test_login_by_device_code_and_then_sort(agent, user, tokens, mechanism):
    other = b" AUTH=OAUTHBEARER" if mechanism == "XOAUTH2" else b" AUTH=XOAUTH2"
    agent.proxy.quirks.append(
        lambda command, forward: [line.replace(other, b"") for line in forward(command)]
    )
    user.seed()
    result = hamkeep("login", "--config", agent.config_file)
    assert USER_CODE in result.stderr
    assert not any(token in result.stdout + result.stderr for token in tokens.issued)
    assert stat.S_IMODE((agent.account.directory / "token").stat().st_mode) == 0o600
    agent.run()
    message = user.deliver(spam())
    agent.run()
    assert user.where(message) != ["INBOX"]
    assert [command.arguments.split()[0] for command in agent.proxy.sent("AUTHENTICATE")] == [mechanism]
    assert tokens.refreshes == 0


def test_login_by_redirect(agent, tokens):
    tokens.client_secret = "not-so-secret"
    agent.configure(oauth=tokens.settings("redirect") | {"client_secret": tokens.client_secret})
    with agent_login(agent) as process:
        page = next(line for line in process.stderr if line.startswith("http")).strip()
        assert "close this page" in browse(page).text
        assert process.wait(60) == 0
    agent.run()


def test_init_can_choose_the_redirect_flow_where_a_code_is_the_default(server, user, tokens, monkeypatch):
    monkeypatch.setattr("hamkeep.cli.init_questions.PersonAtTerminal", Person)
    tokens.device_answers = ["access_denied"]  # as where a tenant's policy blocks it
    both = tokens.settings("device") | tokens.settings("redirect")
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in both.items()]
    where = ("--host", server.host, "--port", server.tls_port, "--ca-file", server.ca_file)
    hamkeep("init", user.name, *where, *flags, "--flow", "redirect")
    (account,) = load_config(None).accounts.values()
    assert authority_of(account).flow == "redirect"  # for `hamkeep login` too


@pytest.mark.parametrize(("certified", "trusted"), [("IP:127.0.0.1", True), ("DNS:imap.example.org", False)])
def test_the_token_server_is_verified_by_the_systems_certificates(
    agent, servers, monkeypatch, certified, trusted
):
    certificate = servers(certified=certified).ca_file
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_name("key.pem"))
    secure = TokenServer()
    secure.socket = context.wrap_socket(secure.socket, server_side=True)
    secure.url = secure.url.replace("http:", "https:")
    agent.configure(password=None, oauth=secure.settings())
    with secure:
        with pytest.raises(CredentialUnavailable, match="SSLError"):
            log_in(agent)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))  # OpenSSL reads this, and requests does not
        with suppress(CredentialUnavailable):
            log_in(agent)
    assert bool(secure.issued) == trusted


def agent_login(agent):
    command = [*HAMKEEP, "login", "--config", agent.config_file]
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def test_only_the_answer_to_this_sign_in_is_taken(agent, tokens):
    def visit(page):
        landing = dict(parse_qsl(urlsplit(page).query))["redirect_uri"]
        with socket.create_connection((urlsplit(landing).hostname, urlsplit(landing).port)):  # left unused
            for stray in ("favicon.ico", "?code=other&state=öther", "?code=other", "?error=access_denied"):
                assert browse(landing + stray).status_code == 400
            browse(page)

    agent.configure(oauth=tokens.settings("redirect"))
    log_in(agent, Person(visit))
    assert obtain_credential(agent.account).secret in tokens.access_tokens


def test_a_browser_on_another_machine(agent, tokens):
    agent.configure(oauth=tokens.settings("redirect"))
    person = Person(
        lambda page: setattr(person, "pasted", browse(page, allow_redirects=False).headers["Location"])
    )
    log_in(agent, person)
    assert obtain_credential(agent.account).secret in tokens.access_tokens
    person.visit = lambda page: None  # the same address again
    with pytest.raises(CredentialMissing, match="not from this sign-in"):
        log_in(agent, person)


def test_the_device_flow_slows_down_when_told_to(agent, tokens, monkeypatch):
    waits = []
    monkeypatch.setattr(flows.time, "sleep", waits.append)
    tokens.device_answers = ["authorization_pending", "slow_down", "authorization_pending"]
    log_in(agent)
    assert [wait for wait in waits if wait] == [0.1, 0.1, 5.1, 5.1]


@pytest.mark.parametrize(
    ("knob", "value", "cause"),
    [
        ("device_answers", ["access_denied"], "access_denied"),
        ("device_answers", ["expired_token"], "expired_token"),
        ("client_secret", "another", "invalid_client"),
        ("gives_refresh_token", False, "offline_access"),
        ("username", "someone-else", "refused the login"),
    ],
)
def test_a_failed_login_keeps_the_earlier_grant(agent, tokens, knob, value, cause):
    log_in(agent)
    before = obtain_credential(agent.account)
    setattr(tokens, knob, value)
    assert cause in hamkeep("login", "--config", agent.config_file, expect=1).stderr
    assert obtain_credential(agent.account) == before


@pytest.mark.parametrize("rotates", [True, False])
def test_expired_tokens_are_renewed_again_and_again(agent, tokens, rotates):
    tokens.lifetime, tokens.rotates = 1, rotates
    log_in(agent)
    for _ in range(3):
        tokens.access_tokens.clear()
        agent.run()
    assert tokens.refreshes == 3


def test_the_token_expires_while_connected(agent, user, tokens):
    user.seed()
    log_in(agent)
    with agent.sorter() as sorter:
        sorter.run_pass()
        tokens.access_tokens.clear()
        agent.proxy.on("NOOP", drop)
        message = user.deliver(spam())
        sorter.run_pass()
    assert user.where(message) != ["INBOX"]
    assert tokens.refreshes == 1


def test_processes_that_renew_at_once_never_use_a_refresh_token_twice(agent, tokens):
    tokens.lifetime = 1
    log_in(agent)
    tokens.lifetime, tokens.delay = 3600, 1.5
    with ThreadPoolExecutor() as pool:
        other_process = pool.submit(agent.cli, "check")
        wait_for(lambda: other_process.done() or (tokens.asked > 2))
        ours = list(pool.map(obtain_credential, [agent.account] * 3))
        other_process.result()
    assert tokens.refreshes == 1
    assert all(credential.secret in tokens.access_tokens for credential in ours)


def test_a_revoked_grant_is_loud_and_login_mends_it(agent, user, tokens):
    user.seed()
    log_in(agent)
    agent.run()
    tokens.revoke()
    message = user.deliver(spam())
    with pytest.raises(CredentialMissing, match=r"revoked.*invalid_grant.*hamkeep login --account home"):
        agent.run()
    assert user.where(message) == ["INBOX"]
    status = agent.status()
    assert status["state"] == "error"
    assert not any(token in str(status) for token in tokens.issued)
    hamkeep("login", "--config", agent.config_file)
    agent.run()
    assert user.where(message) != ["INBOX"]


@pytest.mark.parametrize(
    "outage",
    [
        (503, b"down"),
        (500, {"error": "invalid_grant"}),
        (429, {"error": "too_many"}),
        (400, {"error": "temporarily_unavailable"}),
        (200, b"<html>Sign in to this network</html>"),
        (200, {}),
        (200, {"access_token": "a\r\nb"}),
        (307, {}),
    ],
)
def test_an_outage_passes_and_costs_no_grant(agent, tokens, outage):
    tokens.lifetime = 1
    log_in(agent)
    tokens.outage = outage
    with pytest.raises(CredentialUnavailable, match="OAuth server"):
        agent.run()
    tokens.outage = None
    agent.run()
    assert tokens.refreshes == 1


def test_a_grant_is_never_sent_to_another_server(agent, tokens):
    log_in(agent)
    agent.configure(oauth=tokens.settings() | {"token_url": f"{tokens.url}/other"})
    with pytest.raises(CredentialMissing, match="settings have changed"):
        obtain_credential(agent.account, renew=True)


@pytest.mark.parametrize(
    "url", ["http://login.example/token", "http://127.0.0.1@login.example/", "login.example"]
)
def test_an_endpoint_needs_https(agent, url):
    agent.configure(password=None, oauth={"client_id": CLIENT_ID, "token_url": url})
    with pytest.raises(UsageError, match=re.escape("accounts.home.oauth.token_url: write an https://")):
        authority_of(agent.account)


@pytest.mark.parametrize(
    ("host", "flow"), [("imap.gmail.com", "redirect"), ("outlook.office365.com", "device")]
)
def test_known_providers_need_only_a_client_id(agent, host, flow):
    agent.configure(host=host, security="tls", password=None, oauth={"client_id": CLIENT_ID})
    authority = authority_of(agent.account)  # and no further: nothing here may reach a provider
    assert (authority.flow, urlsplit(authority.token_url).scheme) == (flow, "https")


def test_init_with_oauth(user, tokens, server, home, monkeypatch):
    tokens.client_secret = "of-the-app"
    monkeypatch.setenv("CLIENT_SECRET", tokens.client_secret)
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in tokens.settings().items()]
    address = (user.name, f"--host={server.host}:{server.tls_port}", "--ca-file", server.ca_file)
    flags.append("--client-secret-env=CLIENT_SECRET")
    tokens.device_answers = ["access_denied"]
    hamkeep("init", *address, *flags, expect=1)
    assert not list(home.iterdir())
    config = home / "config.toml"
    config.touch(0o644)
    monkeypatch.setenv("HAMKEEP_CONFIG", str(config))
    hamkeep("init", *address, *flags)
    assert stat.S_IMODE(config.stat().st_mode) == 0o600
    tokens.access_tokens.clear()
    hamkeep("check")
    assert tokens.refreshes == 1
