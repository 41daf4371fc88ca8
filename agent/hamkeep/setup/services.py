"""Installing hamkeep with the system's service manager, and taking it out again."""

import os
import re
import shlex
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path

from hamkeep.config import Config
from hamkeep.errors import HamkeepError, UsageError
from hamkeep.private_file import write_private_file
from hamkeep.setup.service_files import MARK, launchd_agent, systemd_unit

_DEADLINE = 60  # seconds for the service manager to answer
# `launchctl bootout` returns before the job has gone, and launchd gives a job 20 seconds to go.
_UNLOADING_SECONDS = 30
_STILL_LOADED = (5, 37)  # exit statuses of `bootstrap`
_GONE_OR_GOING = (3, 36)  # and of `bootout`


class Service(ABC):
    """The service for one account, or for all of them if `account` is None."""

    suffix: str

    def __init__(self, account: str | None) -> None:
        self.account = account
        # To systemd an @ would make it an instance of a template.
        plain = re.sub(r"[^A-Za-z0-9_.-]", lambda char: f"_{char[0].encode().hex()}_", account or "")
        self.label = f"hamkeep-{plain}" if account else "hamkeep"
        self.path = self.folder() / f"{self.label}{self.suffix}"

    @staticmethod
    @abstractmethod
    def folder() -> Path: ...

    @abstractmethod
    def text(self, config: Config) -> str: ...

    @abstractmethod
    def start(self) -> None:
        """Now and at every login. One that is already running takes up its new settings."""

    @abstractmethod
    def stop(self) -> None: ...

    @abstractmethod
    def hints(self) -> list[str]: ...

    def install(self, config: Config) -> None:
        text = self.text(config)
        self._refuse_foreign_file()
        for other in self.installed():
            if other != self.path and "hamkeep" in (other.stem, self.label):
                raise HamkeepError(
                    f"{other} is installed, and an account can have only one service; "
                    "run `hamkeep service uninstall` for it first"
                )
        write_private_file(self.path, text.encode(), 0o644)

    def uninstall(self) -> bool:
        """False if there was nothing to remove."""
        if not self.path.exists():
            if others := self.installed():
                names = ", ".join(other.name for other in others)
                raise HamkeepError(f"{self.path.name} is not installed, but {names} is; check --account")
            return False
        self._refuse_foreign_file()
        try:
            self.stop()
        except HamkeepError as error:
            raise HamkeepError(*error.args, f"{self.path} is removed, but may still be running") from None
        finally:
            self.path.unlink(missing_ok=True)
        return True

    def installed(self) -> list[Path]:
        return [path for path in sorted(self.folder().glob(f"hamkeep*{self.suffix}")) if _is_ours(path)]

    def _refuse_foreign_file(self) -> None:
        if self.path.exists() and not _is_ours(self.path):
            raise HamkeepError(f"{self.path} was not written by hamkeep; move it away first")


class Systemd(Service):
    suffix = ".service"

    @staticmethod
    def folder() -> Path:
        return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd" / "user"

    def text(self, config: Config) -> str:
        return systemd_unit(config, self.account)

    def start(self) -> None:
        _run("systemctl", "--user", "daemon-reload")
        _run("systemctl", "--user", "enable", self.path.name)
        _run("systemctl", "--user", "restart", self.path.name)

    def stop(self) -> None:
        _run("systemctl", "--user", "disable", "--now", self.path.name)
        self.path.unlink()
        _run("systemctl", "--user", "daemon-reload")

    def hints(self) -> list[str]:
        return [
            f"Its log: journalctl --user -u {self.label} -f",
            "To keep it running while you are logged out: loginctl enable-linger",
        ]


class Launchd(Service):
    suffix = ".plist"

    @staticmethod
    def folder() -> Path:
        return Path.home() / "Library" / "LaunchAgents"

    @property
    def _domain(self) -> str:
        return f"gui/{os.getuid()}"

    @property
    def _log(self) -> Path:
        return Path.home() / "Library" / "Logs" / f"{self.label}.log"

    def text(self, config: Config) -> str:
        return launchd_agent(config, self.account, self.label, self._log)

    def start(self) -> None:
        self.stop()
        self._log.parent.mkdir(parents=True, exist_ok=True)
        self._log.touch(mode=0o600)  # it will hold senders and subjects
        _run("launchctl", "enable", f"{self._domain}/{self.label}")  # a disabled job cannot be loaded
        bootstrap = ("launchctl", "bootstrap", self._domain, str(self.path))
        for _ in range(_UNLOADING_SECONDS):
            if _run(*bootstrap, tolerating=_STILL_LOADED):
                return
            time.sleep(1)
        _run(*bootstrap)

    def stop(self) -> None:
        target = f"{self._domain}/{self.label}"
        loaded = False
        with suppress(HamkeepError):
            _run("launchctl", "print", target)
            loaded = True
        if loaded:
            _run("launchctl", "bootout", target, tolerating=_GONE_OR_GOING)

    def hints(self) -> list[str]:
        return [f"Its log: {self._log}"]


def service_for(account: str | None, manager: str | None = None) -> Service:
    """By default, for this system's own manager."""
    managers: dict[str, type[Service]] = {"systemd": Systemd, "launchd": Launchd}
    chosen = manager or {"linux": "systemd", "darwin": "launchd"}.get(sys.platform)
    if not chosen:
        raise UsageError("this system has neither systemd nor launchd; see docs/service.md for other ways")
    return managers[chosen](account)


def unreachable_passwords(config: Config, name: str | None) -> list[str]:
    return [
        f"{account.name}: a service does not see your shell's ${account.password_env}, so it could not log "
        f"in. Remove password_env from {config.path} and run `hamkeep login`, or use password_file."
        for account in config.select(name)
        if account.password_env
    ]


def _is_ours(path: Path) -> bool:
    return path.is_file() and MARK.encode() in path.read_bytes()


def _run(*command: str, tolerating: tuple[int, ...] = ()) -> bool:
    """Whether it succeeded. An exit status that is not tolerated is an error."""
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=_DEADLINE
        )
    except FileNotFoundError:
        raise HamkeepError(f"{command[0]} is not installed; docs/service.md shows how to use cron") from None
    except subprocess.TimeoutExpired:
        raise HamkeepError(f"`{shlex.join(command)}` did not answer in {_DEADLINE} s") from None
    if done.returncode not in (0, *tolerating):
        raise HamkeepError(f"`{shlex.join(command)}` failed: {done.stderr.strip()}")
    return done.returncode == 0
