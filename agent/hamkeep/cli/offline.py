"""`train` and `classify`, which work on mail in files."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hamkeep.cli.options import AccountOption, ConfigOption, JsonOption
from hamkeep.cli.output import note, print_json, progress, say
from hamkeep.errors import UsageError

if TYPE_CHECKING:
    from hamkeep.api import Label
    from hamkeep.config.settings import Account
    from hamkeep.mail.sources import Mail

_PATH = "A message, a folder of them, an mbox or a Maildir; - is standard input."


def train(
    ham: Annotated[
        list[str] | None, typer.Option("--ham", metavar="PATH", help=f"Good mail. {_PATH} Repeatable.")
    ] = None,
    spam: Annotated[list[str] | None, typer.Option("--spam", metavar="PATH", help="Spam, likewise.")] = None,
    config: ConfigOption = None,
    account: AccountOption = None,
    as_json: JsonOption = False,
) -> None:
    """Learn from mail in files."""
    from hamkeep.api import Label
    from hamkeep.app.offline import train_on
    from hamkeep.mail.sources import read_only_mail

    ham, spam = ham or [], spam or []
    if not ham and not spam:
        raise UsageError("name the mail to learn with --ham PATH, --spam PATH or both")
    if both := {*map(Path, ham)} & {*map(Path, spam)}:
        raise UsageError(f"{min(both)} is given as both --ham and --spam; choose one")
    chosen = _choose(config, account, [*ham, *spam])
    read = partial(read_only_mail, tell=note)
    training = train_on(chosen, {Label.HAM: _mail_in(ham, read), Label.SPAM: _mail_in(spam, read)}, progress)

    for source in training.given_as_both:
        note(f"{source} is also among the ham, and is learned as ham")
    if as_json:
        print_json({"account": chosen.name, **asdict(training)})
    else:
        known = sum(training.read.values()) - sum(training.added.values())
        say(f"Learned {_in_words(training.added)}" + (f"; {known} more known already." if known else "."))
        say(f"{chosen.name} now knows {_in_words(training.learned)}.")
    _note_what_is_lacking(chosen, training.learned)


def classify(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help=_PATH, show_default=False)],
    config: ConfigOption = None,
    account: AccountOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print a verdict and a score for each message in files."""
    from hamkeep.app.offline import FileClassifier
    from hamkeep.mail.sources import read_path

    chosen = _choose(config, account, paths)
    classifier = FileClassifier(chosen, progress)
    _note_what_is_lacking(chosen, classifier.learned)
    judged = classifier.classify(_mail_in(paths, read_path))
    # On a terminal the lines themselves show the progress.
    for found in judged if sys.stdout.isatty() else progress(judged, "Classifying"):
        if as_json:
            print_json(found._asdict())
        else:
            filed = f"  -> {found.folder}" if found.folder else ""
            say(f"{found.verdict:<6}  {found.score:.4f}  {found.source}{filed}")


def _choose(config: Path | None, account: str | None, paths: Sequence[str]) -> "Account":
    """The account, once all that could be refused has been checked."""
    from hamkeep.config.loading import load_config
    from hamkeep.mail.sources import STANDARD_INPUT, require_path
    from hamkeep.training.registry import check_classifiers

    chosen = load_config(config).select_one(account)
    check_classifiers(chosen)
    if paths.count(STANDARD_INPUT) > 1:
        raise UsageError("standard input can be read only once; name - once")
    for path in paths:
        require_path(path)
    return chosen


def _mail_in(paths: Sequence[str], read: Callable[[str], Iterator["Mail"]]) -> Iterator["Mail"]:
    for path in paths:
        mail = read(path)
        if first := next(mail, None):
            yield first
            yield from mail
        else:
            note(f"{path} holds no mail")


def _in_words(counts: dict["Label", int]) -> str:
    return " and ".join(f"{count} {label}" for label, count in counts.items())


def _note_what_is_lacking(account: "Account", learned: dict["Label", int]) -> None:
    from hamkeep.training.readiness import lacking

    if needed := lacking(learned, account.filter):
        note(f"{account.name} is still learning, and is unsure of all mail until it has {needed}")
