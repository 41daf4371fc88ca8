"""TLS, and logins that fail."""

import pytest
import truststore

from hamkeep.errors import HamkeepError
from hamkeep.imap.errors import CertificateRejected, ConnectionLost, LoginRefused
from tests.support.clock import DAY
from tests.support.mail import spam
from tests.support.providers import rewriting
from tests.support.proxy import answer, drop
from tests.support.servers import PASSWORD
from tests.support.story import expecting, moves

pytestmark = pytest.mark.usefixtures("scripted")
encrypted = pytest.mark.parametrize("security", ["tls", "starttls"])


def go_direct(agent, security, **settings):
    server = agent.user.server
    port = server.tls_port if security == "tls" else server.port
    agent.configure(security=security, port=port, **settings)


def logins(agent):
    return [command for command in agent.proxy.all_commands if command.name in ("LOGIN", "AUTHENTICATE")]


@encrypted
@pytest.mark.parametrize("server", ["dovecot", "cyrus"], indirect=True)
def test_a_server_with_its_own_certificate_works_with_ca_file(trained, server, user, security):
    go_direct(trained, security, ca_file=server.ca_file)
    with expecting(trained, moves(user.deliver(spam()), "Junk")):
        trained.run()


@encrypted
def test_an_unknown_certificate_is_refused(agent, security):
    go_direct(agent, security)
    with pytest.raises(CertificateRejected, match="ca_file"):
        agent.run()


@encrypted
def test_a_trusted_certificate_for_another_name_is_refused(agent_for, servers, security):
    server = servers(certified="DNS:imap.example.org")
    agent = agent_for(server)
    go_direct(agent, security, ca_file=server.ca_file)
    with pytest.raises(CertificateRejected, match="mismatch"):
        agent.run()


@encrypted
def test_where_the_system_has_a_verifier_it_decides_unless_ca_file_is_set(
    agent, server, security, monkeypatch
):
    """As on macOS, but with OpenSSL behind truststore, and a keychain that holds what the test puts there."""
    keychain = []

    class Keychain(truststore.SSLContext):
        def wrap_socket(self, *arguments, **options):
            for certificate in keychain:
                self.load_verify_locations(certificate)
            return super().wrap_socket(*arguments, **options)

    monkeypatch.setattr("hamkeep.imap.tls._HAS_OWN_VERIFIER", True)
    monkeypatch.setattr(truststore, "SSLContext", Keychain)
    go_direct(agent, security, ca_file=server.ca_file)
    agent.run()
    agent.configure(ca_file=None)
    with pytest.raises(CertificateRejected, match="ca_file"):
        agent.run()
    keychain.append(server.ca_file)
    agent.run()


@pytest.mark.parametrize("offered", [True, False])
def test_no_password_is_sent_where_starttls_is_withheld(agent, offered):
    agent.configure(security="starttls")
    agent.proxy.on("STARTTLS", answer("NO Not today"))
    if not offered:
        agent.proxy.quirks.append(rewriting(rb" STARTTLS", b""))
    with pytest.raises(HamkeepError, match="TLS"):
        agent.run()
    assert logins(agent) == []


def test_a_wrong_password_is_tried_a_few_times_a_day_however_often_cron_runs(long_ago, agent):
    agent.configure(password="mistaken")
    for _ in range(96):
        with pytest.raises(HamkeepError, match="refused the login"):
            agent.run()
        agent.clock.advance(DAY / 96)
    assert 3 <= len(logins(agent)) <= 12


def test_a_corrected_password_is_tried_at_once(agent):
    agent.configure(password="mistaken")
    with pytest.raises(LoginRefused):
        agent.run()
    agent.configure(password=PASSWORD)
    agent.run()
    assert agent.health()["error"] is None


@pytest.mark.parametrize("failure", [drop, answer("NO [UNAVAILABLE] Temporary authentication failure")])
def test_a_dropped_login_is_not_taken_for_a_wrong_password(agent, failure):
    agent.proxy.on("LOGIN", failure)
    with pytest.raises(ConnectionLost):
        agent.run()
    agent.run()
    assert agent.health()["error"] is None


def test_a_password_outside_ascii_reaches_the_server_and_no_error_message(agent):
    agent.configure(password="pässwörd-密码")
    with pytest.raises(LoginRefused) as refusal:
        agent.run()
    assert "密码" not in f"{refusal.value!r} {refusal.value.__cause__!r} {agent.health()['error']}"
