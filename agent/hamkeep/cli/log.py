"""`log`, and how the other commands show an entry."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from hamkeep.cli.options import AccountOption, ConfigOption, JsonOption
from hamkeep.cli.output import note, print_json, print_table
from hamkeep.cli.times import iso, local, parse_moment
from hamkeep.printable import printable
from hamkeep.terms import LIST_NAMES, Verdict

if TYPE_CHECKING:
    from hamkeep.store.records import Entry

_USUAL_LIMIT = 50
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
    search: Annotated[str, typer.Option(metavar="TEXT", help="Part of either.")] = "",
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
    from hamkeep.app.log import Search, read_log
    from hamkeep.config import load_config

    accounts = load_config(config).select(account)
    start = parse_moment(since, "--since") if since else None
    end = parse_moment(until, "--until") if until else None
    wanted = Search(search, sender, subject, verdict, since=start, until=end)
    page = read_log(accounts, wanted, limit or (None if since else _USUAL_LIMIT))
    shown = page.entries[::-1]
    if as_json:
        print_json({"entries": [entry_json(name, entry) for name, entry in shown]})
    elif shown:
        print_entries(shown, name_accounts=len(accounts) > 1)
    else:
        note("No entries.")
    if page.earlier and not limit:
        note("There are earlier entries; see them with --limit or --since.")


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

    learned, listed = entry.event in (Event.LEARNED, Event.MARKED), entry.event == Event.LISTED
    return {
        "account": account_name,
        "id": entry.id,
        "time": iso(entry.at),
        "event": entry.event,
        "verdict": None if learned or listed else entry.verdict,
        "label": entry.verdict if learned else None,
        "list": LIST_NAMES[entry.verdict] if listed and entry.verdict else None,
        "score": entry.score,
        "reason": entry.reason,
        "folder": entry.folder,
        "moved_to": entry.target,
        "filed_in": entry.filed_in,
        "filing_reason": entry.filing_reason,
        "sender": entry.sender,
        "subject": entry.subject,
        "undone": entry.undone,
    }
