"""The `hamkeep` command."""

import io
import logging
import sys
from typing import Annotated

import typer

from hamkeep.cli import offline
from hamkeep.cli.options import AccountOption, ConfigOption
from hamkeep.cli.output import log_to_stderr, note, say
from hamkeep.errors import HamkeepError

# Typer's own tracebacks can show local variables, and so a password.
app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"hamkeep {version('hamkeep')}")
        raise typer.Exit


@app.callback()
def _root(
    config: ConfigOption = None,
    account: AccountOption = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """A spam filter for any IMAP mailbox. It learns from where you drag your mail."""
    log_to_stderr(logging.WARNING)


app.command()(offline.train)
app.command()(offline.classify)
app.command()(offline.plugins)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        app(prog_name="hamkeep")
    except HamkeepError as error:
        for line in error.args:
            note(f"hamkeep: {line}")
        sys.exit(error.exit_code)
    except OSError as error:
        note(f"hamkeep: {error}")
        sys.exit(1)
