"""`hamkeep service`."""

import shlex
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hamkeep.cli.options import AccountOption, ConfigOption
from hamkeep.cli.output import note, say
from hamkeep.errors import HamkeepError, UsageError

if TYPE_CHECKING:
    from hamkeep.config import Config
    from hamkeep.setup.services import Service

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Run in the background, under systemd or launchd. With --account, that account has its own service.",
)


class Manager(StrEnum):
    SYSTEMD = "systemd"
    LAUNCHD = "launchd"


ManagerOption = Annotated[Manager | None, typer.Option(help="Default: this system's own.")]
SystemOption = Annotated[
    bool,
    typer.Option("--system", help="For the whole machine, as its own user, with /etc/hamkeep/config.toml."),
]
ShardOption = Annotated[str | None, typer.Option(metavar="I/N", help="Only this share of the accounts.")]


@app.command()
def install(
    config: ConfigOption = None,
    account: AccountOption = None,
    shard: ShardOption = None,
    system: SystemOption = False,
    manager: ManagerOption = None,
    start: Annotated[bool, typer.Option(help="Start it now, and at every login or boot.")] = True,
) -> None:
    """Install the service and start it. Run this again after moving hamkeep."""
    from hamkeep.setup.service_files import SYSTEM_USER
    from hamkeep.training.registry import check_classifiers

    settings = _settings(config, system=system)
    service = _service(account and settings.select_one(account).name, shard, manager, system=system)
    for each in service.share.accounts(settings):
        check_classifiers(each)
    service.install(settings)
    say(f"Wrote {service.path}")
    for warning in service.warnings(settings):
        note(f"Warning: {warning}")
    if not settings.accounts:
        say("There is no account to start it for. Add some, then run this command again:")
        say(f"  sudo -u {SYSTEM_USER} hamkeep --config {shlex.quote(str(settings.path))} init")
    elif start:
        try:
            service.start()
        except HamkeepError as error:
            raise HamkeepError(*error.args, f"the service is not running; {service.start_remedy()}") from None
        for hint in service.hints():
            say(hint)


@app.command()
def uninstall(
    config: ConfigOption = None,
    account: AccountOption = None,
    shard: ShardOption = None,
    system: SystemOption = False,
    manager: ManagerOption = None,
) -> None:
    """Stop the service and remove it. Your configuration and lessons stay."""
    if account:
        with suppress(UsageError):  # the service may have outlived its account
            account = _settings(config, system=system).select_one(account).name
    service = _service(account, shard, manager, system=system)
    say(f"Stopped and removed {service.path}" if service.uninstall() else "No service is installed.")


@app.command("print")
def print_file(
    config: ConfigOption = None,
    account: AccountOption = None,
    shard: ShardOption = None,
    system: SystemOption = False,
    manager: ManagerOption = None,
) -> None:
    """Print the file that `install` would write."""
    settings = _settings(config, system=system)
    service = _service(account and settings.select_one(account).name, shard, manager, system=system)
    print(service.text(settings), end="")
    for warning in service.warnings(settings):
        note(f"Warning: {warning}")


def _settings(config: Path | None, *, system: bool) -> "Config":
    from hamkeep.config import load_config
    from hamkeep.setup.system_service import system_config

    if system:
        return system_config(config)
    settings = load_config(config)
    settings.select(None)  # only the machine's service comes before its accounts
    return settings


def _service(account: str | None, shard: str | None, manager: Manager | None, *, system: bool) -> "Service":
    from hamkeep.setup.services import service_for
    from hamkeep.setup.share import Share
    from hamkeep.setup.system_service import SystemService

    if system and manager == Manager.LAUNCHD:
        raise UsageError("--system works only with systemd")
    share = Share(account, shard)
    return SystemService(share) if system else service_for(share, manager)
