"""A digest of all, besides the lessons, that a model depends on. When it changes, the model is rebuilt."""

import hashlib
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from hamkeep.learning.registry import Recipe

_PACKAGE = Path(__file__).parent.parent


def fingerprint(chosen: Mapping[str, Recipe]) -> str:
    parts = [
        (name, kind.__qualname__, kind.version, _module_digest(kind.__module__), options.model_dump_json())
        for name, (kind, options) in chosen.items()
    ]
    return hashlib.sha256(repr((_own_digest(), sys.byteorder, parts)).encode()).hexdigest()


@cache
def _own_digest() -> str:
    # The source itself, because a version number that someone forgot to raise would spoil scores silently.
    return _digest(*sorted([*_PACKAGE.glob("mail/*.py"), *_PACKAGE.glob("learning/*.py")]))


@cache
def _module_digest(name: str) -> str:
    file = getattr(sys.modules.get(name), "__file__", None)
    return _digest(Path(file)) if file and Path(file).is_file() else name


def _digest(*files: Path) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
