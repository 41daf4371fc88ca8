"""`undo`."""

import math
import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from hamkeep.cli.log import entry_json, print_entries
from hamkeep.cli.options import AccountOption, ConfigOption, JsonOption, YesOption
from hamkeep.cli.output import insist, note, print_json, progress, say
from hamkeep.cli.times import parse_moment
from hamkeep.errors import HamkeepError, UsageError
from hamkeep.imap.errors import Refused

if TYPE_CHECKING:
    from hamkeep.app.undo import Reversal
    from hamkeep.config import Account


def undo(
    entry: Annotated[
        int | None, typer.Argument(min=1, max=2**53, help="A number from `hamkeep log`.")
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="WHEN", help='Everything since then: "2h", "7d" or 2026-03-01.')
    ] = None,
    yes: YesOption = False,
    config: ConfigOption = None,
    account: AccountOption = None,
    as_json: JsonOption = False,
) -> None:
    """Return what hamkeep moved and take back what it learned. What you moved stays where you put it."""
    from hamkeep.app.undo import propose_entry, propose_since
    from hamkeep.config import load_config

    if (entry is None) == (since is None):
        raise UsageError("name either an entry from `hamkeep log`, or a period such as --since 2h")
    if as_json and not yes:
        raise UsageError("--json cannot ask for confirmation; add --yes")
    loaded = load_config(config)
    if entry is None:
        accounts, choice = (
            loaded.select(account),
            partial(propose_since, since=parse_moment(since or "", "--since")),
        )
    else:
        accounts, choice = [loaded.select_one(account)], partial(propose_entry, entry_id=entry)

    results, failures = {}, []
    for each in accounts:
        try:
            results[each.name] = _undo(each, choice, entry, ask=not yes, quiet=as_json)
        except UsageError:
            raise
        except HamkeepError as error:
            failures.append(f"{each.name}: {error}")
    if as_json:
        print_json({"accounts": {name: _as_json(name, done) for name, done in results.items()}})
    if failures:
        raise HamkeepError(*failures)


def _undo(
    account: "Account",
    propose: Callable[["Account"], "Reversal"],
    entry: int | None,
    *,
    ask: bool,
    quiet: bool,
) -> "Reversal":
    from hamkeep.app.passes import attempt, own_passes
    from hamkeep.app.status import account_status
    from hamkeep.app.undo import Reversal, carried_out, is_about_a_list, undo
    from hamkeep.store.database import has_database

    if not has_database(account.directory):
        note(f"{account.name}: nothing to undo; it has not run yet.")
        return Reversal()
    offline = entry is not None and is_about_a_list(account, entry)
    with nullcontext(lambda: None) if offline else own_passes(account, progress) as make_pass:
        trouble = attempt(make_pass)  # to take note of the user's latest moves
        reachable = trouble is None or isinstance(trouble, Refused)
        if not reachable:
            note(f"{account.name}: {trouble}; going by what the last pass saw.")
        proposal = propose(account)
        if not quiet:
            _preview(account.name, proposal)
        if not proposal:
            return proposal
        if ask:
            insist("Go ahead?")
        undo(account, proposal)
        if reachable:
            trouble = attempt(make_pass)
    done = carried_out(account, proposal)
    if not quiet:
        say(f"Undone: {_summary(done)}.")
    if done.lessons and (status := account_status(account, math.inf, time.time())).needs:
        note(f"{account.name} is now learning again: {status.meanwhile} until it has {status.needs}.")
    if done.waiting:
        cause = f"{trouble}; " if trouble else ""
        raise HamkeepError(f"{cause}what is left of the undo is done at the next pass")
    return done


def _summary(done: "Reversal") -> str:
    parts = []
    if done.returning or done.lessons or not done.unlisting:
        parts += [f"{_some(len(done.returning), 'message')} returned"]
        parts += [f"{_some(len(done.lessons), 'lesson')} taken back"]
    if done.unlisting:
        parts += [f"{_some(len(done.unlisting), 'change')} to allow and block reversed"]
    return ", ".join(parts)


def _preview(name: str, proposal: "Reversal") -> None:
    sections = {
        "to move back": proposal.returning,
        "to unlearn": proposal.unlearning,
        "to reverse": proposal.unlisting,
        "to leave, as you have moved or deleted them since": proposal.staying,
    }
    for heading, entries in sections.items():
        if entries:
            say(f"{name}: {heading}")
            print_entries([(name, entry) for entry in entries], indent="  ")
    if bulk := len(proposal.lessons.difference(*(entry.lessons for entry in proposal.unlearning))):
        say(f"{name}: to unlearn, {_some(bulk, 'lesson')} from `train`, `import` or filing")
    if not proposal:
        say(f"{name}: nothing to undo.")


def _as_json(name: str, done: "Reversal") -> dict[str, object]:
    return {
        "returned": [entry_json(name, entry) for entry in done.returning],
        "left": [entry_json(name, entry) for entry in done.staying],
        "lessons_retracted": len(done.lessons),
        "list_changes_reversed": [entry_json(name, entry) for entry in done.unlisting],
    }


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
