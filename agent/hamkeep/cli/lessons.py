"""`lessons`."""

from typing import TYPE_CHECKING, Annotated

import typer

from hamkeep.cli.options import AccountOption, ConfigOption, JsonOption
from hamkeep.cli.output import note, print_json, print_table, progress
from hamkeep.cli.times import iso, local
from hamkeep.printable import printable

if TYPE_CHECKING:
    from hamkeep.app.lessons import Listed

_USUAL_LIMIT = 50


def lessons(
    suspect: Annotated[
        bool, typer.Option("--suspect", help="Only those whose label looks wrong, and which are set aside.")
    ] = False,
    limit: Annotated[
        int | None,
        typer.Option(
            "--limit", "-n", min=1, max=1_000_000, help="The newest N. Default: 50, or all with --suspect."
        ),
    ] = None,
    config: ConfigOption = None,
    account: AccountOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the messages that it has learned from, oldest first."""
    from hamkeep.app.lessons import list_lessons
    from hamkeep.config import load_config

    accounts = load_config(config).select(account)
    most = limit or (None if suspect else _USUAL_LIMIT)
    found = list_lessons(accounts, only_suspect=suspect, most=most, progress=progress)
    if as_json:
        print_json({"lessons": [_as_json(one) for one in found.lessons]})
    elif not found.lessons:
        note("No lesson looks wrong." if suspect else "No lessons.")
    else:
        first = 0 if len(accounts) > 1 else 1
        headings = ("Account", "When", "Label", "Why", "Now in", "From", "Subject")
        print_table(headings[first:], [_row(one)[first:] for one in found.lessons])
        if suspect:
            note("Drag each to where it belongs. If it is there already, drag it to Unsure and later back.")
    if found.has_earlier and not limit:
        note("There are earlier lessons; see them with --limit.")


def _row(one: "Listed") -> tuple[str, ...]:
    who, what = printable(one.sender, 36), printable(one.subject, 60)
    return one.account, local(one.lesson.at), one.lesson.label, one.why, one.folder or "", who, what


def _as_json(one: "Listed") -> dict[str, object]:
    return {
        "account": one.account,
        "number": one.lesson.number,
        "time": iso(one.lesson.at),
        "label": one.lesson.label,
        "source": one.lesson.source,
        "suspect": one.doubt is not None,
        "contradicted_by": one.doubt,
        "folder": one.folder,
        "sender": one.sender,
        "subject": one.subject,
    }
