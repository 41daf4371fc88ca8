"""The listener lets mail through whatever goes wrong behind it, and its settings are checked."""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from hamkeep.app.delivery import open_accounts
from hamkeep.app.delivery.verdicts import answer_for, points
from hamkeep.app.forget import forget_account
from hamkeep.config import load_config, parse_config
from hamkeep.errors import UsageError
from hamkeep.filter.decision import Decision, Score
from hamkeep.filter.filter import Filter
from hamkeep.mail import pdf
from hamkeep.service.metrics import Metrics
from hamkeep.setup.service_files import system_unit, user_unit
from hamkeep.setup.share import Share
from hamkeep.setup.system_service import STATE_DIR, SystemService
from hamkeep.spamd import clients
from hamkeep.spamd.server import SpamdServer
from hamkeep.terms import Verdict
from tests.support import attachments, in_process
from tests.support.agent import write_config
from tests.support.mail import ham, spam
from tests.support.servers import scratch_directory
from tests.support.spamc import Spamc

FORGED = b"X-Spam-Flag: YES\r\n"


def teach(file, label, messages):
    paths = [file.with_name(f"{label}{number}.eml") for number in range(len(messages))]
    for path, raw in zip(paths, messages, strict=True):
        path.write_bytes(raw)
    in_process.hamkeep("--config", file, "train", *(word for path in paths for word in (f"--{label}", path)))


@pytest.fixture
def served(monkeypatch):
    """An account that has learned from files, and whose server has never been reached."""
    monkeypatch.setattr(clients, "VERDICT_SECONDS", 60)
    with scratch_directory() as directory:
        file = directory / "config.toml"
        write_config(file, {"home": {"host": "localhost", "username": "ann"}}, spamd={"listen": "spamd.sock"})
        teach(file, "ham", [ham() for _ in range(12)])
        teach(file, "spam", [spam() for _ in range(12)])
        config = load_config(file)
        service = SimpleNamespace(config=config, metrics=Metrics(list, int), expect_mail=Mock())
        server = SpamdServer(service)
        server.follow(config)
        yield SimpleNamespace(
            spamc=Spamc(config.spamd.path), account=config.accounts["home"], **vars(service)
        )
        server.stop()


@pytest.fixture
def warnings(monkeypatch):
    monkeypatch.setattr(clients, "logger", logger := Mock(logging.Logger))
    return lambda: [call.args[0] % call.args[1:] for call in logger.warning.call_args_list]


def lets_through(served):
    raw = spam()
    return served.spamc(FORGED + raw) == raw and served.spamc.verdict(raw) == "none"


def test_a_bug_lets_mail_through_and_is_logged_once_without_its_text(served, monkeypatch, warnings):
    assert served.spamc.verdict(spam()) == "spam"
    monkeypatch.setattr(Filter, "decide", Mock(side_effect=KeyError("a secret")))
    assert lets_through(served)
    (warning,) = warnings()
    assert "home: mail is let through: internal error: KeyError" in warning
    assert "secret" not in warning
    for verdict, count in (("spam", 1), ("none", 2)):
        assert f'spamd_answers_total{{verdict="{verdict}"}} {count}.0' in served.metrics.text().decode()


@pytest.mark.parametrize("name", ["state.sqlite", "models/checkpoint", "mailbox"])
def test_damaged_state_lets_mail_through_and_nothing_is_rebuilt(served, name):
    (served.account.directory / name).write_bytes(b"damaged" * 999)
    assert lets_through(served)
    assert (served.account.directory / name).read_bytes() == b"damaged" * 999


def test_a_new_model_is_taken_up_and_a_forgotten_account_is_let_go(served):
    def odd():
        return spam(sender=None, subject="quince", body="quince medlar damson sloe bullace " * 9)

    before = served.spamc(odd(), "--check", expect=None)
    teach(served.config.path, "ham", [odd() for _ in range(12)])
    assert float(served.spamc(odd(), "--check").split(b"/")[0]) < float(before.split(b"/")[0])
    forget_account(served.account)
    assert lets_through(served)
    assert not served.account.directory.exists()


