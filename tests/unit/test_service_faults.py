"""The service outlives what goes wrong in a reload, or in one of its accounts."""

import logging
import threading
import time
from unittest.mock import MagicMock, Mock

import pytest

from hamkeep.cli.output import start_logging
from hamkeep.config import load_config
from hamkeep.imap.errors import ConnectionLost
from hamkeep.service.agent import Agent, Mode
from hamkeep.service.pool import Pool
from hamkeep.service.presence import RELOAD, ask_service, services
from hamkeep.service.service import Service
from hamkeep.sorting.report import Report
from hamkeep.store.locks import sole_agent

ANN = '[accounts.ann]\nhost = "localhost"\nusername = "ann"\n'
BOB = ANN.replace("ann", "bob")


@pytest.fixture
def file(tmp_path):
    (tmp_path / "config.toml").write_text(ANN)
    return tmp_path / "config.toml"


@pytest.fixture
def follow():
    return Mock()


@pytest.fixture
def service(file, follow, monkeypatch):
    """It makes no pass."""
    monkeypatch.setattr(Pool, "submit", lambda *_, **__: None)
    service = Service(load_config(file), lambda config: list(config.accounts.values()), Mode(), follow)
    service.start()
    yield service
    service.stop()


@pytest.fixture
def sorter(monkeypatch):
    """What every agent gets in place of a real one."""
    healthy = {"connection.interrupted": False, "listen.return_value": None, "learner.failure": None}
    sorter = MagicMock(report=Report(), **healthy)
    monkeypatch.setattr("hamkeep.service.agent.Sorter", Mock(return_value=sorter))
    return sorter


def why_not_reloaded(service):
    before = service.config
    service.reload()
    assert service.config is before
    assert [agent.account for agent in service.agents] == list(before.accounts.values())
    (record,) = services(before.state_dir)
    return record.reload_error


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ANN + 'poll_interval = "9999999w"', "poll_interval"),
        ('state_dir = "a\\u0000b"\n' + ANN, "state_dir"),
        ('state_dir = "config.toml/state"\n' + ANN, "state_dir"),
        ("", "no [accounts.NAME]"),
    ],
)
def test_a_file_that_cannot_be_run_is_not_reloaded(service, file, text, cause):
    file.write_text(text)
    assert cause in why_not_reloaded(service)


def test_a_bug_in_a_reload_leaves_the_old_configuration_running(service, follow):
    follow.side_effect = KeyError("a secret")
    said = why_not_reloaded(service)
    assert "KeyError" in said
    assert "a secret" not in said


def test_the_last_account_can_be_removed(service, file):
    file.write_text("")
    ask_service(service.config.state_dir, RELOAD)
    service.tick()
    assert not service.agents


def test_an_account_is_overdue_only_from_when_it_was_added(service, file, monkeypatch):
    later = time.time() + 2 * service.config.stale_after
    monkeypatch.setattr(time, "time", lambda: later)
    assert not service.healthy
    for text in (BOB, ANN):
        file.write_text(text)
        service.reload()
        assert service.healthy
        assert float(service.metrics.text().split()[-1]) == later


def test_a_mended_account_does_not_wait_out_a_failure_of_its_old_settings(file, sorter):
    account = load_config(file).accounts["ann"]
    agent = Agent(account, Mode(), Mock())

    def be_mended_and_time_out(**_):
        agent.change(account.model_copy(update={"port": 143}))
        sorter.run_pass.side_effect = None
        raise ConnectionLost("silent")

    sorter.run_pass.side_effect = be_mended_and_time_out
    agent.work(Mock())
    assert agent.error
    agent.work(Mock())
    assert not agent.error


def test_an_account_that_cannot_be_closed_tidily_is_let_go_all_the_same(file, sorter, caplog):
    account = load_config(file).accounts["ann"]
    agent = Agent(account, Mode(), Mock())
    agent.work(Mock())
    sorter.close.side_effect = KeyError("a secret")
    agent.change(None)
    agent.work(Mock())
    with sole_agent(account.directory):
        assert "a secret" not in caplog.text


def test_a_pass_waits_while_the_system_has_no_thread_for_it(monkeypatch):
    pool, job = Pool(1), Mock(**{"seconds_waited.return_value": 0})
    with monkeypatch.context() as patch:
        patch.setattr(threading.Thread, "start", Mock(side_effect=RuntimeError("can't start new thread")))
        pool.submit(job)
        assert not pool.wait(0.1)
    assert pool.wait(10)
    job.work.assert_called_once()


def test_reloading_adds_no_log_handlers(monkeypatch):
    for logger in (logging.getLogger(), logging.getLogger("hamkeep")):
        monkeypatch.setattr(logger, "handlers", [])
    for _ in range(3):
        start_logging(logging.getLogger("hamkeep").level)
    assert len(logging.getLogger().handlers) == 1
