"""`train`, `classify` and `plugins`: the commands that need no server, and may run beside the service."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hamkeep.cli.options import AccountOption, ConfigOption, JsonOption
from hamkeep.cli.output import note, print_json, print_table, progress, say
from hamkeep.errors import UsageError
from hamkeep.terms import Source, Verdict

if TYPE_CHECKING:
    from hamkeep.api import Label
    from hamkeep.config.settings import Account
    from hamkeep.learning.judgement import Judgement
    from hamkeep.learning.learner import Learner
    from hamkeep.mail.extract import Extract
    from hamkeep.mail.sources import Mail
    from hamkeep.store.lessons import LessonLog

_PATH = "A message, a folder of them, an mbox or a Maildir; - is standard input."


def train(
    ham: Annotated[
        list[Path] | None, typer.Option("--ham", metavar="PATH", help=f"Good mail. {_PATH} Repeatable.")
    ] = None,
    spam: Annotated[list[Path] | None, typer.Option("--spam", metavar="PATH", help="Spam, likewise.")] = None,
    config: ConfigOption = None,
    account: AccountOption = None,
    as_json: JsonOption = False,
) -> None:
    """Learn from mail in files. A message is never learned twice, and a new label replaces the old one."""
    from hamkeep.api import Label
    from hamkeep.mail.extract import read_message
    from hamkeep.mail.identity import identify
    from hamkeep.store.records import NewLesson

    paths = {Label.HAM: ham or [], Label.SPAM: spam or []}
    if not ham and not spam:
        raise UsageError("name the mail to learn with --ham PATH, --spam PATH or both")
    if both := set(paths[Label.HAM]) & set(paths[Label.SPAM]):
        raise UsageError(f"{min(both)} is given as both --ham and --spam; choose one")
    chosen = _choose(config, account, [*paths[Label.HAM], *paths[Label.SPAM]])

    now = time.time()  # one time for all of them marks a bulk load
    read, added = dict.fromkeys(Label, 0), dict.fromkeys(Label, 0)
    ham_keys: set[bytes] = set()

    def lessons(label: Label) -> Iterator[NewLesson]:
        for mail in progress(_mail_in(paths[label]), f"Reading {label}"):
            read[label] += 1
            key = identify(mail.raw).key
            if label == Label.HAM:
                ham_keys.add(key)
            elif key in ham_keys:
                note(f"{mail.source} is also among the ham, and is learned as ham")
                continue
            yield NewLesson(key, label, Source.TRAINED, now, read_message(mail.raw).pack())

    with _open(chosen) as (log, learner):
        for label in Label:
            added[label] = len(log.append(lessons(label))) if paths[label] else 0
        learner.maintain(eager=True, progress=progress)
        learned = log.counts()

    if as_json:
        print_json({"account": chosen.name, "read": read, "added": added, "learned": learned})
    else:
        others = sum(read.values()) - sum(added.values())
        say(f"Learned {_both(added)}" + (f"; {others} more were known already." if others else "."))
        say(f"{chosen.name} now knows {_both(learned)}.")
    _note_what_is_needed(chosen, learned)


def classify(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help=_PATH, show_default=False)],
    config: ConfigOption = None,
    account: AccountOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print a verdict and a score for each message in files. Nothing is learned."""
    from hamkeep.mail.extract import read_message

    chosen = _choose(config, account, paths)
    with _judging(chosen) as judge:
        mail = _mail_in(paths)
        # On a terminal the lines themselves show the progress.
        for source, raw in mail if sys.stdout.isatty() else progress(mail, "Classifying"):
            found = judge(read_message(raw))
            if as_json:
                print_json(
                    {
                        "source": source,
                        "verdict": found.verdict,
                        "score": found.score,
                        "log_odds": found.log_odds,
                    }
                )
            else:
                say(f"{found.verdict:<6}  {found.score:.4f}  {source}")


