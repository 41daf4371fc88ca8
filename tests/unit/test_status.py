"""`status` for several accounts, and how it looks for their services."""

import fcntl
import json
import time

import pytest

from hamkeep.config import load_config
from hamkeep.service.presence import Presence, Record, services
from hamkeep.store.locks import sole_writer
from hamkeep.store.state import AccountState
from tests.support.agent import write_config
from tests.support.in_process import hamkeep

NAMES = ("ann", "bob", "cat", "dan")


@pytest.fixture
def config(tmp_path, monkeypatch):
    write_config(
        file := tmp_path / "config.toml", {name: {"host": "localhost", "username": name} for name in NAMES}
    )
    monkeypatch.setenv("HAMKEEP_CONFIG", str(file))
    loaded = load_config(file)
    for name in NAMES:
        set_health(loaded, name, synced_at=time.time())
    return loaded


@pytest.fixture
def serve(config):
    started = []

    def start(*names, digest=config.digest):
        started.append(presence := Presence(config.state_dir))
        presence.publish(Record(list(names), digest, config_file=str(config.path.resolve())))
        return presence

    yield start
    for presence in started:
        presence.withdraw()


def set_health(config, name, **changes):
    with AccountState(config.accounts[name].directory) as state:
        state.health.update(**changes)


def kill(presence):
    presence._lock.release()


def test_each_has_a_line_and_the_failing_come_first(config, serve):
    serve("ann", "bob", "cat")
    set_health(config, "bob", synced_at=time.time() - 3 * 86400)
    set_health(config, "cat", error="the password was refused")
    *lines, total = (" ".join(line.split()) for line in hamkeep("status", expect=1).stdout.splitlines())
    assert lines[:2] == [
        "cat error running the password was refused",
        "bob overdue running last sync 3 days ago",
    ]
    assert [line.partition(" last sync")[0] for line in lines[2:]] == [
        "ann learning running",
        "dan learning not running",
    ]
    assert total == "4 accounts: 2 failing, 2 learning"
    assert "Learned" in hamkeep("status", "--account", "ann").stdout


def test_a_dead_shard_counts_against_its_own_accounts_alone(serve):
    serve("ann", "bob")
    kill(serve("cat", "dan"))
    found = json.loads(hamkeep("status", "--json", expect=1).stdout)
    assert found["running"] is False
    assert [(each["running"], each["healthy"]) for each in found["accounts"].values()] == [
        (alive, alive) for alive in (True, True, False, False)
    ]
    assert json.loads(hamkeep("status", "--json", "--account", "bob").stdout)["running"] is True

    serve("cat")
    hamkeep("status", "--account", "cat")
    assert "has died" in hamkeep("status", "--account", "dan", expect=1).stdout


def test_an_account_that_the_service_has_not_heard_of_asks_for_a_reload(serve):
    serve("ann", digest="of an earlier file")
    assert "reload the service" in hamkeep("status", "--account", "dan").stdout


def test_another_status_at_the_same_moment_is_not_taken_for_the_service(config, serve):
    kill(serve("ann"))
    (lock := next(config.state_dir.glob(".services/*")) / "lock").touch()
    with lock.open("rb") as probe:
        fcntl.flock(probe, fcntl.LOCK_SH)
        assert [record.alive for record in services(config.state_dir)] == [False]


def test_it_writes_nothing(config, serve):
    def files():
        return {path: path.stat().st_mtime_ns for path in config.state_dir.rglob("*") if path.is_file()}

    serve("ann")
    kill(serve("bob"))
    before = files()
    hamkeep("status", "--json", expect=1)
    assert files() == before


def test_a_first_run_that_is_under_way_is_learning(config, serve):
    for name in NAMES:
        set_health(config, name, synced_at=None, first_run_at=time.time() - 14)
    serve("ann", "bob", "cat")
    with sole_writer(config.accounts["dan"].directory):  # as `run --once` does
        assert hamkeep("status").stdout.endswith("4 accounts: 4 learning\n")
    shown = hamkeep("status", "--account", "ann").stdout
    assert shown.startswith("ann: learning")
    assert "its first run is learning from your folders" in shown

    set_health(config, "bob", first_run_at=time.time() - 3 * 86400)
    set_health(config, "cat", error="the password was refused")
    assert hamkeep("status", expect=1).stdout.endswith("4 accounts: 3 failing, 1 learning\n")
