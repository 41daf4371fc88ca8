"""What a form asks for.

A button's `do` is VERB:ACCOUNT:WHAT. A verb alone applies to each `item` of the form, which is ACCOUNT:WHAT.
In a mark, a + after an entry's number adds all other mail that is held from its sender.
"""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, NamedTuple
from urllib.parse import unquote

from flask import abort, g, request

from hamkeep.api import Label
from hamkeep.app.blocked_mail import request_blocked_mail_move
from hamkeep.app.held import held_together
from hamkeep.app.lessons import drop_lesson, relabel_lesson
from hamkeep.app.list_entries import TooWide
from hamkeep.app.lists import add_sender, remove_sender
from hamkeep.app.mark import file_in, mark
from hamkeep.app.outcomes import await_server
from hamkeep.app.passes import ask_for_pass
from hamkeep.app.senders import mark_with_sender
from hamkeep.app.undo import undo_last
from hamkeep.config import Account
from hamkeep.errors import HamkeepError
from hamkeep.store.records import Entry
from hamkeep.terms import Verdict
from hamkeep.web.visit import current, number

MOST_ITEMS = 100
_PATIENCE_SECONDS = 1.0


class _Verb(NamedTuple):
    read: Callable[[str], Any]  # its WHAT
    act: Callable[[Account, Any], list[Entry] | Entry | None]


@dataclass
class Done:
    """Entries are named as ACCOUNT:NUMBER."""

    did: list[str] = field(default_factory=list)
    undid: list[str] = field(default_factory=list)
    unchanged: bool = False
    moving: bool = False  # a blocked sender's unread mail
    failures: list[str] = field(default_factory=list)


def perform() -> Done:
    verb, _, own = request.form.get("do", "").partition(":")
    items = [own] if own else list(dict.fromkeys(request.form.getlist("item")))
    if verb not in _VERBS or len(items) > MOST_ITEMS:
        abort(400, "That form makes no sense, so nothing was changed.")
    read, act = _VERBS[verb]
    # All are read first, so that one which is malformed or out of reach stops the whole form.
    named = (item.partition(":") for item in (_with_held_mail(items) if verb.startswith("mark-") else items))
    targets = [(current().account(name), read(what)) for name, _, what in named]
    done = Done(failures=[] if items else ["Tick at least one message first."])
    changed: dict[str, Account] = {}
    for account, what in targets:
        try:
            made = act(account, what)
        except HamkeepError as error:
            done.failures.append(str(error))
            continue
        changed[account.name] = account
        if verb == "undo":
            done.undid.append(f"{account.name}:{what}")
        else:
            entries = made if isinstance(made, list) else [made]
            done.did += [f"{account.name}:{entry.id}" for entry in entries if entry]
    if done.did:
        g.answers.add(current().nonce, done.did)
    done.moving = verb == "move-unread" and not done.failures
    done.unchanged = verb != "retry" and not (done.did or done.undid or done.moving or done.failures)
    _wake(changed.values())
    return done


def _with_held_mail(items: list[str]) -> list[str]:
    """As far as one Undo can reach. Once a sender is let in, a pass brings the rest of their mail."""
    together = cache(lambda name: held_together(current().account(name)))
    others = []
    for name, _, what in (item.removesuffix("+").partition(":") for item in items if item.endswith("+")):
        others += [f"{name}:{other}" for other in together(name).get(number(what), ())]
    return list(dict.fromkeys([*(item.removesuffix("+") for item in items), *others]))[:MOST_ITEMS]


def _wake(accounts: Iterable[Account]) -> None:
    asked_at = time.time()
    asked = [account for account in accounts if ask_for_pass(account)]
    if "X-Will-Poll" not in request.headers:  # the script looks again by itself
        deadline = time.monotonic() + _PATIENCE_SECONDS
        for account in asked:
            await_server(account, asked_at, deadline)


def lesson_key(text: str) -> bytes:
    try:
        return bytes.fromhex(text)
    except ValueError:
        abort(400, "That request names no lesson.")


def _entry_and_folder(what: str) -> tuple[int, str]:
    """The folder is percent-encoded, since the page shows no name exactly as it is."""
    entry_id, _, folder = what.partition(":")
    return number(entry_id), unquote(folder)


def _typed_sender(_what: str) -> str:
    return request.form.get("sender", "")


def _add_sender(account: Account, who: str, verdict: Verdict) -> Entry | None:
    try:
        return add_sender(account, who, verdict, confirmed=request.form.get("confirmed") == who)
    except TooWide:
        g.to_confirm = (verdict, who)  # the form comes back with a button that confirms it
        raise


def _verbs_for(label: Label) -> dict[str, _Verb]:
    return {
        f"mark-{label}": _Verb(number, partial(mark, label=label)),
        f"always-{label}": _Verb(number, partial(mark_with_sender, label=label)),
        f"relabel-{label}": _Verb(lesson_key, partial(relabel_lesson, label=label)),
        f"list-{label}": _Verb(_typed_sender, partial(_add_sender, verdict=Verdict(label))),
        f"unlist-{label}": _Verb(str, partial(remove_sender, verdict=Verdict(label))),
    }


_VERBS = {
    "undo": _Verb(number, undo_last),
    "retry": _Verb(str, lambda _account, _what: None),  # every action asks for a pass
    "move-unread": _Verb(str, request_blocked_mail_move),
    "file": _Verb(_entry_and_folder, lambda account, what: file_in(account, *what)),
    "drop": _Verb(lesson_key, drop_lesson),
    **_verbs_for(Label.HAM),
    **_verbs_for(Label.SPAM),
}
