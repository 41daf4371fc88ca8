"""What the flags of `init` ask for."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Request:
    """For one account or for a list. None is a flag that was not given."""

    provider: str | None
    host: str | None
    port: int | None
    security: str | None
    settings: dict[str, Any]  # keys of the account that need no working out
    digest: bool | None
    web: bool | None
    keyring: bool
    may_ask: bool


@dataclass(frozen=True)
class Person:
    """The flags that fit only a single account."""

    address: str | None
    name: str | None
    username: str | None
    password_stdin: bool
    client_id: str | None
    client_secret_env: str | None
    oauth: dict[str, str | None]  # the flow and the endpoints
    scope: str | None
    preview: bool | None


def absolute(path: Path | None) -> str | None:
    return os.path.abspath(os.path.expanduser(path)) if path else None  # noqa: PTH100, PTH111
