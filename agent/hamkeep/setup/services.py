"""Installing hamkeep with the system's service manager, and taking it out again."""

import os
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
from hamkeep.setup.service_files import MARK, launchd_agent, user_unit
from hamkeep.setup.share import Share

_STARTED = "hamkeep has started, and will start at every login. See how it is doing: hamkeep status"
_DEADLINE = 60  # seconds for the service manager to answer
# `launchctl bootout` returns before the job has gone, and launchd gives a job 20 seconds to go.
_UNLOADING_SECONDS = 30
_STILL_LOADED = (5, 37)  # exit statuses of `bootstrap`
_GONE_OR_GOING = (3, 36)  # and of `bootout`


class Service(ABC):
    suffix: str

    def __init__(self, share: Share) -> None:
        self.share = share
        self.label = share.label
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

    def start_remedy(self) -> str:
        return "try again from a login session of your own, not su or sudo"

    def warnings(self, config: Config) -> list[str]:
        unreachable = {each.password_env: each for each in self.share.accounts(config) if each.password_env}
        return [
            f"{account.name}: a service does not see your shell's ${variable}, so it could not log in. "
            f"Remove password_env from {config.path} and run `hamkeep login`, or use password_file."
            for variable, account in unreachable.items()
        ]

    def install(self, config: Config) -> None:
        text = self.text(config)
        self.refuse_clashes()
        write_private_file(self.path, text.encode(), 0o644)

    def refuse_clashes(self) -> None:
        self._refuse_foreign_file()
        for other in self.installed():
            if self.share.overlaps(other.stem):
                raise HamkeepError(
                    f"{other} is installed, and an account can have only one service; "
                    "run `hamkeep service uninstall` for it first"
                )

    def uninstall(self) -> bool:
        """False if there was nothing to remove."""
        if not self.path.exists():
            if others := self.installed():
                names = ", ".join(other.name for other in others)
                raise HamkeepError(
                    f"{self.path.name} is not installed, but {names} is; check --account and --shard"
                )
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
    systemctl: tuple[str, ...] = ("systemctl", "--user")

    @staticmethod
    def folder() -> Path:
        return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd" / "user"

    def text(self, config: Config) -> str:
        return user_unit(config, self.share)

    def start(self) -> None:
        run_tool(*self.systemctl, "daemon-reload")
        run_tool(*self.systemctl, "enable", self.path.name)
        run_tool(*self.systemctl, "restart", self.path.name)

    def stop(self) -> None:
        run_tool(*self.systemctl, "disable", "--now", self.path.name)
        self.path.unlink()
        run_tool(*self.systemctl, "daemon-reload")

    def hints(self) -> list[str]:
        return [
            _STARTED,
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
        return launchd_agent(config, self.share, self._log)

    def start(self) -> None:
        self.stop()
        self._log.parent.mkdir(parents=True, exist_ok=True)
        self._log.touch(mode=0o600)  # it will hold senders and subjects
        run_tool("launchctl", "enable", f"{self._domain}/{self.label}")  # a disabled job cannot be loaded
        bootstrap = ("launchctl", "bootstrap", self._domain, str(self.path))
        for _ in range(_UNLOADING_SECONDS):
            if run_tool(*bootstrap, tolerating=_STILL_LOADED):
                return
            time.sleep(1)
        run_tool(*bootstrap)

    def stop(self) -> None:
        target = f"{self._domain}/{self.label}"
        loaded = False
        with suppress(HamkeepError):
            run_tool("launchctl", "print", target)
            loaded = True
        if loaded:
            run_tool("launchctl", "bootout", target, tolerating=_GONE_OR_GOING)

    def hints(self) -> list[str]:
        return [_STARTED, f"Its log: {self._log}"]


def service_for(share: Share, manager: str | None = None) -> Service:
    """By default, for this system's own manager."""
    managers: dict[str, type[Service]] = {"systemd": Systemd, "launchd": Launchd}
    chosen = manager or {"linux": "systemd", "darwin": "launchd"}.get(sys.platform)
    if not chosen:
        raise UsageError("this system has neither systemd nor launchd; see docs/service.md for other ways")
    return managers[chosen](share)


def _is_ours(path: Path) -> bool:
    return path.is_file() and MARK.encode() in path.read_bytes()


def run_tool(*command: str, tolerating: tuple[int, ...] = ()) -> bool:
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
