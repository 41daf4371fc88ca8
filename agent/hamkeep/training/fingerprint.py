"""A digest of all, besides the lessons, that a model depends on. When it changes, the model is rebuilt.

It is taken from the code itself, because a version number that someone forgot to raise would spoil scores
silently. It follows imports, and is blind to comments, docstrings and layout. That takes parsing, so what was
found in each file is noted beside the model for the next process.
"""

import ast
import hashlib
import json
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from hamkeep.private_file import write_private_file
from hamkeep.training.registry import Recipe

_BUILDER = "hamkeep.training.fitting"
_LIBRARY_FOLDERS = frozenset({"site-packages", "dist-packages"})
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
_NOTES = "code.json"

#: By the digest of a file's bytes: the digest of its code, and what it may import.
Notes = dict[str, tuple[str, list[str]]]

_noted: Notes = {}  # by earlier processes
_found: Notes = {}  # of the files that this one has looked at
_one_at_a_time = threading.Lock()  # `ast.parse` can fail when two threads are in it, on Python 3.11


def fingerprint(chosen: Mapping[str, Recipe], directory: Path | None = None) -> str:
    if directory and not _found:
        _noted.update(_read_notes(directory))
    modules = {_BUILDER, *(base.__module__ for kind, _ in chosen.values() for base in kind.__mro__)}
    recipes = [
        (name, kind.__qualname__, kind.version, options.model_dump_json())
        for name, (kind, options) in chosen.items()
    ]
    with _one_at_a_time:
        code = _code_behind(frozenset(modules))
    return _digest((sys.version_info[:2], sys.byteorder, recipes, code))


def save_notes(directory: Path) -> None:
    if _read_notes(directory) != (found := _found.copy()):
        with suppress(OSError):
            write_private_file(directory / _NOTES, json.dumps(found).encode())


def _read_notes(directory: Path) -> Notes:
    try:
        return TypeAdapter(Notes).validate_json((directory / _NOTES).read_bytes())
    except (OSError, ValueError):
        return {}


@cache
def _code_behind(modules: frozenset[str]) -> str:
    """Once a process, so that it speaks of the code that runs."""
    own = {name.partition(".")[0] for name in modules}
    digests: dict[str, object] = {}
    seen: set[str] = set()
    waiting = set(modules)
    while waiting:
        seen.add(name := waiting.pop())
        top = name.partition(".")[0]
        if top in sys.stdlib_module_names:
            continue
        library = top not in own and _is_library(top)
        spec = _locate(top if library else name)
        if not (spec and spec.origin and spec.has_location):
            continue
        file = Path(spec.origin)
        if library or file.suffix != ".py":
            # Too large to read, or compiled. Either is replaced whole when it changes.
            digests[top if library else name] = file.is_file() and file.stat().st_mtime_ns
        else:
            digests[name], imports = _read(spec, name if file.stem == "__init__" else name.rpartition(".")[0])
            waiting |= {name.rpartition(".")[0] or top, *imports} - seen
    return _digest(sorted(digests.items()))


def _read(spec: ModuleSpec, package: str) -> tuple[str, list[str]]:
    """A module's digest, and what it may import."""
    loader: Any = spec.loader
    try:
        source = loader.get_data(spec.origin)
        key = _digest((sys.version, package, hashlib.sha256(source).digest()))
        _found[key] = _noted.get(key) or _parse(source, package)
    except (SyntaxError, OSError):
        return "", []  # nor can it be imported: it is meant for another version of Python, say
    return _found[key]


def _parse(source: bytes, package: str) -> tuple[str, list[str]]:
    tree = ast.parse(source)
    imports = _tidy(tree, package)
    return _digest(ast.dump(tree, annotate_fields=False)), sorted(imports)


def _is_library(top: str) -> bool:
    spec = _locate(top)
    folders = (spec and spec.submodule_search_locations) or ()
    return any(Path(folder).parent.name in _LIBRARY_FOLDERS for folder in folders)


def _locate(name: str) -> ModuleSpec | None:
    """Without importing it or its package. None if the name is no module's."""
    if name in sys.modules:
        return getattr(sys.modules[name], "__spec__", None)
    package, _, last = name.rpartition(".")
    if not package:
        return find_spec(name)
    parent = _locate(package)
    folders = parent and parent.submodule_search_locations
    return PathFinder.find_spec(last, list(folders)) if folders else None


def _tidy(node: ast.AST, package: str) -> set[str]:
    """Take the docstrings out, and return every name that may be an imported module."""
    if isinstance(node, ast.Import):
        return {alias.name for alias in node.names}
    if isinstance(node, ast.ImportFrom):
        start = [package.rsplit(".", node.level - 1)[0]] if node.level else []
        module = ".".join(filter(None, [*start, node.module]))
        return {module, *(f"{module}.{alias.name}" for alias in node.names)} if module else set()
    imports: set[str] = set()
    for field in _BLOCKS:
        block = getattr(node, field, [])
        block[:] = [
            child
            for child in block
            if not (isinstance(child, ast.Expr) and isinstance(child.value, ast.Constant))
        ]
        imports = imports.union(*(_tidy(child, package) for child in block))
    return imports


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()
