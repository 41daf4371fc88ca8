"""`undo`."""

from typing import TYPE_CHECKING, Annotated

import typer

from hamkeep.cli.log import entry_json, print_entries
from hamkeep.cli.options import AccountOption, ConfigOption, JsonOption, YesOption
from hamkeep.cli.output import insist, note, print_json, progress, say
from hamkeep.cli.times import parse_moment
from hamkeep.errors import HamkeepError, UsageError

if TYPE_CHECKING:
    from hamkeep.config import Account
    from hamkeep.sorting.undo import Choice, Reversal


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
    from hamkeep.config import load_config
    from hamkeep.sorting.undo import everything_since, one_entry

    if (entry is None) == (since is None):
        raise UsageError("name either an entry from `hamkeep log`, or a period such as --since 2h")
    if as_json and not yes:
        raise UsageError("--json cannot ask for confirmation; add --yes")
    loaded = load_config(config)
    if entry is None:
        accounts, choice = loaded.select(account), everything_since(parse_moment(since or "", "--since"))
    else:
        accounts, choice = [loaded.select_one(account)], one_entry(entry)

    results, failures = {}, []
    for each in accounts:
        try:
            results[each.name] = _undo(each, choice, ask=not yes, quiet=as_json)
        except UsageError:
            raise
        except HamkeepError as error:
            failures.append(f"{each.name}: {error}")
    if as_json:
        print_json({"accounts": {name: _as_json(name, done) for name, done in results.items()}})
    if failures:
        raise HamkeepError(*failures)


def _undo(account: "Account", choice: "Choice", *, ask: bool, quiet: bool) -> "Reversal":
    from hamkeep.learning.needs import lacking
    from hamkeep.learning.registry import check_classifiers
    from hamkeep.sorting.sorter import Sorter
    from hamkeep.sorting.undo import Reversal, carry_out, propose
    from hamkeep.store.database import has_database

    check_classifiers(account)
    if not has_database(account.directory):
        note(f"{account.name}: nothing to undo; it has not run yet.")
        return Reversal()
    with Sorter(account) as sorter:
        proposal = propose(sorter, choice)
        if not quiet:
            _preview(account.name, proposal)
        if not proposal:
            return proposal
        if ask:
            insist("Go ahead?")
        done = carry_out(sorter, proposal, progress)
        if not quiet:
            messages, lessons = _some(len(done.returning), "message"), _some(len(done.lessons), "lesson")
            say(f"Undone: {messages} returned to the inbox, {lessons} taken back.")
        if needs := lacking(sorter.state.lessons.counts(), account.filter):
            note(f"{account.name} is now learning again, and moves nothing until it has {needs}.")
            note("To have it learn from your folders afresh, stop it and run `hamkeep forget`.")
        return done


def _preview(name: str, proposal: "Reversal") -> None:
    sections = {
        "to return to the inbox": proposal.returning,
        "to unlearn": proposal.unlearning,
        "to leave, as you have moved or deleted them since": proposal.staying,
    }
    for heading, entries in sections.items():
        if entries:
            say(f"{name}: {heading}")
            print_entries([(name, entry) for entry in entries], indent="  ")
    if bulk := len(proposal.lessons) - len(proposal.unlearning):
        say(f"{name}: to unlearn, {_some(bulk, 'lesson')} from the first run, `train` or `import`")
    if not proposal:
        say(f"{name}: nothing to undo.")


def _as_json(name: str, done: "Reversal") -> dict[str, object]:
    return {
        "returned": [entry_json(name, entry) for entry in done.returning],
        "left": [entry_json(name, entry) for entry in done.staying],
        "lessons_retracted": len(done.lessons),
    }


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
