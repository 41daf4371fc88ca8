"""Every setting and its default. Durations are in seconds."""

from collections.abc import Mapping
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
    OneOrMore,
    Senders,
    is_loopback,
)
from hamkeep.errors import UsageError

DAY = 86400.0
ClassifierOptions = Mapping[str, Mapping[str, Any]]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class FilterSettings(Table):
    classifiers: Annotated[tuple[Annotated[str, AnyCase], ...], OneOrMore, Field(min_length=1)] = (
        "fisher",
        "chain",
        "markov",
        "logistic",
        "identity",
    )
    false_positive_budget: float = Field(default=0.001, gt=0, le=0.1)
    spam_cutoff: float | None = Field(default=None, gt=0, lt=1)
    ham_cutoff: float | None = Field(default=None, gt=0, lt=1)
    settling_period: Duration = 7 * DAY
    allow: Senders = ()
    block: Senders = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.ham_cutoff and self.spam_cutoff and self.ham_cutoff > self.spam_cutoff:
            raise ValueError("ham_cutoff is above spam_cutoff; swap them")
        if len(set(self.classifiers)) < len(self.classifiers):
            raise ValueError("classifiers holds a name twice; remove one")
        if both := sorted(set(self.allow) & set(self.block)):
            raise ValueError(f"{both[0]} is in both allow and block; remove one")
        return self


class FolderSettings(Table):
    """Overrides for the roles that hamkeep finds by itself."""

    inbox: Lines = ()
    spam: Line | None = None
    also_spam: Lines = ()
    unsure: Line | None = None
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

    @model_validator(mode="after")
    def _one_role_each(self) -> Self:
        keys = {"inbox": "inbox"}
        for name, key in self.named():
            if (other := keys.setdefault(name.casefold(), key)) != key:
                raise ValueError(f"{name} cannot be both {other} and {key}; choose another folder")
        return self


class OAuthSettings(Table):
    """Endpoints, scope and flow default to those of `provider`, and that to the host's."""

    client_id: Line
    client_secret: SecretStr | None = None
    provider: Annotated[Literal["google", "microsoft"] | None, AnyCase] = None
    flow: Annotated[Literal["device", "redirect"] | None, AnyCase] = None
    scope: Line | None = None
    authorization_url: Line | None = None
    device_url: Line | None = None
    token_url: Line | None = None


class AccountTable(Table):
    host: Host
    username: Line
    port: int | None = Field(default=None, ge=1, le=65535)
    security: Annotated[Literal["tls", "starttls", "none"], AnyCase] = "tls"
    ca_file: FilePath | None = None
    password: SecretStr | None = None
    password_env: Line | None = None
    password_file: FilePath | None = None
    password_command: Line | tuple[str, ...] | None = None
    oauth: OAuthSettings | None = None
    poll_interval: Interval = 60.0
    timeout: Interval = 60.0
    authserv_id: Lines = ()
    folders: FolderSettings = Field(default_factory=FolderSettings)
    filter: FilterSettings = Field(default_factory=FilterSettings)
    classifiers: ClassifierOptions = {}

    @model_validator(mode="after")
    def _safe(self) -> Self:
        if self.security == "none" and not is_loopback(self.host):
            raise ValueError(
                f'security = "none" would send your password to {self.host} in the clear; use "tls"'
            )
        ways = ("password", "password_env", "password_file", "password_command", "oauth")
        if len(given := [way for way in ways if getattr(self, way) is not None]) > 1:
            raise ValueError(f"{' and '.join(given)} are both set; keep one")
        return self


class FileTable(Table):
    state_dir: FilePath | None = None
    stale_after: Interval = DAY
    filter: FilterSettings = Field(default_factory=FilterSettings)
    classifiers: ClassifierOptions = {}
    accounts: Mapping[str, AccountTable] = {}


class Account(AccountTable):
    """An account's table, with what it inherits from the rest of the file filled in."""

    name: str
    port: int
    config_file: Path
    directory: Path  # holds all that hamkeep stores for this account

    @property
    def models(self) -> Path:
        return self.directory / "models"


@dataclass(frozen=True)
class Config:
    path: Path
    state_dir: Path
    stale_after: float
    filter: FilterSettings
    classifiers: ClassifierOptions
    accounts: Mapping[str, Account]

    def select(self, name: str | None) -> list[Account]:
        """The named account, or all of them."""
        if not self.accounts:
            raise UsageError(f"{self.path}: there is no [accounts.NAME] table; add one with `hamkeep init`")
        if name is None:
            return list(self.accounts.values())
        if name not in self.accounts:
            raise UsageError(f"{self.path}: no account is named {name}; there is {', '.join(self.accounts)}")
        return [self.accounts[name]]

    def select_one(self, name: str | None) -> Account:
        first, *others = self.select(name)
        if others:
            raise UsageError(f"choose an account with --account: {', '.join(self.accounts)}")
        return first
