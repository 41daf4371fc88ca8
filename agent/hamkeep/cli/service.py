"""`hamkeep service`."""

from enum import StrEnum
from typing import Annotated

import typer

from hamkeep.cli.options import AccountOption, ConfigOption
from hamkeep.cli.output import note, say
from hamkeep.errors import HamkeepError

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Run in the background, under systemd or launchd. With --account, that account has its own service.",
)


class Manager(StrEnum):
    SYSTEMD = "systemd"
    LAUNCHD = "launchd"


ManagerOption = Annotated[Manager | None, typer.Option(help="Default: this system's own.")]


@app.command()
def install(
    config: ConfigOption = None,
    account: AccountOption = None,
    manager: ManagerOption = None,
    start: Annotated[bool, typer.Option(help="Start it now and at every login.")] = True,
) -> None:
    """Install the service and start it. Run this again after changing the configuration."""
    from hamkeep.config import load_config
    from hamkeep.learning.registry import check_classifiers
    from hamkeep.setup.services import service_for, unreachable_passwords

    settings = load_config(config)
    for each in settings.select(account):
        check_classifiers(each)
    service = service_for(account, manager)
    service.install(settings)
    say(f"Wrote {service.path}")
    for warning in unreachable_passwords(settings, account):
        note(f"Warning: {warning}")
    if start:
        try:
            service.start()
        except HamkeepError as error:
            remedy = "the service is not running; try again from a login session of your own, not su or sudo"
            raise HamkeepError(*error.args, remedy) from None
        say("hamkeep has started, and will start at every login. See how it is doing: hamkeep status")
        for hint in service.hints():
            say(hint)


@app.command()
def uninstall(
    config: ConfigOption = None, account: AccountOption = None, manager: ManagerOption = None
) -> None:
    """Stop the service and remove it. Your configuration and lessons stay."""
    from hamkeep.setup.services import service_for

    service = service_for(account, manager)
    say(f"Stopped and removed {service.path}" if service.uninstall() else "No service is installed.")


@app.command("print")
def print_file(
    config: ConfigOption = None, account: AccountOption = None, manager: ManagerOption = None
) -> None:
    """Print the file that `install` would write."""
    from hamkeep.config import load_config
    from hamkeep.setup.services import service_for, unreachable_passwords

    settings = load_config(config)
    print(service_for(account, manager).text(settings), end="")
    for warning in unreachable_passwords(settings, account):
        note(f"Warning: {warning}")
