"""All that a model depends on besides its lessons: the plugins, their options and the features."""

import hashlib
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from hamkeep.api import Classifier, Filer
from hamkeep.mail.features import FEATURES_VERSION
from hamkeep.training.registry import FilerRecipe, Recipe

#: Raise this whenever the code in this package would make another model of the same lessons.
TRAINING_VERSION = 3
#: Likewise for a model of where mail is filed.
FILING_VERSION = 1
_SOURCES = (".py", ".json")  # code, and the weights that ship with it


def model_fingerprint(recipes: Mapping[str, Recipe]) -> str:
    classifiers = [
        (name, code_fingerprint(kind), options.model_dump_json()) for name, (kind, options) in recipes.items()
    ]
    described = repr((TRAINING_VERSION, FEATURES_VERSION, sys.byteorder, classifiers))
    return hashlib.sha256(described.encode()).hexdigest()


def filer_fingerprint(recipe: FilerRecipe) -> str:
    filer = (code_fingerprint(recipe.kind), recipe.options.model_dump_json())
    return hashlib.sha256(repr((FILING_VERSION, FEATURES_VERSION, sys.byteorder, filer)).encode()).hexdigest()


def code_fingerprint(kind: type[Classifier | Filer]) -> str:
    """Return a string that changes with the plugin's version or source."""
    return repr((kind.__qualname__, kind.version, _source_digests(kind)))


def _source_digests(kind: type[Classifier | Filer]) -> list[str]:
    """Of the packages that define it, since a version that someone forgot to raise would spoil scores."""
    defining = {base.__module__.partition(".")[0] for base in kind.__mro__ if base not in Classifier.__mro__}
    return [_package_digest(name) for name in sorted(defining - {"hamkeep"})]


@cache  # so that it speaks of the code that runs, even after an upgrade has replaced the files
def _package_digest(name: str) -> str:
    module = sys.modules.get(name)
    found = (file for folder in getattr(module, "__path__", ()) for file in Path(folder).rglob("*"))
    files = sorted(file for file in found if file.suffix in _SOURCES)
    if not files and (single := getattr(module, "__file__", None)):
        files = [Path(single)]
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files if file.is_file())).hexdigest()
