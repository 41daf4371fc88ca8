"""The text of the systemd units and of a launchd agent."""

import os
import plistlib
import re
import sys
from pathlib import Path

from hamkeep.config import Config
from hamkeep.errors import UsageError
from hamkeep.setup.share import Share

MARK = "Written by hamkeep service install"
SYSTEM_USER = "hamkeep"
RUNTIME_DIR = Path("/run/hamkeep")
_RESTART_DELAY = 30  # seconds
_MOST_OPEN_FILES = 65536  # an account holds sockets, locks and a database; the usual limit is 1,024
_MOST_THREADS = 32768
# A service starts with a bare environment. These say where things are; none is a secret.
_INHERITED = (
    "XDG_STATE_HOME",
    "PYTHON_KEYRING_BACKEND",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "REQUESTS_CA_BUNDLE",
)
_INHERITED_BY_COMMANDS = ("PATH", "GNUPGHOME", "PASSWORD_STORE_DIR")

# Settings that drop capabilities (PrivateDevices, ProtectClock and the like), and PrivateUsers, are not among
# these: they keep a user unit from starting wherever user namespaces are not to be had.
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
_CONFINEMENT = (
    "RestrictNamespaces=yes",
    "SystemCallFilter=@system-service",
    "SystemCallErrorNumber=EPERM",
    "ProtectSystem=strict",
)
_SYSTEM_CONFINEMENT = (
    "CapabilityBoundingSet=",
    "PrivateDevices=yes",
    "PrivateTmp=yes",
    "ProtectClock=yes",
    "ProtectControlGroups=yes",
    "ProtectHome=yes",
    "ProtectHostname=yes",
    "ProtectKernelLogs=yes",
    "ProtectKernelModules=yes",
    "ProtectKernelTunables=yes",
    "ProtectProc=invisible",
    "SystemCallFilter=~@privileged",
)


def user_unit(config: Config, share: Share) -> str:
    environment = _environment(config, share)
    own = [
        f"ExecStartPre=+mkdir -p -m 700 {_argument(str(config.state_dir))}",
        *(f"Environment={_quoted(f'{key}={value}')}" for key, value in environment.items()),
        *_sandbox(config, share),
    ]
    return _unit(config, share, "systemctl --user", [], own, "default.target")


def system_unit(config: Config, share: Share, state_dir: Path) -> str:
    network = ["Wants=network-online.target", "After=network-online.target"]
    own = [
        f"User={SYSTEM_USER}",
        f"StateDirectory={state_dir.name}",
        "StateDirectoryMode=0700",
        f"TasksMax={_MOST_THREADS}",
        *_CONFINEMENT,
        *_SYSTEM_CONFINEMENT,
        # For spamd's socket. Shards share the folder, so it stays when one of them stops.
        f"RuntimeDirectory={RUNTIME_DIR.name}",
        "RuntimeDirectoryPreserve=yes",
    ]
    if config.spamd and config.spamd.group:
        own += [f"SupplementaryGroups={_quoted(config.spamd.group)}", "SystemCallFilter=@chown"]
    return _unit(config, share, "systemctl", network, own, "multi-user.target")


def _unit(config: Config, share: Share, systemctl: str, order: list[str], own: list[str], target: str) -> str:
    program, *arguments = _command(config, share)
    whose = f"shard {share.shard}" if share.shard else share.account
    lines = [
        f"# {MARK}. Make changes with `{systemctl} edit`.",
        "[Unit]",
        f"Description=hamkeep spam filter{f' for {whose}' if whose else ''}",
        *order,
        "StartLimitIntervalSec=0",
        "",
        "[Service]",
        "Type=exec",
        f"ExecStart={_quoted(program)} {' '.join(map(_argument, arguments))}",
        "ExecReload=/bin/sh -c 'kill -HUP $MAINPID'",  # a small system has no kill but the shell's
        "SyslogIdentifier=hamkeep",
        "Restart=on-failure",
        f"RestartSec={_RESTART_DELAY}",
        "# Exit status 2 is a fault in the configuration, which no restart will mend.",
        f"RestartPreventExitStatus={UsageError.exit_code}",
        "TimeoutStopSec=20",
        f"LimitNOFILE={_MOST_OPEN_FILES}",
        "",
        *_HARDENING,
        *own,
        "",
        "[Install]",
        f"WantedBy={target}",
    ]
    return "\n".join(lines) + "\n"


def launchd_agent(config: Config, share: Share, log: Path) -> str:
    agent = {
        "Label": share.label,
        "Comment": MARK,
        "ProgramArguments": _command(config, share),
        "EnvironmentVariables": _environment(config, share),
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ThrottleInterval": 10 * _RESTART_DELAY,  # launchd cannot tell a bad configuration from a crash
        "ProcessType": "Background",
        "Umask": 0o077,
        "StandardOutPath": str(log),
        "StandardErrorPath": str(log),
    }
    return plistlib.dumps(agent).decode()


def needed_paths(config: Config, share: Share) -> list[Path]:
    """What the service must be able to read."""
    needed = [config.path, Path(sys.executable), Path(__file__).parents[1]]
    for account in share.accounts(config):
        needed += filter(None, [account.password_file, account.ca_file])
    return needed


def _command(config: Config, share: Share) -> list[str]:
    # -P keeps the working directory, which is the user's home, off the import path.
    return [sys.executable, "-P", "-m", "hamkeep", "run", "--config", str(config.path), *share.options]


def _runs_commands(config: Config, share: Share) -> bool:
    return any(account.password_command for account in share.accounts(config))


def _environment(config: Config, share: Share) -> dict[str, str]:
    keys = _INHERITED + (_INHERITED_BY_COMMANDS if _runs_commands(config, share) else ())
    return {key: os.environ[key] for key in keys if os.environ.get(key)}


def _sandbox(config: Config, share: Share) -> list[str]:
    if _runs_commands(config, share):
        return [
            "# The home folder stays writable, as the programs behind a password_command expect.",
            "ProtectSystem=full",
        ]
    written = [config.state_dir, *([config.spamd.path.parent] if config.spamd and config.spamd.path else [])]
    needed = [*written, *needed_paths(config, share)]
    in_tmp = any(path.is_relative_to(tmp) for path in needed for tmp in ("/tmp", "/var/tmp"))
    return [
        *_CONFINEMENT,
        "ProtectHome=read-only",
        *(f"ReadWritePaths={_quoted(f'-{folder}')}" for folder in written),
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
