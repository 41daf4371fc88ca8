"""One signed-in request. Every account that a request names is looked up here, and nowhere else."""

import re
from dataclasses import dataclass, field
from typing import Any

from flask import abort, g, request, url_for

from hamkeep.config import Account

MOST_TOGETHER = 12  # accounts on one screen of mail: each is a database to open
_SCREEN_ARGUMENTS = ("account", "page", "held", "search", "show", "before", "find", "all", "back")


@dataclass(frozen=True)
class Visit:
    accounts: dict[str, Account]  # all that the sign-in reaches
    nonce: str = field(repr=False)  # names the session, and its forms repeat it

    def account(self, name: str) -> Account:
        """Somebody else's looks just like one that does not exist."""
        if name not in self.accounts:
            abort(
                404, "There is no such account here. A browser reaches those of the last link that it opened."
            )
        return self.accounts[name]

    @property
    def chosen(self) -> list[Account]:
        """Those that the screen is about."""
        name = (request.view_args or {}).get("name") or request.args.get("account")
        return [self.account(name)] if name else list(self.accounts.values())

    @property
    def narrowed_to(self) -> str | None:
        """The one that was picked among several."""
        return self.chosen[0].name if len(self.chosen) < len(self.accounts) else None

    @property
    def is_crowded(self) -> bool:
        return len(self.accounts) > MOST_TOGETHER

    def here(self, **changes: Any) -> str:
        """This screen's address, without the result of any earlier action."""
        assert request.endpoint
        return url_for(request.endpoint, **(_kept() | (request.view_args or {}) | changes))

    def details(self, endpoint: str, **values: Any) -> str:
        """The address of a screen about one message, which remembers the list that led to it."""
        assert request.endpoint
        origin: dict[str, Any] = {"back": request.endpoint.rpartition(".")[2]}
        return url_for(endpoint, **(origin | _kept() | values))

    def back(self, screen: str) -> str:
        """The address of that list, as it was searched and paged."""
        return url_for(f"screens.{screen}", **(_kept() | {"back": None}))


def _kept() -> dict[str, Any]:
    return {name: request.args[name] for name in _SCREEN_ARGUMENTS if request.args.get(name)}


def current() -> Visit:
    visit: Visit = g.visit
    return visit


def as_number(text: str) -> int | None:
    """One that SQLite can hold."""
    return int(text) if re.fullmatch(r"[1-9][0-9]{0,14}", text) else None


def number(text: str) -> int:
    return as_number(text) or abort(400, "A number in that request makes no sense.")
