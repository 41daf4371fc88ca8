"""`run`."""

import logging
import sys
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from hamkeep.cli.options import AccountOption, ConfigOption
from hamkeep.cli.output import progress, start_logging
from hamkeep.errors import UsageError
from hamkeep.service.signals import Signals
from hamkeep.terms import no_progress

if TYPE_CHECKING:
    from hamkeep.config import Account, Config
    from hamkeep.service.service import Service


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
    shard: Annotated[
        str | None, typer.Option(metavar="I/N", help="Only the Ith of N shares of the accounts.")
    ] = None,
    config: ConfigOption = None,
    account: AccountOption = None,
) -> None:
    """Sort new mail and learn from your moves, until stopped. SIGHUP reloads the configuration."""
    signals = Signals(reloads=not once and not dry_run)  # first, since loading the rest takes a second

    from hamkeep.app.digest.sending import send_if_due
    from hamkeep.app.sign_in import entry_links
    from hamkeep.config import load_config
    from hamkeep.service import runner
    from hamkeep.service.agent import Mode
    from hamkeep.service.shards import Shard
    from hamkeep.store.sqlite_file import check_sqlite
    from hamkeep.training.registry import check_classifiers

    check_sqlite()
    if shard and account:
        raise UsageError("give only one of --account and --shard")
    share = Shard.parse(shard or "1/1")
    loaded = load_config(config)
    selected = loaded.select(account)
    only = selected[0].name if account else None

    def choose(current: "Config") -> list["Account"]:
        chosen = [
            each for name, each in current.accounts.items() if only in (None, name) and share.holds(name)
        ]
        for each in chosen:
            check_classifiers(each)
        return chosen

    def log_as_set(current: "Config") -> None:
        level = logging.getLevelNamesMapping()[current.log_level.upper()]
        if verbose or dry_run:
            level = min(level, logging.INFO)
        elif once and not sys.stderr.isatty():
            level = max(level, logging.WARNING)
        start_logging(level, timestamps=not once, as_result=dry_run, as_json=current.log_format == "json")

    page = spamd = None

    def follow(service: "Service") -> None:
        nonlocal page, spamd, loaded
        if page is None and service.config.web and not dry_run:
            from hamkeep.web.server import PageServer

            page = PageServer(port_offset=share.number - 1, may_share=bool(account))
        if page:
            page.follow(service)
        if spamd is None and service.config.spamd and not dry_run:
            from hamkeep.spamd.server import SpamdServer

            spamd = SpamdServer(service)
            service.on_stop.callback(spamd.stop)
        if spamd:
            spamd.follow(service.config)
        log_as_set(loaded := service.config)

    log_as_set(loaded)
    digest = partial(send_if_due, links_for=lambda each: entry_links(loaded, each))
    # A terminal has room for one bar at a time.
    mode = Mode(once, dry_run, backlog, progress if len(selected) == 1 else no_progress, [digest])
    raise typer.Exit(runner.run(loaded, choose, mode, follow, signals))
