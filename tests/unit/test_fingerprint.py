"""A model is rebuilt when the code behind it changes, and only then."""

import importlib
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from hamkeep.training import fingerprint as fingerprint_module
from hamkeep.training.fingerprint import fingerprint, save_notes
from hamkeep.training.registry import Recipe, recipes

FILES = {
    "plug/__init__.py": "",
    "plug/main.py": (
        '"""About it."""\nfrom plug.base import Base\nfrom .inner.sizes import SLOTS\nimport shelved\n'
        "class Main(Base):\n    def learn(self):\n        from . import late, newer  # seldom needed\n"
    ),
    "plug/base.py": "import hamkeep.api, helper\nclass Base(hamkeep.api.Classifier): N = 1",
    "plug/inner/__init__.py": "N = 1",
    "plug/inner/sizes.py": "from ..deep import N as SLOTS",
    "plug/deep.py": "N = 1",
    "plug/late.py": "N = 1\nraise SystemExit('looking at a module must not run it')",
    "plug/newer.py": "this is for another Python",
    "plug/unused.py": "N = 1",
    "helper.py": "N = 1",
    "shelved/__init__.py": "",
}


@pytest.fixture
def site(tmp_path, monkeypatch):
    site = tmp_path / "site-packages"
    for name, source in FILES.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(source)
    monkeypatch.syspath_prepend(site)
    yield site
    for name in [
        name for name in sys.modules if name.startswith(("plug.", "shelved")) or name in ("plug", "helper")
    ]:
        del sys.modules[name]


def in_a_new_process(directory=None):
    fingerprint_module._code_behind.cache_clear()
    fingerprint_module._noted.clear()
    fingerprint_module._found.clear()
    kind = importlib.import_module("plug.main").Main
    return fingerprint({"main": Recipe(kind, kind.options_type())}, directory)


@pytest.mark.parametrize(
    ("file", "old", "new", "rebuilds"),
    [
        ("plug/base.py", "N = 1", "N = 2", True),
        ("plug/inner/__init__.py", "N = 1", "N = 2", True),
        ("plug/deep.py", "N = 1", "N = 2", True),
        ("plug/late.py", "N = 1", "N = 2", True),
        ("helper.py", "N = 1", "N = 2", True),
        ("plug/unused.py", "N = 1", "N = 2", False),
        ("plug/main.py", "seldom needed", "rarely", False),
        ("plug/main.py", "About it.", "More\n\nabout it.", False),
        ("helper.py", "N = 1", "# Why.\n\nN = (\n    1\n)", False),
    ],
)
def test_an_edit(site, tmp_path, file, old, new, rebuilds):
    before = in_a_new_process()
    save_notes(tmp_path)
    (site / file).write_text(FILES[file].replace(old, new))
    assert (in_a_new_process(tmp_path) != before) == rebuilds


def test_a_library_that_is_replaced(site):
    before = in_a_new_process()
    os.utime(site / "shelved/__init__.py", (0, 0))
    assert in_a_new_process() != before


def test_code_that_is_noted_is_not_parsed_again(site, tmp_path, monkeypatch):
    (site / "plug/newer.py").unlink()
    before = in_a_new_process()
    save_notes(tmp_path)
    monkeypatch.delattr(fingerprint_module, "_parse")
    assert in_a_new_process(tmp_path) == before


@pytest.mark.parametrize("notes", [b"", b"\xff", b"[]", b'{"a": 1}'])
def test_damaged_notes_are_passed_over(site, tmp_path, notes):
    (tmp_path / "code.json").write_bytes(notes)
    assert in_a_new_process(tmp_path) == in_a_new_process()


def test_accounts_that_start_together_parse_the_code_in_one_thread(monkeypatch):
    parsers, parse = set(), fingerprint_module._parse
    monkeypatch.setattr(fingerprint_module, "_noted", {})
    monkeypatch.setattr(
        fingerprint_module, "_parse", lambda *given: parsers.add(threading.get_ident()) or parse(*given)
    )
    fingerprint_module._code_behind.cache_clear()
    with ThreadPoolExecutor(4) as threads:
        results = set(threads.map(fingerprint, [recipes(["fisher"], {})] * 4))
    assert len(parsers) == len(results) == 1
