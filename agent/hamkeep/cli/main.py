"""The `hamkeep` command."""

import atexit
import gc
import io
import logging
import os
import sys
from typing import Annotated

import typer

from hamkeep.cli import (
    check,
    demo,
    evaluate,
    explain,
    init,
    lessons,
    log,
    login,
    offline,
    remove,
    run,
    service,
    status,
    transfer,
    tune,
    undo,
)
from hamkeep.cli.options import AccountOption, ConfigOption
from hamkeep.cli.output import note, say, start_logging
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
    start_logging(logging.WARNING)


app.command()(demo.demo)
app.command()(init.init)
app.command()(check.check)
app.command()(login.login)
app.command()(remove.remove)
app.add_typer(service.app, name="service")
app.command()(run.run)
app.command()(status.status)
app.command()(log.log)
app.command()(explain.explain)
app.command()(lessons.lessons)
app.command()(undo.undo)
app.command()(transfer.export)
app.command("import")(transfer.import_)
app.command()(transfer.forget)
app.command()(offline.train)
app.command()(offline.classify)
app.command()(evaluate.evaluate)
app.command()(tune.tune)
app.command()(offline.plugins)


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # hamkeep's matrices are too small to share out
    atexit.register(gc.freeze)  # a last collection of all that was imported takes a quarter of a second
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
