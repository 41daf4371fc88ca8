"""Every setting and its default. Durations are in seconds."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, SecretStr, model_validator

from hamkeep.config.values import (
    AnyCase,
    Duration,
    FilePath,
    Host,
    Interval,
    Line,
    Lines,
    Listen,
    OneOrMore,
    OrFalse,
    OrNone,
    OrOff,
    PublicUrl,
    Senders,
    is_loopback,
    split_listen,
)
from hamkeep.errors import UsageError
from hamkeep.terms import Verdict

DAY = 86400.0
PASSWORD_KEYS = ("password", "password_env", "password_file", "password_command", "oauth")
_MOST_NAMED = 5  # accounts in one error
ClassifierOptions = Mapping[str, Mapping[str, Any]]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    def check(self) -> None:
        """Raise ValueError if keys contradict each other. This runs again once a table has inherited."""

    @model_validator(mode="after")
    def _checked(self) -> Self:
        self.check()
        return self


class FilterSettings(Table):
    classifiers: Annotated[tuple[Annotated[str, AnyCase], ...], OneOrMore, Field(min_length=1)] = (
        "fisher",
        "chain",
        "markov",
        "logistic",
        "identity",
    )
    false_positive_budget: float = Field(default=0.001, gt=0, le=0.1)
    spam_cutoff: Annotated[float | None, OrFalse] = Field(default=None, gt=0, lt=1)
    ham_cutoff: Annotated[float | None, OrFalse] = Field(default=None, gt=0, lt=1)
    settling_period: Duration = 7 * DAY
    allow: Senders = ()
    block: Senders = ()

    def check(self) -> None:
        if self.ham_cutoff and self.spam_cutoff and self.ham_cutoff > self.spam_cutoff:
            raise ValueError("ham_cutoff is above spam_cutoff; swap them")
        if len(set(self.classifiers)) < len(self.classifiers):
            raise ValueError("classifiers holds a name twice; remove one")
        if both := sorted(set(self.allow).intersection(self.block)):
            raise ValueError(f"{both[0]} is in both allow and block; remove one")

    def listed_senders(self) -> dict[str, Verdict]:
        """Return `allow` and `block` together: an allowed sender's verdict is ham, a blocked one's spam."""
        return dict.fromkeys(self.allow, Verdict.HAM) | dict.fromkeys(self.block, Verdict.SPAM)


class FolderSettings(Table):
    """Overrides for the roles that hamkeep finds by itself."""

    inbox: Lines = ()
    spam: Annotated[Line | None, OrFalse] = None
    also_spam: Lines = ()
    unsure: Annotated[Line | None, OrFalse] = None
    trash: Lines = ()
    sent: Lines = ()
    drafts: Lines = ()
    kept: Lines = ()
    ignored: Lines = ()

    def named(self) -> list[tuple[str, str]]:
        """Each folder that is named, with the key that names it."""
        return [
            (name, key)
            for key, names in self
            for name in ([names] if isinstance(names, str) else names or ())
        ]

    def check(self) -> None:
        keys = {"inbox": "inbox"}
        for name, key in self.named():
            if (other := keys.setdefault(name.casefold(), key)) != key:
                raise ValueError(f"{name} cannot be both {other} and {key}; choose another folder")


class OAuthSettings(Table):
    """Endpoints, scope and flow default to those of `provider`, and that to the host's."""

    client_id: Line = ""  # required, here or in [defaults]
    client_secret: Annotated[SecretStr | None, OrFalse] = None
    provider: Annotated[Literal["google", "microsoft"] | None, AnyCase] = None
    flow: Annotated[Literal["device", "redirect"] | None, AnyCase] = None
    scope: Line | None = None
    authorization_url: Line | None = None
    device_url: Line | None = None
    token_url: Line | None = None


class AccountTable(Table):
    """[accounts.NAME], or [defaults]. One of the two must give `host` and `username`."""

    host: Host = ""
    username: Line = ""
    port: Annotated[int | None, OrFalse] = Field(default=None, ge=1, le=65535)
    security: Annotated[Literal["tls", "starttls", "none"], AnyCase] = "tls"
    ca_file: Annotated[FilePath | None, OrFalse] = None
    master_user: Annotated[Line | None, OrFalse] = None
    password: Annotated[SecretStr | None, OrFalse] = None
    password_env: Annotated[Line | None, OrFalse] = None
    password_file: Annotated[FilePath | None, OrFalse] = None
    password_command: Annotated[Line | tuple[str, ...] | None, OrFalse] = None
    oauth: Annotated[OAuthSettings | None, OrFalse] = None
    poll_interval: Interval = 60.0
    timeout: Interval = 60.0
    authserv_id: Lines = ()
    digest: Annotated[Interval | None, OrFalse, OrOff] = None
    digest_to: Annotated[Line | None, OrFalse] = None
    mark_spam_read: bool = False
    hold_strangers: bool = False
    file_into: Annotated[Lines, OrNone] = ()
    filing_precision: float = Field(default=0.95, ge=0.5, lt=1)
    filer: Annotated[Line, AnyCase] = "ranker"
    folders: FolderSettings = Field(default_factory=FolderSettings)
    filter: FilterSettings = Field(default_factory=FilterSettings)
    classifiers: ClassifierOptions = {}
    filers: ClassifierOptions = {}

    def check(self) -> None:
        if self.security == "none" and self.host and not is_loopback(self.host):
            raise ValueError(
                f'security = "none" would send your password to {self.host} in the clear; use "tls"'
            )
        if len(given := [key for key in PASSWORD_KEYS if getattr(self, key) is not None]) > 1:
            raise ValueError(f"{' and '.join(given)} are both set; keep one")
        if self.master_user and self.oauth:
            raise ValueError("master_user and oauth are both set; a master user logs in with a password")


