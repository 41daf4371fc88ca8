"""The service manager here is a stand-in that records its commands: no real service is ever enabled."""

import os
import plistlib
import shutil
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from hamkeep.cli.main import app
from hamkeep.config import load_config
from hamkeep.errors import HamkeepError
from hamkeep.setup import system_service

ACCOUNT = '[accounts."{}"]\nhost = "imap.example.org"\nusername = "{}"\n'


@pytest.fixture
def manager(tmp_path, monkeypatch):
    """The file in which the stand-ins note their commands."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for name in ("systemctl", "launchctl"):
        script = f'#!/bin/sh\necho "$*" >> "{folder}/calls"\necho "$TROUBLE" >&2\ntest -z "$TROUBLE"\n'
        (folder / name).write_text(script)
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    return folder / "calls"


@pytest.fixture
def config(tmp_path, monkeypatch):
    path = tmp_path / 'my 100% "$HOME" mail' / "config.toml"
    path.parent.mkdir()
    path.write_text('state_dir = "state"\n' + ACCOUNT.format("me@work", "me") + ACCOUNT.format("home", "sam"))
    monkeypatch.setenv("HAMKEEP_CONFIG", str(path))
    return path


@pytest.fixture
def units(home):
    return home / ".config/systemd/user"


@pytest.fixture
def service(manager, config):
    def run(*arguments, manager="systemd"):
        result = CliRunner().invoke(
            app, ["service", *arguments, "--manager", manager], catch_exceptions=False
        )
        assert result.exit_code == 0, result.output
        return result

    return run


def verify(unit, level, *options):
    environment = os.environ | {"SYSTEMD_LOG_LEVEL": level}
    command = ["systemd-analyze", "verify", *options, str(unit)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


def add_to(config, line):
    config.write_text(f"{config.read_text()}{line}\n")


@pytest.mark.parametrize("password", ["", 'password_command = "pass mail"'])
@pytest.mark.parametrize("account", [(), ("--account", "me@work")])
def test_systemd_accepts_the_unit_and_reads_its_paths_rightly(
    service, config, units, tmp_path, monkeypatch, password, account
):
    add_to(config, password)
    service("install", "--no-start", *account)
    (unit,) = units.iterdir()

    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    assert unit.name not in verify(unit, "info", "--user").stderr
    parsed = verify(unit, "debug", "--user").stdout
    assert 'my 100% \\"\\$\\$HOME\\" mail/config.toml"' in parsed  # $$ becomes $ when it is run
    if not password:
        assert f"ReadWritePaths: -{config.parent / 'state'}" in parsed
        assert "ProtectSystem: strict" in parsed


def test_it_restarts_but_not_for_a_bad_configuration(service):
    lines = service("print").stdout.splitlines()
    assert {"Restart=on-failure", "RestartPreventExitStatus=2", "NoNewPrivileges=yes"} <= set(lines)


def test_a_password_command_keeps_its_path_and_a_writable_home(service, config):
    add_to(config, 'password_command = "pass mail"')
    text = service("print").stdout
    assert os.environ["PATH"] in text
    assert "ProtectHome" not in text
    assert "ProtectHome=read-only" in service("print", "--account", "me@work").stdout


def test_a_password_in_the_environment_is_warned_of_and_not_copied(service, config, units, monkeypatch):
    monkeypatch.setenv("MAIL_PASSWORD", "hunter2")
    add_to(config, 'password_env = "MAIL_PASSWORD"')
    assert "does not see your shell's $MAIL_PASSWORD" in service("install").stderr
    assert "hunter2" not in (units / "hamkeep.service").read_text()


def test_install_and_uninstall(service, manager, units):
    service("install")
    assert (units / "hamkeep.service").read_text() == service("print").stdout
    service("uninstall")
    assert not list(units.iterdir())
    assert "No service" in service("uninstall").stdout
    assert manager.read_text().splitlines() == [
        "--user daemon-reload",
        "--user enable hamkeep.service",
        "--user restart hamkeep.service",
        "--user disable --now hamkeep.service",
        "--user daemon-reload",
    ]


def test_an_account_never_gets_two_services(service, units):
    service("install", "--account", "home")
    service("install", "--account", "me@work")
    with pytest.raises(HamkeepError, match="only one service"):
        service("install")
    with pytest.raises(HamkeepError, match="check --account"):
        service("uninstall")
    assert sorted(unit.name for unit in units.iterdir()) == [
        "hamkeep-home.service",
        "hamkeep-me_40_work.service",
    ]


@pytest.mark.parametrize("command", ["install", "uninstall"])
def test_a_unit_of_the_users_own_is_left_alone(service, manager, units, command):
    units.mkdir(parents=True)
    (units / "hamkeep.service").write_text("[Service]\n")
    with pytest.raises(HamkeepError, match="not written by hamkeep"):
        service(command)
    assert (units / "hamkeep.service").read_text() == "[Service]\n"
    assert not manager.exists()


def test_a_manager_that_fails_is_quoted(service, monkeypatch):
    monkeypatch.setenv("TROUBLE", "Failed to connect to bus")
    with pytest.raises(HamkeepError, match=r"Failed to connect to bus.*not running"):
        service("install")


def test_the_launchd_agent(service, manager, config, home):
    service("install", "--account", "home", manager="launchd")
    path = home / "Library/LaunchAgents/hamkeep-home.plist"
    agent = plistlib.loads(path.read_bytes())
    program, *arguments = agent["ProgramArguments"]
    assert (program, arguments[-5:]) == (
        sys.executable,
        ["run", "--config", str(config), "--account", "home"],
    )
    assert agent["KeepAlive"] == {"SuccessfulExit": False}
    assert manager.read_text().splitlines()[-1] == f"bootstrap gui/{os.getuid()} {path}"
    service("uninstall", "--account", "home", manager="launchd")
    assert manager.read_text().splitlines()[-1] == f"bootout gui/{os.getuid()}/hamkeep-home"
    assert not path.exists()


@pytest.fixture
def slow_launchd(manager, monkeypatch):
    """Its old job is there until that many seconds have been slept."""

    def set_up(seconds, bootout_status=0):
        gone, slept = manager.with_name("gone"), []
        manager.with_name("launchctl").write_text(
            f"""#!/bin/sh
            test "$1" = bootout && exit {bootout_status}
            test "$1" = bootstrap || exit 0
            test -e "{gone}" || {{ echo "Bootstrap failed: 5: Input/output error" >&2; exit 5; }}
            echo loaded > "{manager}"
            """
        )

        def sleep(duration):
            slept.append(duration)
            if sum(slept) >= seconds:
                gone.touch()

        monkeypatch.setattr("time.sleep", sleep)

    return set_up


@pytest.mark.parametrize("bootout_status", [0, 3, 36])
def test_reinstalling_waits_for_launchd_to_let_the_old_job_go(service, manager, slow_launchd, bootout_status):
    slow_launchd(20, bootout_status)
    service("install", manager="launchd")
    assert manager.read_text() == "loaded\n"


def test_a_job_that_never_goes_is_an_error(service, slow_launchd):
    slow_launchd(3600)
    with pytest.raises(HamkeepError, match="Bootstrap failed: 5"):
        service("install", manager="launchd")


def test_a_service_is_named_after_its_account_however_that_is_given(service, units):
    service("install", "--account", "SAM")
    assert "--account home" in (units / "hamkeep-home.service").read_text()
    service("uninstall", "--account", "sam")
    assert not list(units.iterdir())


def test_only_shards_of_one_number_stand_side_by_side(service, units):
    service("install", "--shard", "1/2")
    service("install", "--shard", "2/2")
    for other in [(), ("--shard", "1/3"), ("--account", "home")]:
        with pytest.raises(HamkeepError, match="only one service"):
            service("install", *other)
    service("uninstall", "--shard", "1/2")
    (unit,) = units.iterdir()
    assert " --shard 2/2\n" in unit.read_text()


@pytest.mark.parametrize("shard", ["1/0", "3/2", "2", "1/2 x"])
def test_a_shard_that_cannot_be_is_refused(service, shard):
    with pytest.raises(HamkeepError, match="I from 1 to N"):
        service("print", "--shard", shard)


@pytest.fixture
def root(tmp_path, monkeypatch, manager):
    """A machine in a folder."""
    root = tmp_path / "root"
    for folder in ("etc/systemd/system", "var/lib"):
        (root / folder).mkdir(parents=True)
    for name in ("CONFIG_FILE", "STATE_DIR", "UNITS"):
        monkeypatch.setattr(system_service, name, root / getattr(system_service, name).relative_to("/"))
    for name in ("systemd-sysusers", "chown"):
        shutil.copy(manager.with_name("systemctl"), manager.with_name(name))
    return root


def test_the_machines_service_comes_before_its_accounts_and_leaves_them(service, manager, root):
    config, state = root / "etc/hamkeep/config.toml", root / "var/lib/hamkeep"
    assert "no account to start it for" in service("install", "--system").stdout
    assert load_config(config).state_dir == state
    assert manager.read_text().splitlines() == [
        f'--inline u hamkeep - "hamkeep spam filter" {state}',
        f"--no-dereference hamkeep: {state} {config.parent} {config}",
    ]
    add_to(config, ACCOUNT.format("home", "sam"))
    assert f"cannot see {config}" in service("install", "--system").stderr
    assert manager.read_text().splitlines()[-2:] == ["enable hamkeep.service", "restart hamkeep.service"]
    service("uninstall", "--system")
    assert not list((root / "etc/systemd/system").iterdir())
    assert list(load_config(config).accounts) == ["home"]


def test_systemd_accepts_the_machines_unit(service, root):
    service("install", "--system", "--shard", "2/4")
    unit = root / "etc/systemd/system/hamkeep.2-of-4.service"
    assert unit.name not in verify(unit, "info").stderr
    parsed = verify(unit, "debug").stdout
    for setting in ("User: hamkeep", "ProtectHome: yes", "LimitNOFILE: 65536", "kill -HUP"):
        assert setting in parsed


def test_state_that_the_machines_service_could_not_write_is_refused(service, manager, config, root):
    with pytest.raises(HamkeepError, match="put state_dir ="):
        service("install", "--system", "--config", str(config))
    assert not manager.exists()
