"""The docs name every command, use only options that exist, and link only to files that do."""

import re
from pathlib import Path

import pytest
import typer

from hamkeep.cli.main import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MAIN = typer.main.get_command(app)


def options_of(command):
    own = {name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)}
    return own.union(*map(options_of, getattr(command, "commands", {}).values()))


def test_every_command_is_described():
    page = (ROOT / "docs/commands.md").read_text()
    assert [name for name in MAIN.commands if not re.search(rf"`{name}\b", page)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_use_real_options_and_links_lead_somewhere(page):
    text = page.read_text()
    for name, arguments in re.findall(rf"hamkeep ({'|'.join(MAIN.commands)}) ([^`|#\n]*)", text):
        assert set(re.findall(r"--[\w-]+", arguments)) <= options_of(MAIN.commands[name]) | {"--help"}
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", text)
    assert [target for target in targets if not (page.parent / target).exists()] == []
