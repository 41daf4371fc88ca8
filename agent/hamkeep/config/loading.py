"""Finding and reading the configuration file, and saying what is wrong with it."""

import difflib
import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, get_args

import platformdirs
import tomli
from pydantic import BaseModel, ValidationError

from hamkeep.config.inheritance import Contradiction, MergedOptions, inherit
from hamkeep.config.settings import Account, AccountTable, Config, FileTable, FilterSettings, WebSettings
from hamkeep.config.values import usual_port
from hamkeep.errors import UsageError

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

Model = TypeVar("Model", bound=BaseModel)
_MOST_FAULTS = 10  # a script can repeat one mistake in a thousand accounts


def config_path(given: Path | None = None) -> Path:
    chosen = given or os.environ.get("HAMKEEP_CONFIG")
    if chosen:
        return Path(chosen).expanduser().absolute()
    return platformdirs.user_config_path("hamkeep", appauthor=False) / "config.toml"


def load_config(given: Path | None = None) -> Config:
    path = config_path(given)
    try:
        text = path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise UsageError(f"{path}: no such file; run `hamkeep init`, or name one with --config") from None
    except OSError as error:
        raise UsageError(f"{path}: cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path}: this is not UTF-8 text; save it as UTF-8") from None
    return parse_config(text, path)


def parse_config(text: str, path: Path) -> Config:
    """The settings that `text` would give if it were the file at `path`."""
    try:
        table = validate(FileTable, tomli.loads(text), path)
    except tomli.TOMLDecodeError as error:
        raise UsageError(
            f"{path}: not valid TOML: {error}. Text goes in straight quotes, and in 'single' ones "
            "if it holds a backslash"
        ) from None
    state_dir = _state_dir(table)
    _check_names(table.accounts, path)
    top = AccountTable.model_construct(
        filter=table.filter, classifiers=table.classifiers, filers=table.filers
    )
    defaults = _inherit(top, table.defaults, "defaults", path)
    accounts = {name: _account(name, own, defaults, path, state_dir) for name, own in table.accounts.items()}
    _check_mailboxes(accounts.values(), path)
    accounts = {name: _with_receiver(each, table.accounts[name], accounts) for name, each in accounts.items()}
    return Config(
        path=path,
        digest=hashlib.sha256(text.encode(errors="replace")).hexdigest(),
        state_dir=state_dir,
        stale_after=table.stale_after,
        log_level=table.log_level,
        log_format=table.log_format,
        workers=table.workers,
        web=table.web,
        spamd=table.spamd,
        filter=defaults.filter,
        classifiers=table.classifiers,
        defaults=defaults,
        accounts=accounts,
    )


def likely_state_dir(path: Path) -> Path:
    """Of a file that cannot be loaded, going by its `state_dir` line alone."""
    with suppress(OSError, tomli.TOMLDecodeError, UsageError):
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        if line := re.search(r"^[ \t]*state_dir[ \t]*=.*", text, re.MULTILINE):
            return _state_dir(validate(FileTable, tomli.loads(line[0]), path))
    return _state_dir(FileTable())


def resolve_account(config: Config, name: str, keys: Mapping[str, object]) -> Account:
    """The account that a table with these keys would be, if it were added to the file."""
    _check_names([name], config.path)
    own = validate(AccountTable, keys, config.path, ("accounts", name))
    return _account(name, own, config.defaults, config.path, config.state_dir)


def validate(model: type[Model], data: object, path: Path | None, keys: Sequence[str] = ()) -> Model:
    """Check the table at `keys` of the file at `path`. Errors never repeat a value, which may be a secret."""
    try:
        return model.model_validate(data, context={"folder": path.parent if path else Path.cwd()})
    except ValidationError as error:
        # A misspelt key comes first, since it explains the missing one.
        faults = sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        lines = [
            ": ".join(filter(None, [str(path or ""), _key(keys, data, fault), _remedy(model, fault)]))
            for fault in faults[:_MOST_FAULTS]
        ]
        if len(faults) > _MOST_FAULTS:
            lines.append(f"and {len(faults) - _MOST_FAULTS:,} more")
        raise UsageError(*lines) from None


def _state_dir(table: FileTable) -> Path:
    return table.state_dir or platformdirs.user_state_path("hamkeep", appauthor=False)


def _check_names(names: Iterable[str], path: Path) -> None:
    # A name becomes a directory, also on file systems that ignore case.
    seen: dict[str, str] = {}
    for name in names:
        if not re.fullmatch(r"\w([\w.@+-]{0,98}\w)?", name):
            raise UsageError(f"{path}: accounts.{name}: name the account with letters, digits and - _ . @")
        if (other := seen.setdefault(name.casefold(), name)) != name:
            raise UsageError(f"{path}: accounts.{name}: {other} differs only in case; rename one")