def plugins(config: ConfigOption = None, account: AccountOption = None, as_json: JsonOption = False) -> None:
    """List the classifiers that are installed."""
    import inspect

    from hamkeep.learning import registry

    enabled = _enabled_classifiers(config, account)
    listing = [
        {
            "name": name,
            "enabled": name in enabled,
            "summary": (kind.__doc__ or getattr(inspect.getmodule(kind), "__doc__", None) or "")
            .strip()
            .split("\n")[0],
            "module": kind.__module__,
            "options": {
                key: field.get_default(call_default_factory=True) if not field.is_required() else None
                for key, field in kind.options_type.model_fields.items()
            },
        }
        for name, kind in registry.installed().items()
    ]
    if as_json:
        from pydantic_core import to_jsonable_python

        print_json(to_jsonable_python({"plugins": listing, "broken": registry.broken()}, fallback=str))
        return
    rows = [(entry["name"], "yes" if entry["enabled"] else "no", entry["summary"]) for entry in listing]
    rows += [(name, "broken", cause) for name, cause in registry.broken().items()]
    print_table(("Classifier", "Enabled", "What it is"), rows)


def _enabled_classifiers(config: Path | None, account: str | None) -> set[str]:
    """By any account. Before there is a configuration, the default set."""
    from hamkeep.config.loading import config_path, load_config
    from hamkeep.config.settings import FilterSettings

    if not (config or account or config_path().exists()):
        return set(FilterSettings().classifiers)
    loaded = load_config(config)
    filters = [one.filter for one in loaded.select(account)] if loaded.accounts else [loaded.filter]
    return {name for settings in filters for name in settings.classifiers}


def _choose(config: Path | None, account: str | None, paths: Sequence[Path]) -> "Account":
    """The account, once all that could be refused has been checked."""
    from hamkeep.config.loading import load_config
    from hamkeep.learning.registry import check_classifiers
    from hamkeep.mail.sources import require_path

    chosen = load_config(config).select_one(account)
    check_classifiers(chosen)
    for path in paths:
        require_path(path)
    return chosen


def _mail_in(paths: Sequence[Path]) -> Iterator["Mail"]:
    from hamkeep.mail.sources import read_path

    for path in paths:
        mail = read_path(path)
        if first := next(mail, None):
            yield from chain([first], mail)
        else:
            note(f"{path} holds no mail")


@contextmanager
def _open(account: "Account") -> Iterator[tuple["LessonLog", "Learner"]]:
    from hamkeep.learning.learner import Learner
    from hamkeep.store.database import open_database
    from hamkeep.store.lessons import LessonLog

    with open_database(account.directory) as database:
        log = LessonLog(database)
        yield log, Learner(account.filter, account.classifiers, log, account.directory / "models")


@contextmanager
def _judging(account: "Account") -> Iterator[Callable[["Extract"], "Judgement"]]:
    from hamkeep.api import Label
    from hamkeep.learning.judgement import Judgement
    from hamkeep.store.database import has_database

    if not has_database(account.directory):
        _note_what_is_needed(account, dict.fromkeys(Label, 0))
        yield lambda _extract: Judgement(Verdict.UNSURE, log_odds=0.0, score=0.5)
        return
    with _open(account) as (log, learner):
        learner.maintain(eager=True, progress=progress)
        learner.catch_up(progress)
        _note_what_is_needed(account, log.counts())
        yield learner.judge


def _both(counts: dict["Label", int]) -> str:
    return " and ".join(f"{count} {label}" for label, count in counts.items())


def _note_what_is_needed(account: "Account", learned: dict["Label", int]) -> None:
    from hamkeep.learning.learner import MINIMUM_LESSONS

    if lacking := {label: MINIMUM_LESSONS - n for label, n in learned.items() if n < MINIMUM_LESSONS}:
        note(
            f"{account.name} is still learning, and is unsure of all mail until it has {_both(lacking)} more"
        )
