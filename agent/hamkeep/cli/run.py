"""`run`."""

import logging
import sys
from typing import Annotated

import typer

from hamkeep.cli.options import AccountOption, ConfigOption
from hamkeep.cli.output import progress, start_logging
from hamkeep.terms import no_progress


def run(
    once: Annotated[bool, typer.Option("--once", help="Make one full pass and exit, as from cron.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print what would happen. Nothing is moved or remembered.")
    ] = False,
    backlog: Annotated[
        bool, typer.Option("--backlog", help="Also sort unread mail that was there before the first run.")
    ] = False,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="With --once, log decisions even when not on a terminal.")
    ] = False,
    config: ConfigOption = None,
    account: AccountOption = None,
) -> None:
    """Sort new mail and learn from your moves, until stopped."""
    from hamkeep.config import load_config
    from hamkeep.learning.registry import check_classifiers
    from hamkeep.service import runner
    from hamkeep.service.agent import Mode

    accounts = load_config(config).select(account)
    for each in accounts:
        check_classifiers(each)
    silent = once and not (verbose or dry_run or sys.stderr.isatty())
    start_logging(logging.WARNING if silent else logging.INFO, timestamps=not once, as_result=dry_run)
    # A terminal has room for one bar at a time.
    mode = Mode(once, dry_run, backlog, progress if len(accounts) == 1 else no_progress)
    raise typer.Exit(runner.run(accounts, mode))