def _check_mailboxes(accounts: Iterable[Account], path: Path) -> None:
    seen: dict[tuple[str, int, str], str] = {}
    for account in accounts:
        mailbox = (account.host.removesuffix("."), account.port, account.address)
        if (other := seen.setdefault(mailbox, account.name)) != account.name:
            raise UsageError(
                f"{path}: accounts.{account.name}: this is the same mailbox as accounts.{other}, and each "
                "would take the other's moves for yours; delete one of the two tables"
            )


def _with_receiver(account: Account, own: AccountTable, accounts: Mapping[str, Account]) -> Account:
    """Return the account together with the one that its `digest_to` names."""
    if not (wanted := account.digest_to):
        return account
    inherited, table = "digest_to" not in own.model_fields_set, f"[accounts.{account.name}]"
    if wanted not in accounts:
        names = {key.lower(): name for name, each in accounts.items() for key in (each.address, name)}
        close = difflib.get_close_matches(wanted.lower(), names, n=1)
        hint = f"did you mean {names[close[0]]}?" if close else "give the NAME of an [accounts.NAME] table"
        place = "defaults" if inherited else f"accounts.{account.name}"
        raise UsageError(f"{account.config_file}: {place}.digest_to: no account is named {wanted}; {hint}")
    if wanted == account.name and inherited:
        fault = f"it takes this from [defaults], and so names itself; write digest_to = false under {table}"
    elif wanted == account.name:
        fault = "it names this account itself; name another, or remove it to get the digest here"
    elif not account.digest:
        fault = f'there is no digest to send; under {table}, write digest = "1d" or digest_to = false'
    else:
        return account.model_copy(update={"digest_receiver": accounts[wanted]})
    raise UsageError(f"{account.config_file}: accounts.{account.name}.digest_to: {fault}")


def _inherit(above: AccountTable, own: AccountTable, place: str, path: Path) -> AccountTable:
    try:
        return inherit(above, own, place)
    except Contradiction as error:
        raise UsageError(": ".join([str(path), *error.args])) from None


def _account(name: str, own: AccountTable, defaults: AccountTable, path: Path, state_dir: Path) -> Account:
    table = _inherit(defaults, own, f"accounts.{name}", path)
    required = {"host": table.host, "username": table.username}
    if table.oauth:
        required["oauth.client_id"] = table.oauth.client_id
    for key, value in required.items():
        if not value:
            raise UsageError(
                f"{path}: accounts.{name}.{key}: this key is required; add it here or to [defaults]"
            )
    keys: dict[str, Any] = dict(table, port=table.port or usual_port(table.security))
    return Account.model_construct(**keys, name=name, config_file=path, directory=state_dir / name)


def _key(keys: Sequence[str], data: object, fault: "ErrorDetails") -> str:
    if isinstance(data, MergedOptions) and (place := data.places.get(str(next(iter(fault["loc"]), "")))):
        keys = [place]
    # pydantic also puts list positions and the members of a union in the location.
    return ".".join([*keys, *(key for key in fault["loc"] if isinstance(key, str) and "[" not in key)])


def _remedy(model: type[BaseModel], fault: "ErrorDetails") -> str:
    match fault["type"]:
        case "extra_forbidden":
            return _suggest(model, [str(key) for key in fault["loc"]])
        case "missing":
            return "this key is required; add it"
        case "value_error":
            return str(fault["ctx"]["error"])
        case "string_type" | "path_type":
            return "this should be text; put it in quotes"
        case "bool_type" | "bool_parsing":
            return "this should be true or false"
        case "tuple_type":
            return 'this should be a list, as in ["a", "b"]'
        case "too_short":
            return "this list is empty; name at least one"
        case "model_type" | "dict_type":
            return "this should be a table with a [heading] of its own, as in [accounts.home]"
    return fault["msg"].replace("Input should", "this should")


def _suggest(model: type[BaseModel], location: list[str]) -> str:
    *parents, key = location
    for parent in parents:
        if parent in model.model_fields:
            model = next(_tables(model.model_fields[parent].annotation), model)
    known = list(model.model_fields)
    homes: Mapping[str, type[BaseModel]] = {
        "under [filter]": FilterSettings,
        "under [accounts.NAME] or [defaults]": AccountTable,
        "under [web]": WebSettings,
        "at the top, before any [table]": FileTable,
    }
    for home, table in homes.items():
        if key in table.model_fields and model in homes.values():
            return f"this key belongs {home}; move it there"
    if close := difflib.get_close_matches(key.lower(), known, n=1):
        return f"unknown key; did you mean {close[0]}?"
    return f"unknown key; remove it or use one of: {', '.join(known) or '(this table takes none)'}"


def _tables(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _tables(argument)
