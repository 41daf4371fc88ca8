"""`lessons`."""

from typing import TYPE_CHECKING, Annotated

import typer

from hamkeep.cli.options import AccountOption, ConfigOption, JsonOption
from hamkeep.cli.output import note, print_json, print_table, progress
from hamkeep.cli.times import iso, local
from hamkeep.printable import printable
from hamkeep.terms import Source

if TYPE_CHECKING:
    from hamkeep.sorting.lessons import Listed

_USUAL_LIMIT = 50
_WHY = {
    Source.USER: "you moved it",
    Source.TRAINED: "you trained it",
    Source.FOUND: "found at the first run",
    Source.UNREAD: "kept unread",
    Source.DELETED: "deleted unread",
    Source.KEPT: "read and kept",
    Source.PROVIDER: "your provider junked it",
    Source.VERDICT: "left in the spam folder",
}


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
    from hamkeep.config import load_config
    from hamkeep.learning.registry import check_classifiers
    from hamkeep.sorting.lessons import list_lessons

    accounts = load_config(config).select(account)
    most = limit or (None if suspect else _USUAL_LIMIT)
    found: list[tuple[str, Listed]] = []
    for chosen in accounts:
        check_classifiers(chosen)
        listed = list_lessons(chosen, only_suspect=suspect, most=most and most + 1, progress=progress)
        found += [(chosen.name, one) for one in listed]
    found.sort(key=lambda pair: pair[1].lesson.at)
    shown = found[-most:] if most else found
    if as_json:
        print_json({"lessons": [_as_json(name, one) for name, one in shown]})
    elif not shown:
        note("No lesson looks wrong." if suspect else "No lessons.")
    else:
        first = 0 if len(accounts) > 1 else 1
        headings = ("Account", "When", "Label", "Why", "Now in", "From", "Subject")
        print_table(headings[first:], [_row(name, one)[first:] for name, one in shown])
        if suspect:
            note("Drag each to where it belongs. If it is there already, drag it to Unsure and later back.")
    if len(shown) < len(found) and not limit:
        note("There are earlier lessons; see them with --limit.")


def _row(name: str, one: "Listed") -> tuple[str, ...]:
    from hamkeep.learning.suspects import Doubt

    against = {Doubt.CORRECTIONS: "your word on its sender", Doubt.LESSONS: "the other lessons"}
    why = _WHY[one.lesson.source] + (
        f"; set aside, as it goes against {against[one.doubt]}" if one.doubt else ""
    )
    who, what = printable(one.sender, 36), printable(one.subject, 60)
    return name, local(one.lesson.at), one.lesson.label, why, one.folder or "", who, what


def _as_json(name: str, one: "Listed") -> dict[str, object]:
    return {
        "account": name,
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
