"""`log`, and how the other commands show an entry."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from hamkeep.cli.options import AccountOption, ConfigOption, JsonOption
from hamkeep.cli.output import note, print_json, print_table
from hamkeep.cli.times import iso, local, parse_moment
from hamkeep.printable import printable
from hamkeep.terms import Verdict

if TYPE_CHECKING:
    from hamkeep.config import Account
    from hamkeep.store.records import Entry

_WHEN = 'How long ago ("2h", "7d") or a date (2026-03-01).'


def log(
    since: Annotated[str | None, typer.Option(metavar="WHEN", help=_WHEN)] = None,
    until: Annotated[str | None, typer.Option(metavar="WHEN", help="Likewise.")] = None,
    verdict: Annotated[
        Verdict | None, typer.Option(case_sensitive=False, help="Only mail sorted so.")
    ] = None,
    sender: Annotated[
        str, typer.Option("--sender", "--from", metavar="TEXT", help="Part of the sender.")
    ] = "",
    subject: Annotated[str, typer.Option(metavar="TEXT", help="Part of the subject.")] = "",
    limit: Annotated[
        int | None,
        typer.Option(
            "--limit", "-n", min=1, max=1_000_000, help="The newest N. Default: 50, or all with --since."
        ),
    ] = None,
    config: ConfigOption = None,
    account: AccountOption = None,
    as_json: JsonOption = False,
) -> None:
    """List what was sorted and learned, oldest first."""
    from hamkeep.config import load_config
    from hamkeep.store.records import Event

    def wanted(entry: "Entry") -> bool:
        sorted_so = verdict is None or (entry.event, entry.verdict) == (Event.SORTED, verdict)
        return sorted_so and mentions(entry.sender, sender) and mentions(entry.subject, subject)

    accounts = load_config(config).select(account)
    start = parse_moment(since, "--since") if since else None
    end = parse_moment(until, "--until") if until else None
    most = limit or (None if since else 50)
    found = find_entries(accounts, wanted, most and most + 1, start, end)
    shown = found[-most:] if most else found
    if as_json:
        print_json({"entries": [entry_json(name, entry) for name, entry in shown]})
    elif shown:
        print_entries(shown, name_accounts=len(accounts) > 1)
    else:
        note("No entries.")
    if len(shown) < len(found) and not limit:
        note("There are earlier entries; see them with --limit or --since.")


def find_entries(
    accounts: Sequence["Account"],
    wanted: Callable[["Entry"], bool],
    most: int | None,
    since: float | None = None,
    until: float | None = None,
) -> list[tuple[str, "Entry"]]:
    """The newest `most` of each account, with its name, oldest first."""
    from hamkeep.store.database import has_database
    from hamkeep.store.state import State

    found = []
    for account in accounts:
        if has_database(account.directory):
            with State(account.directory) as state:
                entries = islice(filter(wanted, state.history.between(since, until)), most)
                found += [(account.name, entry) for entry in entries]
    return sorted(found, key=lambda pair: (pair[1].at, pair[1].id))


def mentions(text: str, part: str) -> bool:
    return part.casefold() in text.casefold()


def who_and_what(entry: "Entry") -> tuple[str, str]:
    return printable(entry.sender, 36), printable(entry.subject, 60)


def print_entries(
    entries: Sequence[tuple[str, "Entry"]], *, name_accounts: bool = False, indent: str = ""
) -> None:
    from hamkeep.sorting.journal import describe

    rows = [
        (name, entry.id, local(entry.at), describe(entry) + " (undone)" * entry.undone, *who_and_what(entry))
        for name, entry in entries
    ]
    first = 0 if name_accounts else 1
    headings = ("Account", "Entry", "When", "What", "From", "Subject")
    print_table(headings[first:], [row[first:] for row in rows], indent)


def entry_json(account_name: str, entry: "Entry") -> dict[str, object]:
    from hamkeep.store.records import Event

    learned = entry.event == Event.LEARNED
    return {
        "account": account_name,
        "id": entry.id,
        "time": iso(entry.at),
        "event": entry.event,
        "verdict": None if learned else entry.verdict,
        "label": entry.verdict if learned else None,
        "score": entry.score,
        "reason": entry.reason,
        "folder": entry.folder,
        "moved_to": entry.target,
        "sender": entry.sender,
        "subject": entry.subject,
        "undone": entry.undone,
    }
