"""`allow` and `block`."""

from collections import defaultdict
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from hamkeep.cli.options import AccountOption, ConfigOption, JsonOption, YesOption
from hamkeep.cli.output import insist, note, print_json, print_table, progress, say
from hamkeep.cli.questions import confirm, has_terminal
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
_MOST_NAMED = 5


class _Request(NamedTuple):
    verdict: Verdict
    remove: bool
    yes: bool
    move: bool | None  # None to ask
    as_json: bool


def allow(
    who: WhoArgument = None,
    remove: RemoveOption = False,
    yes: YesOption = False,
    config: ConfigOption = None,
    account: AccountOption = None,
    as_json: JsonOption = False,
) -> None:
    """Keep a sender's mail in the inbox, from the next message on."""
    _command(_Request(Verdict.HAM, remove, yes, False, as_json), who, config, account)


def block(
    who: WhoArgument = None,
    remove: RemoveOption = False,
    move: Annotated[
        bool | None,
        typer.Option("--move/--no-move", help="Also move their unread mail from the inbox. Default: ask."),
    ] = None,
    yes: YesOption = False,
    config: ConfigOption = None,
    account: AccountOption = None,
    as_json: JsonOption = False,
) -> None:
    """Move a sender's mail to the spam folder, from the next message on."""
    if move and (remove or who is None):
        raise UsageError("--move goes with an address or a domain to block")
    _command(_Request(Verdict.SPAM, remove, yes, move, as_json), who, config, account)


def _command(request: _Request, who: str | None, config: "Path | None", account: str | None) -> None:
    from hamkeep.app.list_entries import read_sender
    from hamkeep.config import load_config

    if who is None and request.remove:
        raise UsageError("name the address or domain to remove")
    accounts = load_config(config).select(account)
    if who is None:
        _show(accounts, request.verdict, request.as_json)
        return
    sender = read_sender(who)
    if len(accounts) > 1:
        note(f"This applies to all {len(accounts):,} accounts; --account chooses one.")
    if not request.remove and not request.yes:
        _confirm_if_wide(accounts, sender, request.verdict)
    _change(accounts, sender, request)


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


def _confirm_if_wide(accounts: list["Account"], sender: str, verdict: Verdict) -> None:
    from hamkeep.app.list_entries import TooWide, check_entry

    warnings: dict[str, list[str]] = defaultdict(list)
    for each in accounts:
        try:
            check_entry(each, sender, verdict)
        except TooWide as warning:
            warnings[str(warning)].append(each.name)
        except HamkeepError:
            continue  # the change itself reports it
    for text, names in warnings.items():
        note(f"{text}." if len(names) == len(accounts) else f"{_some(names)}: {text}.")
    if warnings:
        insist(f"{LIST_NAMES[verdict].capitalize()} {sender}?")


def _change(accounts: list["Account"], sender: str, request: _Request) -> None:
    changes: list[dict[str, object]] = []
    failures: dict[str, list[str]] = defaultdict(list)
    status = 0
    for each in accounts:
        try:
            changes.append(change := _change_one(each, sender, request))
            if request.verdict == Verdict.SPAM and not request.remove:
                change["moved"] = _move_unread(each, sender, request, alone=len(accounts) == 1)
        except HamkeepError as error:
            failures[str(error)].append(each.name)
            status = max(status, error.exit_code)
    if request.as_json and changes:
        print_json({"list": LIST_NAMES[request.verdict], "changes": changes})
    if failures:
        lines = [
            text if len(names) == len(accounts) else f"{_some(names)}: {text}"
            for text, names in failures.items()
        ]
        raise (UsageError if status == UsageError.exit_code and not changes else HamkeepError)(*lines)


def _change_one(account: "Account", sender: str, request: _Request) -> dict[str, object]:
    from hamkeep.app.lists import add_sender, caveat, remove_sender

    verdict, name = request.verdict, LIST_NAMES[request.verdict]
    if request.remove:
        entry = remove_sender(account, sender, verdict)
    else:
        entry = add_sender(account, sender, verdict, confirmed=True)
    done, needless = ("taken off", "was not on") if request.remove else ("added to", "is already on")
    remark = caveat(account, sender, verdict, removed=request.remove)
    if not request.as_json:
        what = f"{done} the {name} list (entry {entry.id})" if entry else f"{needless} the {name} list"
        say(f"{account.name}: {sender} {what}.")
        if remark:
            note(f"{account.name}: {remark}.")
    return {"account": account.name, "sender": sender, "entry": entry and entry.id, "note": remark}


def _move_unread(account: "Account", sender: str, request: _Request, *, alone: bool) -> int:
    """Returns how many messages it moved. A script's `block` reaches the server only with --move."""
    from hamkeep.app.blocked_mail import find_blocked_mail, has_seen_the_inbox, move_blocked_mail
    from hamkeep.app.lists import has_mail_in_inbox

    if request.move is False or not has_seen_the_inbox(account):
        if request.move:
            note(f"{account.name}: nothing was moved; repeat this after its first run.")
        return 0
    may_ask = has_terminal() and not (request.yes or request.as_json)
    if request.move:
        keys = find_blocked_mail(account, sender)
    elif may_ask and (alone or has_mail_in_inbox(account, sender)):  # not a login to each of a thousand
        try:
            keys = find_blocked_mail(account, sender)
        except HamkeepError as error:  # the block holds all the same
            note(f"{account.name}: could not look for their unread mail: {error}")
            return 0
        if not keys or not confirm(f"Move their {_messages(len(keys))} from the inbox to spam?"):
            return 0
    else:
        if has_mail_in_inbox(account, sender):
            note(f"{account.name}: the inbox has mail from them; add --move to move what is unread.")
        return 0
    moved = len(move_blocked_mail(account, sender, set(keys), progress)) if keys else 0
    if not request.as_json:
        say(f"{account.name}: moved {_messages(moved)} to the spam folder.")
    return moved


def _messages(count: int) -> str:
    return f"{count:,} unread message{'s' * (count != 1)}"


def _some(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= _MOST_NAMED else f"{len(names):,} accounts"
