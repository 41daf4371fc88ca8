"""`plugins`."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from hamkeep.cli.options import AccountOption, ConfigOption, JsonOption
from hamkeep.cli.output import print_json, print_table, say

if TYPE_CHECKING:
    from hamkeep.api import Classifier, Filer

    Installed = Mapping[str, type[Classifier] | type[Filer]]


def plugins(config: ConfigOption = None, account: AccountOption = None, as_json: JsonOption = False) -> None:
    """List the classifiers and filers that are installed."""
    from pydantic_core import to_jsonable_python

    from hamkeep.training import registry

    classifiers, filers = _enabled(config, account)
    if as_json:
        listing = {
            "plugins": _listed(registry.installed(), classifiers),
            "filers": _listed(registry.installed_filers(), filers),
            "broken": {**registry.broken(), **registry.broken_filers()},
        }
        print_json(to_jsonable_python(listing, fallback=str))
        return
    _print_plugins("Classifier", registry.installed(), classifiers, registry.broken())
    say()
    broken = {
        name: cause for name, cause in registry.broken_filers().items() if name not in registry.broken()
    }
    _print_plugins("Filer", registry.installed_filers(), filers, broken)


def _listed(installed: "Installed", enabled: set[str]) -> list[dict[str, object]]:
    return [
        {
            "name": name,
            "enabled": name in enabled,
            "summary": _summary(kind),
            "module": kind.__module__,
            "options": dict(kind.options_type.model_construct()),
        }
        for name, kind in installed.items()
    ]


def _print_plugins(
    heading: str, installed: "Installed", enabled: set[str], broken: Mapping[str, str]
) -> None:
    rows = [(name, "yes" if name in enabled else "no", _summary(kind)) for name, kind in installed.items()]
    rows += [(name, "broken", cause) for name, cause in broken.items()]
    print_table((heading, "Enabled", "What it is"), rows)


def _summary(kind: type) -> str:
    docstring = kind.__doc__ or getattr(sys.modules.get(kind.__module__), "__doc__", None) or ""
    return docstring.strip().partition("\n")[0]


def _enabled(config: Path | None, account: str | None) -> tuple[set[str], set[str]]:
    """The classifiers and the filers that any account uses. Before there is a configuration, the defaults."""
    from hamkeep.config.loading import config_path, load_config
    from hamkeep.config.settings import FilterSettings

    if not (config or account or config_path().exists()):
        return set(FilterSettings().classifiers), set()
    loaded = load_config(config)
    tables = loaded.select(account) if loaded.accounts else [loaded.defaults]
    classifiers = {name for table in tables for name in table.filter.classifiers}
    return classifiers, {table.filer for table in tables if table.file_into}
