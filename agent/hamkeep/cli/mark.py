"""`mark`."""

from typing import TYPE_CHECKING, Annotated

import typer

from hamkeep.cli.log import entry_json
from hamkeep.cli.options import AccountOption, ConfigOption, JsonOption
from hamkeep.cli.output import print_json, progress, say
from hamkeep.errors import HamkeepError, UsageError

if TYPE_CHECKING:
    from hamkeep.app.outcomes import Outcome


def mark(
    entry: Annotated[int, typer.Argument(min=1, max=2**53, help="A number from `hamkeep log`.")],
    label: Annotated[str, typer.Argument(metavar="ham|spam", help="What the message really is.")],
    config: ConfigOption = None,
    account: AccountOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say what a message is. As when you drag it, it is moved and learned."""
    from hamkeep.api import Label
    from hamkeep.app.mark import mark_and_wait
    from hamkeep.config import load_config

    if label.lower() not in list(Label):
        raise UsageError(f"{label} is not a label; write ham or spam")
    chosen = load_config(config).select_one(account)
    marked, trouble = mark_and_wait(chosen, entry, Label(label.lower()), progress)
    if as_json:
        result = {"folder": marked.folder, "learned": marked.learned, "waiting": marked.waiting}
        print_json({"entry": entry_json(chosen.name, marked.entry), **result})
    if marked.waiting:
        left = "learned, and the message is moved" if marked.learned else "saved, and is carried out"
        raise HamkeepError(
            *([str(trouble)] if trouble else []),
            f"your mark (entry {marked.entry.id}) is {left} at the next pass that can",
        )
    if marked.entry.undone:
        raise HamkeepError("the message was moved or deleted just now, and that counts instead of the mark")
    if not marked.learned:
        raise HamkeepError("the server will not hand that message over, so it was neither moved nor learned")
    if not as_json:
        say(_describe(marked))


def _describe(marked: "Outcome") -> str:
    entry = marked.entry
    lesson = f"learned as {entry.verdict}" if entry.lesson else f"already learned as {entry.verdict}"
    if marked.folder is None:
        place = "It is no longer on the server"
    else:
        place = f"{'Moved to' if entry.target else 'Left in'} {marked.folder}"
    return f"{place}; {lesson} (entry {entry.id})."
