"""The machine-wide systemd service, which runs as a user of its own."""

import os
import sys
from pathlib import Path

from hamkeep.config import Config, load_config, parse_config
from hamkeep.errors import UsageError
from hamkeep.private_file import write_private_file
from hamkeep.setup.config_file import HEADING
from hamkeep.setup.service_files import RUNTIME_DIR, SYSTEM_USER, needed_paths, system_unit
from hamkeep.setup.services import Systemd, run_tool

CONFIG_FILE = Path("/etc/hamkeep/config.toml")
STATE_DIR = Path("/var/lib/hamkeep")
UNITS = Path("/etc/systemd/system")
_HIDDEN = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")  # by ProtectHome and PrivateTmp


def system_config(given: Path | None) -> Config:
    """Before the first installation, this is what `install` will write."""
    if given or CONFIG_FILE.exists():
        return load_config(given or CONFIG_FILE)
    return parse_config(_first_config(), CONFIG_FILE)


def _first_config() -> str:
    return f'{HEADING}\nstate_dir = "{STATE_DIR}"\n'


class SystemService(Systemd):
    systemctl = ("systemctl",)

    @staticmethod
    def folder() -> Path:
        return UNITS

    def text(self, config: Config) -> str:
        return system_unit(config, self.share, STATE_DIR)

    def install(self, config: Config) -> None:
        _need_root()
        if fault := _misplaced_state(config) or _misplaced_socket(config):
            raise UsageError(fault)
        self.refuse_clashes()
        run_tool("systemd-sysusers", "--inline", f'u {SYSTEM_USER} - "hamkeep spam filter" {STATE_DIR}')
        owned = [STATE_DIR]
        STATE_DIR.mkdir(mode=0o700, exist_ok=True)
        if config.path == CONFIG_FILE:
            # Its user runs `init` and `remove`, so that what they store is not root's.
            owned += [CONFIG_FILE.parent, CONFIG_FILE]
            if not CONFIG_FILE.exists():
                write_private_file(CONFIG_FILE, _first_config().encode())
        run_tool("chown", "--no-dereference", f"{SYSTEM_USER}:", *map(str, owned))
        super().install(config)

    def uninstall(self) -> bool:
        _need_root()
        return super().uninstall()

    def warnings(self, config: Config) -> list[str]:
        paths = [*needed_paths(config, self.share), Path(sys.executable).resolve()]
        hidden = [path for path in dict.fromkeys(paths) if any(map(path.is_relative_to, _HIDDEN))]
        return [
            *super().warnings(config),
            *filter(None, [_misplaced_state(config), _misplaced_socket(config)]),
            *(f"the service cannot see {path}; move it out of home and temporary folders" for path in hidden),
        ]

    def hints(self) -> list[str]:
        return [
            "hamkeep has started, and will start at every boot.",
            f"Its log: journalctl -u {self.label} -f",
            f"Run commands as its user: sudo -u {SYSTEM_USER} hamkeep --config {CONFIG_FILE} status",
        ]

    def start_remedy(self) -> str:
        return f"`journalctl -u {self.label}` says why"


def _misplaced_state(config: Config) -> str | None:
    if config.state_dir.is_relative_to(STATE_DIR):
        return None
    return f'{config.path}: the service can write nowhere else, so put state_dir = "{STATE_DIR}" at the top'


def _misplaced_socket(config: Config) -> str | None:
    if not config.spamd or not config.spamd.path or config.spamd.path.is_relative_to(RUNTIME_DIR):
        return None
    return f"{config.path}: spamd.listen: the service can offer a socket only in {RUNTIME_DIR}; put it there"


def _need_root() -> None:
    if not os.access(UNITS, os.W_OK):
        raise UsageError(f"{UNITS} cannot be written to; --system needs root, and a machine with systemd")
