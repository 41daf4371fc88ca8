"""The text of a systemd user unit and of a launchd agent."""

import os
import plistlib
import re
import sys
from pathlib import Path

from hamkeep.config import Config
from hamkeep.errors import UsageError

MARK = "Written by hamkeep service install"
_RESTART_DELAY = 30  # seconds
# A service starts with a bare environment. These say where things are; none is a secret.
_INHERITED = (
    "XDG_STATE_HOME",
    "PYTHON_KEYRING_BACKEND",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "REQUESTS_CA_BUNDLE",
)
_INHERITED_BY_COMMANDS = ("PATH", "GNUPGHOME", "PASSWORD_STORE_DIR")

# Settings that drop capabilities (PrivateDevices, ProtectClock and the like), and PrivateUsers, are left out:
# they keep a user unit from starting wherever user namespaces are not to be had.
_HARDENING = (
    "UMask=0077",
    "LimitCORE=0",
    "NoNewPrivileges=yes",
    "LockPersonality=yes",
    "RestrictRealtime=yes",
    "RestrictSUIDSGID=yes",
    "RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6 AF_NETLINK",
    "SystemCallArchitectures=native",
)


def systemd_unit(config: Config, name: str | None) -> str:
    """A unit that runs the named account, or all of them."""
    program, *arguments = _command(config, name)
    state_dir = str(config.state_dir)
    lines = [
        f"# {MARK}. Make changes with `systemctl --user edit`.",
        "[Unit]",
        f"Description=hamkeep spam filter{f' for {name}' if name else ''}",
        "StartLimitIntervalSec=0",
        "",
        "[Service]",
        "Type=exec",
        f"ExecStartPre=+mkdir -p -m 700 {_argument(state_dir)}",
        f"ExecStart={_quoted(program)} {' '.join(map(_argument, arguments))}",
        *(f"Environment={_quoted(f'{key}={value}')}" for key, value in _environment(config, name).items()),
        "SyslogIdentifier=hamkeep",
        "Restart=on-failure",
        f"RestartSec={_RESTART_DELAY}",
        "# Exit status 2 is a fault in the configuration, which no restart will mend.",
        f"RestartPreventExitStatus={UsageError.exit_code}",
        "TimeoutStopSec=20",
        "",
        *_HARDENING,
        *_sandbox(config, name),
        "",
        "[Install]",
        "WantedBy=default.target",
    ]
    return "\n".join(lines) + "\n"


def launchd_agent(config: Config, name: str | None, label: str, log: Path) -> str:
    agent = {
        "Label": label,
        "Comment": MARK,
        "ProgramArguments": _command(config, name),
        "EnvironmentVariables": _environment(config, name),
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ThrottleInterval": 10 * _RESTART_DELAY,  # launchd cannot tell a bad configuration from a crash
        "ProcessType": "Background",
        "Umask": 0o077,
        "StandardOutPath": str(log),
        "StandardErrorPath": str(log),
    }
    return plistlib.dumps(agent).decode()


def _command(config: Config, name: str | None) -> list[str]:
    # -P keeps the working directory, which is the user's home, off the import path.
    command = [sys.executable, "-P", "-m", "hamkeep", "run", "--config", str(config.path)]
    return [*command, "--account", name] if name else command


def _runs_commands(config: Config, name: str | None) -> bool:
    return any(account.password_command for account in config.select(name))


def _environment(config: Config, name: str | None) -> dict[str, str]:
    keys = _INHERITED + (_INHERITED_BY_COMMANDS if _runs_commands(config, name) else ())
    return {key: os.environ[key] for key in keys if os.environ.get(key)}


def _sandbox(config: Config, name: str | None) -> list[str]:
    if _runs_commands(config, name):
        return [
            "# The home folder stays writable, as the programs behind a password_command expect.",
            "ProtectSystem=full",
        ]
    needed = [config.path, config.state_dir, Path(sys.executable), Path(__file__)]
    for account in config.select(name):
        needed += filter(None, [account.password_file, account.ca_file])
    in_tmp = any(path.is_relative_to(tmp) for path in needed for tmp in ("/tmp", "/var/tmp"))
    return [
        "RestrictNamespaces=yes",
        "SystemCallFilter=@system-service",
        "SystemCallErrorNumber=EPERM",
        "ProtectSystem=strict",
        "ProtectHome=read-only",
        f"ReadWritePaths={_quoted(f'-{config.state_dir}')}",
        "ReadWritePaths=/tmp /var/tmp" if in_tmp else "PrivateTmp=yes",
    ]


def _argument(word: str) -> str:
    return _quoted(word.replace("$", "$$"))


def _quoted(word: str) -> str:
    """One word of a unit file (systemd.syntax(7)), in which % would start a specifier."""
    if not word.isprintable():
        raise UsageError(f"{word!r} holds a character that cannot go in a unit file; rename it")
    if re.fullmatch(r"[\w@+=:,./-]+", word, re.ASCII):
        return word
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'
