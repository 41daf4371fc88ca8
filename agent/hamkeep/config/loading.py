"""Finding and reading the configuration file, and saying what is wrong with it."""

import difflib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, get_args

import platformdirs
import tomli
from pydantic import BaseModel, ValidationError

from hamkeep.config.settings import Account, AccountTable, Config, FileTable, FilterSettings
from hamkeep.errors import UsageError

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

Model = TypeVar("Model", bound=BaseModel)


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
    state_dir = table.state_dir or platformdirs.user_state_path("hamkeep", appauthor=False)
    _check_names(list(table.accounts), path)
    accounts = {
        name: _inherit(name, account, table, path, state_dir) for name, account in table.accounts.items()
    }
    return Config(path, state_dir, table.stale_after, table.filter, table.classifiers, accounts)


def validate(model: type[Model], data: object, path: Path | None, keys: Sequence[str] = ()) -> Model:
    """Check the table at `keys` of the file at `path`. Errors never repeat a value, which may be a secret."""
    try:
        return model.model_validate(data, context={"folder": path.parent if path else Path.cwd()})
    except ValidationError as error:
        # A misspelt key comes first, since it explains the missing one.
        faults = sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        lines = [
            ": ".join(filter(None, [str(path or ""), _key(keys, fault), _remedy(model, fault)]))
            for fault in faults
        ]
        raise UsageError(*lines) from None


def _check_names(names: list[str], path: Path) -> None:
    # A name becomes a directory, also on file systems that ignore case.
    for name in names:
        if not re.fullmatch(r"\w([\w.@+-]{0,98}\w)?", name):
            raise UsageError(f"{path}: accounts.{name}: name the account with letters, digits and - _ . @")
        if sum(other.casefold() == name.casefold() for other in names) > 1:
            raise UsageError(f"{path}: accounts.{name}: another name differs only in case; rename one")


def _inherit(name: str, account: AccountTable, file: FileTable, path: Path, state_dir: Path) -> Account:
    given = {key: value for key, value in account.filter if key in account.filter.model_fields_set}
    inherited = {key: value for key, value in file.filter if key in file.filter.model_fields_set} | given
    if "settling_period" in inherited:
        inherited["settling_period"] = f"{inherited['settling_period']:f}s"
    filled_in: dict[str, Any] = {
        "name": name,
        "config_file": path,
        "directory": state_dir / name,
        "port": account.port or (993 if account.security == "tls" else 143),
        "filter": validate(FilterSettings, inherited, path, ("accounts", name, "filter")),
        "classifiers": {
            classifier: {**file.classifiers.get(classifier, {}), **account.classifiers.get(classifier, {})}
            for classifier in {**file.classifiers, **account.classifiers}
        },
    }
    return Account.model_construct(**dict(account) | filled_in)


def _key(keys: Sequence[str], fault: "ErrorDetails") -> str:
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
        "under [accounts.NAME]": AccountTable,
        "at the top, before any [table]": FileTable,
    }
    for home, table in homes.items():
        if key in table.model_fields and issubclass(model, (FileTable, AccountTable, FilterSettings)):
            return f"this key belongs {home}; move it there"
    if close := difflib.get_close_matches(key.lower(), known, n=1):
        return f"unknown key; did you mean {close[0]}?"
    return f"unknown key; remove it or use one of: {', '.join(known) or '(this table takes none)'}"


def _tables(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _tables(argument)
