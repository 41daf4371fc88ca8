"""What classifiers work out from a message alone, which is cached with its features.

Every installed classifier is asked, so that the cache does not depend on an account's settings.
"""

import zlib
from functools import cache
from inspect import getattr_static
from typing import Any

from pydantic_core import from_json, to_json

from hamkeep.api import Classifier, Document, preparation_key
from hamkeep.mail.features import FEATURES_VERSION
from hamkeep.training import registry
from hamkeep.training.faults import describe, report
from hamkeep.training.fingerprint import code_fingerprint


def prepare_all(document: Document) -> dict[str, Any]:
    """Return the document's `preparations`, without any that failed or cannot be stored."""
    preparations = {}
    for name, kind in _preparers().items():
        try:
            result = kind.prepared(document)
            if from_json(to_json(result)) != result:
                raise TypeError("JSON would change the result")
            preparations[preparation_key(kind)] = result
        except Exception as error:
            report(name, "prepare", describe(error))
    return preparations


def cache_version() -> int:
    """Return a number that changes with the features, and with the code of any classifier that prepares."""
    return zlib.crc32(repr((FEATURES_VERSION, *map(code_fingerprint, _preparers().values()))).encode())


def _preparers() -> dict[str, type[Classifier]]:
    return {name: kind for name, kind in registry.installed().items() if _overrides_prepare(kind)}


@cache
def _overrides_prepare(kind: type[Classifier]) -> bool:
    return getattr_static(kind, "prepare") is not vars(Classifier)["prepare"]
