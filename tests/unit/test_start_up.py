"""`status` and `classify` spend most of their time on imports, so they load only what they use."""

import gc
import subprocess
import sys

import pytest

from tests.support.agent import write_config
from tests.support.in_process import hamkeep
from tests.support.mail import ham, spam

NEEDED_BY_NEITHER = {
    *("sqlalchemy", "alembic", "imapclient", "requests", "keyring", "filelock", "rich", "apscheduler"),
    *("selectolax", "tinycss2", "chardet", "pypdf", "hamkeep.sorting", "hamkeep.cli.run"),
}
LIST_MODULES = """
import atexit, sys
from hamkeep.cli.main import main
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
main()
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    write_config(folder / "config.toml", {"home": {"host": "localhost", "username": "me"}})
    for label, make in (("ham", ham), ("spam", spam)):
        (folder / label).mkdir()
        for number in range(12):
            (folder / label / f"{number}.eml").write_bytes(make())
    hamkeep("-c", folder / "config.toml", "train", "--ham", folder / "ham", "--spam", folder / "spam")
    return folder


def run(folder, *arguments):
    """The output, and the modules that were loaded."""
    command = [sys.executable, "-c", LIST_MODULES, "--config", "config.toml", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return done.stdout, set(done.stderr.split())


def test_status_loads_no_model_and_no_plugin(folder):
    shown, loaded = run(folder, "status")
    assert "12 ham, 12 spam" in shown
    assert loaded & {*NEEDED_BY_NEITHER, "numpy", "pluggy", "hamkeep_plugins", "hamkeep.mail"} == set()


def test_classify_loads_no_more_than_plain_text_needs(folder):
    shown, loaded = run(folder, "classify", "spam/0.eml")
    assert shown.startswith("spam")
    assert "numpy" in loaded
    assert loaded & NEEDED_BY_NEITHER == set()


def test_a_command_that_may_run_for_long_collects_garbage_as_usual(folder):
    hamkeep("-c", folder / "config.toml", "run", "--shard", "none", expect=2)
    assert gc.get_threshold()[0] < 10_000
