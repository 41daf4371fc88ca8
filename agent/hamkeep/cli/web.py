"""`web`."""

import time
from typing import Annotated

import typer

from hamkeep.cli.options import AccountOption, ConfigOption
from hamkeep.cli.output import note, say
from hamkeep.cli.times import local
from hamkeep.errors import UsageError

_LONGEST_DAYS = 90


def web(
    expires: Annotated[
        str, typer.Option(metavar="DURATION", help='How long the link works, such as "10m" or "7d".')
    ] = "1h",
    revoke: Annotated[
        bool,
        typer.Option("--revoke", help="End every link and session, or with --account that account's own."),
    ] = False,
    config: ConfigOption = None,
    account: AccountOption = None,
) -> None:
    """Print a sign-in link to the page: to all accounts, or with --account to that one alone."""
    from hamkeep.app import sign_in
    from hamkeep.config import load_config

    loaded = load_config(config)
    chosen = loaded.select_one(account) if account is not None else None
    if revoke:
        sign_in.revoke(loaded, chosen)
        whose = f"to {chosen.name} alone " if chosen else ""
        say(f"Every link {whose}has stopped working, and whoever used one is signed out.")
        return
    life = _life(expires)
    say(sign_in.make_link(loaded, chosen, life))
    mail = f"the mail of {chosen.name}" if chosen else "every account's mail"
    note(f"Until {local(time.time() + life)}, whoever has this link can sign in and see {mail}.")
    if reason := sign_in.why_unserved(loaded):
        note(f"hamkeep: {reason}")


def _life(text: str) -> float:
    from hamkeep.config.settings import DAY
    from hamkeep.config.values import parse_duration

    try:
        life = parse_duration(text)
    except ValueError as error:
        raise UsageError(f"--expires: {error}") from None
    if not 1 <= life <= _LONGEST_DAYS * DAY:
        raise UsageError(f"--expires {text}: a link can work for between a second and {_LONGEST_DAYS} days")
    return life