def test_a_slow_pdf_holds_up_no_other_mail_and_is_let_through_in_the_end(served, monkeypatch, warnings):
    reading, released = threading.Event(), threading.Event()
    monkeypatch.setattr(pdf, "first_page_text", lambda _: reading.set() or (released.wait(60) and ""))
    raw = attachments.message(attachments.multipart(attachments.attached_pdf(attachments.pdf())))
    monkeypatch.setattr(clients, "VERDICT_SECONDS", 1)
    with ThreadPoolExecutor() as background:
        slow = background.submit(served.spamc, FORGED + raw)
        assert reading.wait(60)
        monkeypatch.setattr(clients, "VERDICT_SECONDS", 60)
        assert served.spamc.verdict(spam()) == "spam"
        assert slow.result() == raw
    released.set()
    assert warnings() == ["spamd: home: mail is let through: the verdict took too long"]


def test_nobody_is_held_before_a_pass_has_found_out_who_is_known(served):
    holding = served.account.model_copy(update={"hold_strangers": True})
    assert answer_for(holding, open_accounts.OpenAccounts(), ham()) is None


def test_a_silent_client_is_hung_up_on(served, monkeypatch):
    monkeypatch.setattr(clients, "CLIENT_SECONDS", 0.01)
    with served.spamc.connected() as client:
        assert client.recv(1) == b""


def test_only_a_few_accounts_stay_open(served, monkeypatch):
    accounts, closed = open_accounts.OpenAccounts(), []
    for _ in range(20):
        with accounts.using(served.account.model_copy()) as opened:
            monkeypatch.setattr(opened.database, "close", lambda: closed.append(True))
    assert len(closed) == 12
    monkeypatch.setattr(open_accounts, "_OPEN_SECONDS", 0)
    accounts.close_old()
    assert len(closed) == 20


@pytest.mark.parametrize("verdict", Verdict)
def test_five_points_are_spam_whatever_the_score_under_the_verdict(verdict):
    scores = [None, *(Score(odds, 0.4, 4.3, None, (), {}) for odds in (-1e100, 0, 4.29, 4.3, 6, 1e100))]
    given = [points(Decision(verdict, None, None, None, score, verdict)) for score in scores]
    assert {each >= 5 for each in given} == {verdict == Verdict.SPAM}
    assert given[1:] == sorted(given[1:])


def settings(tmp_path, text):
    return parse_config(f'state_dir = "{STATE_DIR}"\n[spamd]\n{text}', tmp_path / "config.toml")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "spamd.listen: this key is required"),
        ('listen = "0.0.0.0:783"', "no sign-in"),
        ('listen = "[::]:783"', "no sign-in"),
        ('listen = "mail.example.org:783"', "no sign-in"),
        ('listen = "127.0.0.1"', "write the path of a socket"),
        ("listen = 783", "put it in quotes"),
        ('listen = "127.0.0.1:783"\ngroup = "vmail"', "remove group"),
    ],
)
def test_an_address_that_is_wrong_or_open_to_the_network_is_refused(tmp_path, text, cause):
    with pytest.raises(UsageError, match=cause):
        settings(tmp_path, text)


def test_a_path_is_taken_from_the_configurations_folder(tmp_path):
    assert settings(tmp_path, 'listen = "Run/spamd"').spamd.path == tmp_path / "Run/spamd"
    assert settings(tmp_path, 'listen = "[::1]:783"').spamd.path is None


def test_the_units_let_the_service_offer_its_socket(tmp_path):
    config = settings(tmp_path, 'listen = "/run/hamkeep/spamd.sock"\ngroup = "vmail"')
    lines = system_unit(config, Share(shard="1/2"), STATE_DIR).splitlines()
    assert {"RuntimeDirectory=hamkeep", "RuntimeDirectoryPreserve=yes", "SupplementaryGroups=vmail"} < {
        *lines
    }
    assert lines.index("SystemCallFilter=@chown") > lines.index("SystemCallFilter=~@privileged")
    elsewhere = settings(tmp_path, 'listen = "/srv/mail/spamd.sock"')
    assert any("only in /run/hamkeep" in line for line in SystemService(Share()).warnings(elsewhere))
    assert "ReadWritePaths=-/srv/mail" in user_unit(elsewhere, Share()).splitlines()
