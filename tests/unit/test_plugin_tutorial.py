"""The tutorial's example is built, installed beside hamkeep, and used as the tutorial says."""

import json
import math
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from hamkeep.demo.generated_mail import MailGenerator

DOCS = Path(__file__).parents[2] / "docs"
EXAMPLE = DOCS / "example-plugin"


@pytest.mark.parametrize("name", ["pyproject.toml", "hamkeep_links.py", "test_links.py"])
def test_the_tutorial_shows_the_example_as_it_is(name):
    assert (EXAMPLE / name).read_text() in (DOCS / "plugins.md").read_text()


def test_the_example_installs_and_runs(tmp_path):
    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site"), "HAMKEEP_CONFIG": "config.toml"}
        command = [sys.executable, "-m", *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    shutil.copytree(EXAMPLE, tmp_path / "source")
    python(
        "pip", "install", "--no-index", "--no-build-isolation", "--no-compile", "--target", "site", "./source"
    )
    shutil.move(tmp_path / "source/test_links.py", tmp_path)
    assert "2 passed" in python("pytest", "test_links.py")

    (tmp_path / "config.toml").write_text(
        'state_dir = "state"\n[filter]\nclassifiers = ["links"]\n[classifiers.links]\nsmoothing = 2\n'
        '[accounts.home]\nhost = "imap.example.org"\nusername = "sam"\n'
    )
    mail = MailGenerator()
    for label, site in (("ham", "friends"), ("spam", "pills")):
        (tmp_path / label).mkdir()
        for number in range(12):
            head = getattr(mail, label)().partition(b"\r\n\r\n")[0].replace(b"text/html", b"text/plain")
            (tmp_path / label / f"{number}.eml").write_bytes(
                head + f"\r\n\r\nhttps://{site}.example/".encode()
            )
    python("hamkeep", "train", "--ham", "ham", "--spam", "spam")
    (opinion,) = json.loads(python("hamkeep", "explain", "--json", "spam/0.eml"))["classifiers"]
    assert (opinion["name"], opinion["log_odds"]) == ("links", pytest.approx(math.log((12 + 2) / 2)))
