"""Finding classifiers and filers among the plugins, and creating them with their options."""

import difflib
import logging
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, NamedTuple

import pluggy

from hamkeep import api
from hamkeep.api import Classifier, Filer, Options
from hamkeep.config.loading import validate
from hamkeep.config.settings import Account, ClassifierOptions
from hamkeep.errors import UsageError
from hamkeep.training.faults import describe, report

GROUP = "hamkeep"
logger = logging.getLogger(__name__)


class Recipe(NamedTuple):
    """A classifier that is installed, with options that it accepts."""

    kind: type[Classifier]
    options: Options


class FilerRecipe(NamedTuple):
    """A filer that is installed, with options that it accepts."""

    kind: type[Filer]
    options: Options
    name: str


def installed() -> Mapping[str, type[Classifier]]:
    return _discover()[0]


def broken() -> Mapping[str, str]:
    """The entry points that could not be loaded, each with what went wrong."""
    return _discover()[1]


def installed_filers() -> Mapping[str, type[Filer]]:
    return _discover_filers()[0]


def broken_filers() -> Mapping[str, str]:
    return _discover_filers()[1]


def recipes(
    names: Iterable[str], options: ClassifierOptions, config_file: Path | None = None
) -> dict[str, Recipe]:
    """A plugin that is installed but cannot be loaded has been reported, and is left out."""
    chosen = {}
    for name in names:
        if kind := _find(name, "filter.classifiers", config_file):
            table = validate(kind.options_type, options.get(name, {}), config_file, ("classifiers", name))
            chosen[name] = Recipe(kind, table)
    return chosen


def create_classifiers(
    names: Iterable[str], options: ClassifierOptions, config_file: Path | None = None
) -> dict[str, Classifier]:
    classifiers = {}
    for name, (kind, table) in recipes(names, options, config_file).items():
        try:
            classifiers[name] = kind(table)
        except Exception as error:
            report(name, "start", describe(error))
    return classifiers


def filer_recipe(
    name: str, options: ClassifierOptions, config_file: Path | None = None
) -> FilerRecipe | None:
    """Return None for a plugin that is installed but cannot be loaded, which has been reported."""
    if not (kind := _find_filer(name, "filer", config_file)):
        return None
    return FilerRecipe(
        kind, validate(kind.options_type, options.get(name, {}), config_file, ("filers", name)), name
    )


def check_classifiers(account: Account) -> None:
    """Raise UsageError if a name or an option is wrong, also in the table of one that is not enabled.

    Filers are checked too, if the account files mail.
    """
    for name in account.classifiers:
        _find(name, f"classifiers.{name}", account.config_file)
    recipes({*account.filter.classifiers, *account.classifiers}, account.classifiers, account.config_file)
    if account.file_into:
        for name in account.filers:
            _find_filer(name, f"filers.{name}", account.config_file)
        for name in (account.filer, *account.filers):
            filer_recipe(name, account.filers, account.config_file)


def _find(name: str, key: str, config_file: Path | None) -> type[Classifier] | None:
    if name in installed() or name in broken():
        return installed().get(name)
    raise _unknown("classifier", name, installed(), key, config_file)


def _find_filer(name: str, key: str, config_file: Path | None) -> type[Filer] | None:
    if name in installed_filers() or name in broken_filers():
        return installed_filers().get(name)
    raise _unknown("filer", name, installed_filers(), key, config_file)


def _unknown(noun: str, name: str, known: Collection[str], key: str, config_file: Path | None) -> UsageError:
    close = difflib.get_close_matches(name.lower(), known, n=1)
    fix = f"did you mean {close[0]}?" if close else f"install its plugin or use one of: {', '.join(known)}"
    place = f"{config_file}: {key}: " if config_file else ""
    return UsageError(f"{place}no {noun} is named {name}; {fix}")


@cache
def _discover() -> tuple[dict[str, type[Classifier]], dict[str, str]]:
    return _gather("hamkeep_classifiers", Classifier)


@cache
def _discover_filers() -> tuple[dict[str, type[Filer]], dict[str, str]]:
    return _gather("hamkeep_filers", Filer)


def _gather(hook: str, base: type) -> tuple[dict[str, Any], dict[str, str]]:
    """Return the subclasses of `base` that plugins offer through this hook, and the plugins that failed."""
    found: dict[str, Any] = {}
    failed: dict[str, str] = {}
    # hamkeep's own come first, so that installing a plugin never changes what their names mean.
    points = sorted(
        entry_points(group=GROUP), key=lambda point: not point.value.startswith("hamkeep_plugins.")
    )
    for point in points:
        try:
            offered = _offers(point.load(), hook, base)
        except Exception as error:
            failed[point.name] = f"{type(error).__name__}: {error}"  # no mail has been near it yet
            report(point.name, "load", failed[point.name], base.__name__.lower())
            continue
        for name, kind in offered.items():
            if found.setdefault(name, kind) is not kind:
                logger.warning("The plugin %s offers the name %s, which is taken; ignored", point.name, name)
    return dict(sorted(found.items())), failed


def _offers(plugin: object, hook: str, base: type) -> dict[str, type]:
    # A manager for each plugin, because one that raises would end a shared hook call for all.
    manager = pluggy.PluginManager(GROUP)
    manager.add_hookspecs(api)
    manager.register(plugin)
    manager.check_pending()
    offered = {name.lower(): kind for offer in getattr(manager.hook, hook)() for name, kind in offer.items()}
    if not all(isinstance(kind, type) and issubclass(kind, base) for kind in offered.values()):
        raise TypeError(f"{hook} must map names to subclasses of hamkeep.api.{base.__name__}")
    return offered
