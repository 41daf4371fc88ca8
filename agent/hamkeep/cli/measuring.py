"""What `evaluate` and `tune` share: where the mail and the settings come from, and where results go."""

import os
import shutil
import textwrap
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hamkeep.cli.output import note, print_json, print_table, progress, say
from hamkeep.errors import HamkeepError, UsageError

if TYPE_CHECKING:
    from hamkeep.config.settings import Account, AccountTable, ClassifierOptions, FilterSettings
    from hamkeep.lab.corpus import Corpus
    from hamkeep.lab.findings import Results
    from hamkeep.training.registry import FilerRecipe

CorpusArgument = Annotated[
    Path | None,
    typer.Argument(
        metavar="CORPUS",
        show_default=False,
        help="An index of `ham PATH` and `spam PATH` lines, or its folder. "
        "Without it, or --ham and --spam, the account's own lessons.",
    ),
]
HamOption = Annotated[
    list[Path] | None,
    typer.Option("--ham", metavar="PATH", help="Good mail: a message, folder, mbox or Maildir. Repeatable."),
]
SpamOption = Annotated[list[Path] | None, typer.Option("--spam", metavar="PATH", help="Spam, likewise.")]
ReportOption = Annotated[
    Path | None,
    typer.Option("--report", metavar="FILE", help="Write an HTML page with charts and the worst mistakes."),
]


@dataclass(frozen=True)
class Setup:
    filter: "FilterSettings"
    options: "ClassifierOptions"
    account: "Account | None" = None
    config_file: Path | None = None
    options_table: tuple[str, ...] = ("classifiers",)  # where in that file to change `options`


def read_setup(config: Path | None, account: str | None, *, own_lessons: bool) -> Setup:
    """The named or only account's settings; else the file's; and without a file, the defaults."""
    from hamkeep.config import FilterSettings, config_path, load_config
    from hamkeep.training.registry import recipes

    if not (config or account or config_path().exists()):
        if own_lessons:
            raise UsageError(
                "name a corpus, or mail with --ham and --spam; there is no account whose lessons could "
                f"be used, since {config_path()} does not exist"
            )
        return Setup(FilterSettings(), {})
    loaded = load_config(config)
    if account or own_lessons or len(loaded.accounts) == 1:
        chosen = loaded.select_one(account)
        apart = len(loaded.accounts) > 1 or chosen.classifiers != loaded.classifiers
        table = ("accounts", chosen.name, "classifiers") if apart else ("classifiers",)
        setup = Setup(_with_stored_lists(chosen), chosen.classifiers, chosen, loaded.path, table)
    else:
        setup = Setup(loaded.filter, loaded.classifiers, None, loaded.path)
    recipes([*setup.filter.classifiers, *setup.options], setup.options, loaded.path)
    return setup


def _with_stored_lists(account: "Account") -> "FilterSettings":
    """The account's settings, with what `allow` and `block` have added."""
    from hamkeep.app.lists import listed_senders
    from hamkeep.terms import LIST_NAMES

    listed = listed_senders(account)
    lists = {
        name: tuple(one.sender for one in listed if one.verdict == kind) for kind, name in LIST_NAMES.items()
    }
    return account.filter.model_copy(update=lists)


def require_classifiers(names: list[str], setup: Setup) -> None:
    """The agent goes on without a broken plugin. A measurement would then be of something else."""
    from hamkeep.training.registry import broken, installed, recipes

    for name in names:
        if name not in installed() and name in broken():
            raise HamkeepError(f"the classifier {name} cannot be loaded: {broken()[name]}")
        recipes([name], setup.options, setup.config_file if name in installed() else None)


def read_corpus(
    index: Path | None, ham: list[Path] | None, spam: list[Path] | None, setup: Setup
) -> "Corpus":
    from hamkeep.lab import corpus

    if index and (ham or spam):
        raise UsageError("give either a corpus or --ham and --spam, not both")
    if index:
        return corpus.from_index(index, progress)
    if ham or spam:
        if both := set(ham or ()) & set(spam or ()):
            raise UsageError(f"{min(both)} is given as both --ham and --spam; choose one")
        return corpus.from_paths(ham or [], spam or [], progress)
    assert setup.account
    return corpus.from_account(setup.account, progress)


def require_filer(settings: "AccountTable", config_file: Path | None) -> "FilerRecipe":
    """Return the filer that these settings name, unless it is broken."""
    from hamkeep.training.filing_model import FilingModel
    from hamkeep.training.registry import broken_filers, filer_recipe

    name = settings.filer
    if not (recipe := filer_recipe(name, settings.filers, config_file)):
        raise HamkeepError(f"the filer {name} cannot be loaded: {broken_filers()[name]}")
    if FilingModel(recipe).absent:
        raise HamkeepError(f"the filer {name} cannot start")
    return recipe


def require_lab_extra(purpose: str, module: str) -> None:
    if not find_spec(module):
        raise HamkeepError(
            f'{purpose} needs {module}; in hamkeep\'s source folder, run `pip install ".[lab]"`'
        )


def require_writable(outputs: list[Path | None], inputs: list[Path | None]) -> None:
    """Before the long work, so that it is not wasted."""
    taken = [file.resolve() for path in inputs if path for file in (path, path / "index")]
    for path in filter(None, outputs):
        if path.resolve() in taken and (path.is_file() or not path.exists()):
            raise UsageError(f"{path}: this command already uses that file; name another to write to")
        if path.is_dir():
            raise UsageError(f"{path}: this is a folder; name a file to write to")
        if not path.parent.is_dir():
            raise UsageError(f"{path}: there is no folder {path.parent}")
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise UsageError(f"{path}: cannot be written: permission denied")
        taken.append(path.resolve())


def write_report(path: Path, page: str) -> None:
    path.touch(mode=0o600)  # it holds senders and subjects
    path.write_text(page, "utf-8")
    note(f"The report is in {path}")


def show(findings: "Results", *, as_json: bool) -> None:
    if as_json:
        print_json(findings.data)
        return
    width = min(shutil.get_terminal_size((110, 0)).columns, 110)
    say(findings.title)
    for section in findings.sections:
        say()
        say(section.title)
        if section.rows:
            print_table(section.headings, section.rows, indent="  ")
        for line in textwrap.wrap(section.remark, width - 2, break_on_hyphens=False):
            say(f"  {line}")
        for line in ["", *section.code] if section.code else ():
            say(line)
