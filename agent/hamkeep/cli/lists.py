"""`allow` and `block`."""

from typing import TYPE_CHECKING, Annotated

import typer

from hamkeep.cli.options import AccountOption, ConfigOption, JsonOption
from hamkeep.cli.output import note, print_json, print_table, say
from hamkeep.errors import HamkeepError, UsageError
from hamkeep.terms import LIST_NAMES, Verdict

if TYPE_CHECKING:
    from pathlib import Path

    from hamkeep.config import Account

WhoArgument = Annotated[
    str | None,
    typer.Argument(help="An address, or a domain with its subdomains. Without it, the list is shown."),
]
RemoveOption = Annotated[bool, typer.Option("--remove", help="Take it off the list.")]


def allow(
    who: WhoArgument = None,
    remove: RemoveOption = False,
    config: ConfigOption = None,
    account: AccountOption = None,
    as_json: JsonOption = False,
) -> None:
    """Keep a sender's mail in the inbox, from the next message on."""
    _command(Verdict.HAM, who, remove, config, account, as_json)


def block(
    who: WhoArgument = None,
    remove: RemoveOption = False,
    config: ConfigOption = None,
    account: AccountOption = None,
    as_json: JsonOption = False,
) -> None:
    """Move a sender's mail to the spam folder, from the next message on."""
    _command(Verdict.SPAM, who, remove, config, account, as_json)


def _command(
    verdict: Verdict, who: str | None, remove: bool, config: "Path | None", account: str | None, as_json: bool
) -> None:
    from hamkeep.app.lists import read_sender
    from hamkeep.config import load_config

    if who is None and remove:
        raise UsageError("name the address or domain to remove")
    accounts = load_config(config).select(account)
    if who is None:
        _show(accounts, verdict, as_json)
    else:
        _change(accounts, read_sender(who), verdict, remove, as_json)


def _show(accounts: list["Account"], verdict: Verdict, as_json: bool) -> None:
    from hamkeep.app.lists import listed_senders

    rows = [(each.name, one) for each in accounts for one in listed_senders(each) if one.verdict == verdict]
    if as_json:
        senders = [{"account": name, "sender": one.sender, "in_file": one.in_file} for name, one in rows]
        print_json({"list": LIST_NAMES[verdict], "senders": senders})
    elif rows:
        first = 0 if len(accounts) > 1 else 1
        cells = [(name, one.sender, "configuration" if one.in_file else "command") for name, one in rows]
        print_table(("Account", "Sender", "Set by")[first:], [row[first:] for row in cells])
    else:
        note(f"The {LIST_NAMES[verdict]} list is empty.")


def _change(accounts: list["Account"], sender: str, verdict: Verdict, remove: bool, as_json: bool) -> None:
    from hamkeep.app.lists import add_sender, caveat, remove_sender

    name = LIST_NAMES[verdict]
    done, needless = ("taken off", "was not on") if remove else ("added to", "is already on")
    if len(accounts) > 1:
        note(f"This applies to all {len(accounts):,} accounts; --account chooses one.")
    changes, failures = [], []
    for each in accounts:
        try:
            entry = (remove_sender if remove else add_sender)(each, sender, verdict)
        except HamkeepError as error:
            if len(accounts) == 1:
                raise
            failures.append(f"{each.name}: {error}")
            continue
        remark = caveat(each, sender, verdict, removed=remove)
        changes.append({"account": each.name, "sender": sender, "entry": entry and entry.id, "note": remark})
        if not as_json:
            what = f"{done} the {name} list (entry {entry.id})" if entry else f"{needless} the {name} list"
            say(f"{each.name}: {sender} {what}.")
            if remark:
                note(f"{each.name}: {remark}.")
    if as_json:
        print_json({"list": name, "changes": changes})
    if failures:
        raise HamkeepError(*failures)
