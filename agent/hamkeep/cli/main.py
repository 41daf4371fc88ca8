"""The `hamkeep` command."""

import atexit
import gc
import io
import logging
import os
import sys
from typing import Annotated

import typer

from hamkeep.cli.lazy_group import lazy_group
from hamkeep.cli.options import AccountOption, ConfigOption
from hamkeep.cli.output import note, say, start_logging
from hamkeep.errors import HamkeepError

# In the order of --help. Each is `module.function` in this package, and is loaded only when it is named.
_COMMANDS = {
    "demo": "demo.demo",
    "init": "init.init",
    "check": "check.check",
    "login": "login.login",
    "moved": "moved.moved",
    "remove": "remove.remove",
    "run": "run.run",
    "status": "status.status",
    "web": "web.web",
    "log": "log.log",
    "explain": "explain.explain",
    "lessons": "lessons.lessons",
    "digest": "digest.digest",
    "mark": "mark.mark",
    "allow": "lists.allow",
    "block": "lists.block",
    "undo": "undo.undo",
    "export": "transfer.export",
    "import": "transfer.import_",
    "forget": "transfer.forget",
    "train": "offline.train",
    "classify": "offline.classify",
    "evaluate": "evaluate.evaluate",
    "tune": "tune.tune",
    "plugins": "plugins.plugins",
    "service": "service.app",
}
# Importing and reading mail make many objects and few cycles. Looking for those took a tenth of the time.
_COLLECTING_SELDOM = ("status", "classify", "train")
_RARE_THRESHOLD, _USUAL_THRESHOLD = 500_000, gc.get_threshold()[0]

# Typer's own tracebacks can show local variables, and so a password.
app = typer.Typer(
    cls=lazy_group(_COMMANDS), no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"hamkeep {version('hamkeep')}")
        raise typer.Exit


@app.callback()
def _root(
    context: typer.Context,
    config: ConfigOption = None,
    account: AccountOption = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """A spam filter for any IMAP mailbox. It learns from where you drag your mail."""
    start_logging(logging.WARNING)
    if context.invoked_subcommand not in _COLLECTING_SELDOM:
        gc.set_threshold(_USUAL_THRESHOLD)


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # hamkeep's matrices are too small to share out
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # they are slow to find, and would see passwords
    gc.set_threshold(_RARE_THRESHOLD)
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
