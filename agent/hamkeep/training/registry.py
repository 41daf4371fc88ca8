"""Finding classifier plugins, and creating them with their options."""

import difflib
import logging
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import NamedTuple

import pluggy

from hamkeep import api
from hamkeep.api import Classifier, Options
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


def installed() -> Mapping[str, type[Classifier]]:
    return _discover()[0]


def broken() -> Mapping[str, str]:
    """The entry points that could not be loaded, each with what went wrong."""
    return _discover()[1]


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


def check_classifiers(account: Account) -> None:
    """Raise UsageError if a name or an option is wrong, also in the table of one that is not enabled."""
    for name in account.classifiers:
        _find(name, f"classifiers.{name}", account.config_file)
    recipes({*account.filter.classifiers, *account.classifiers}, account.classifiers, account.config_file)


def _find(name: str, key: str, config_file: Path | None) -> type[Classifier] | None:
    if name in installed() or name in broken():
        return installed().get(name)
    close = difflib.get_close_matches(name.lower(), installed(), n=1)
    fix = (
        f"did you mean {close[0]}?"
        if close
        else f"install its plugin or use one of: {', '.join(installed())}"
    )
    place = f"{config_file}: {key}: " if config_file else ""
    raise UsageError(f"{place}no classifier is named {name}; {fix}")


@cache
def _discover() -> tuple[dict[str, type[Classifier]], dict[str, str]]:
    found: dict[str, type[Classifier]] = {}
    failed: dict[str, str] = {}
    # hamkeep's own come first, so that installing a plugin never changes what their names mean.
    points = sorted(
        entry_points(group=GROUP), key=lambda point: not point.value.startswith("hamkeep_plugins.")
    )
    for point in points:
        try:
            offered = _offers(point.load())
        except Exception as error:
            failed[point.name] = f"{type(error).__name__}: {error}"  # no mail has been near it yet
            report(point.name, "load", failed[point.name])
            continue
        for name, kind in offered.items():
            if found.setdefault(name, kind) is not kind:
                logger.warning("The plugin %s offers the name %s, which is taken; ignored", point.name, name)
    return dict(sorted(found.items())), failed


def _offers(plugin: object) -> dict[str, type[Classifier]]:
    # A manager for each plugin, because one that raises would end a shared hook call for all.
    manager = pluggy.PluginManager(GROUP)
    manager.add_hookspecs(api)
    manager.register(plugin)
    manager.check_pending()
    offered = {
        name.lower(): kind for offer in manager.hook.hamkeep_classifiers() for name, kind in offer.items()
    }
    if not all(isinstance(kind, type) and issubclass(kind, Classifier) for kind in offered.values()):
        raise TypeError("hamkeep_classifiers must map names to subclasses of hamkeep.api.Classifier")
    return offered