class WebSettings(Table):
    listen: Listen = "127.0.0.1:8025"
    public_url: PublicUrl | None = None

    @property
    def host(self) -> str:
        """An IPv6 address comes without its brackets."""
        return split_listen(self.listen)[0]

    @property
    def port(self) -> int:
        return split_listen(self.listen)[1]

    @property
    def url(self) -> str:
        """Where a browser finds the page, with no slash at the end."""
        return self.public_url or f"http://{self.listen}"

    def check(self) -> None:
        if not is_loopback(self.host) and not self.url.startswith("https:"):
            raise ValueError(
                f"listening on {self.host} would show private mail to the network in the clear; listen on "
                "127.0.0.1, or put a proxy in front and give its https address as public_url"
            )


class SpamdSettings(Table):
    listen: Line


LogLevel = Literal["debug", "info", "warning", "error"]
LogFormat = Literal["text", "json"]


class FileTable(Table):
    state_dir: FilePath | None = None
    stale_after: Interval = DAY
    log_level: Annotated[LogLevel, AnyCase] = "info"
    log_format: Annotated[LogFormat, AnyCase] = "text"
    workers: int = Field(default=4, ge=1, strict=True)
    web: WebSettings | None = None
    spamd: SpamdSettings | None = None
    filter: FilterSettings = Field(default_factory=FilterSettings)
    classifiers: ClassifierOptions = {}
    filers: ClassifierOptions = {}
    defaults: AccountTable = Field(default_factory=AccountTable)
    accounts: Mapping[str, AccountTable] = {}


class Account(AccountTable):
    """An account's table, with what it inherits from the rest of the file filled in."""

    name: str
    port: int
    config_file: Path
    directory: Path  # holds all that hamkeep stores for this account
    digest_receiver: "Account | None" = None  # the one that `digest_to` names

    @property
    def models(self) -> Path:
        return self.directory / "models"

    @property
    def address(self) -> str:
        """Whose mailbox it is, in lower case: without Dovecot's `*master`, or Stalwart's `%master`."""
        # A % with no @ before it stays, since some hosts write their users as `name%domain`.
        name, at, domain = self.username.partition("*")[0].lower().partition("@")
        return name + at + domain.partition("%")[0]


@dataclass(frozen=True)
class Config:
    path: Path
    digest: str  # of the file's text
    state_dir: Path
    stale_after: float
    log_level: LogLevel
    log_format: LogFormat
    workers: int  # how many accounts are worked at once
    web: WebSettings | None
    spamd: SpamdSettings | None
    filter: FilterSettings  # [filter], with [defaults.filter] over it
    classifiers: ClassifierOptions
    defaults: AccountTable
    accounts: Mapping[str, Account]

    def select(self, wanted: str | None) -> list[Account]:
        """The account with that name or address, or all of them."""
        if not self.accounts:
            raise UsageError(f"{self.path}: there is no [accounts.NAME] table; add one with `hamkeep init`")
        return list(self.accounts.values()) if wanted is None else [self._find(wanted)]

    def select_one(self, wanted: str | None) -> Account:
        first, *others = self.select(wanted)
        if others:
            raise UsageError(f"choose an account with --account: {_some(self.accounts)}")
        return first

    def _find(self, wanted: str) -> Account:
        if wanted in self.accounts:
            return self.accounts[wanted]
        key, accounts = wanted.strip().lower(), self.accounts.values()
        found = [each for each in accounts if each.name.lower() == key] or [
            each for each in accounts if key in (each.address, each.username.lower())
        ]
        if len(found) == 1:
            return found[0]
        if found:
            names = _some(each.name for each in found)
            raise UsageError(f"{self.path}: several accounts have the address {wanted}; name one of {names}")
        close = difflib.get_close_matches(key, {*self.accounts, *(each.address for each in accounts)}, 1, 0.8)
        hint = f"did you mean {close[0]}?" if close else f"there is {_some(self.accounts)}"
        raise UsageError(f"{self.path}: no account is named {wanted}; {hint}")


def _some(names: Iterable[str]) -> str:
    listed = list(names)
    more = len(listed) - _MOST_NAMED
    return ", ".join(listed[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
