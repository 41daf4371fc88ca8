"""`export`, `import` and `forget`."""

from pathlib import Path
from typing import Annotated

import typer

from hamkeep.cli.options import AccountOption, ConfigOption, YesOption
from hamkeep.cli.output import insist, progress, say
from hamkeep.errors import HamkeepError


def export(
    file: Annotated[Path, typer.Argument(dir_okay=False, help="Where to write, such as lessons.gz.")],
    config: ConfigOption = None,
    account: AccountOption = None,
) -> None:
    """Write an account's lessons to a file, to move them to another machine."""
    from hamkeep.config import load_config
    from hamkeep.sorting.transfer import export_lessons
    from hamkeep.store.database import has_database
    from hamkeep.store.state import State

    chosen = load_config(config).select_one(account)
    if not has_database(chosen.directory):
        raise HamkeepError(f"{chosen.name} has learned nothing yet, so there is nothing to export")
    with State(chosen.directory) as state:
        count = export_lessons(state.lessons, file, progress)
    say(f"Wrote {count:,} lessons to {file}. It holds text from your mail: keep it private.")


def import_(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A file from `hamkeep export`.")],
    config: ConfigOption = None,
    account: AccountOption = None,
) -> None:
    """Add the lessons in an exported file to an account."""
    from hamkeep.config import load_config
    from hamkeep.learning.learner import Learner
    from hamkeep.learning.registry import check_classifiers
    from hamkeep.sorting.transfer import count_lessons, read_lessons
    from hamkeep.store.state import State

    chosen = load_config(config).select_one(account)
    check_classifiers(chosen)
    total = count_lessons(file, progress)
    with State(chosen.directory) as state:
        added = len(state.lessons.append(progress(read_lessons(file), "Importing", total), keep_newer=True))
        learner = Learner(chosen.filter, chosen.classifiers, state.lessons, chosen.models)
        learner.catch_up(progress)
    say(
        f"Imported {added:,} lessons" + (f"; {total - added:,} were known already." if added < total else ".")
    )


def forget(yes: YesOption = False, config: ConfigOption = None, account: AccountOption = None) -> None:
    """Erase all that is stored for an account. Its mail and its configuration stay."""
    from hamkeep.config import load_config
    from hamkeep.sorting.forget import forget_account

    chosen = load_config(config).select_one(account)
    if not yes:
        say(f"This erases the lessons and history in {chosen.directory}, and any stored password.")
        insist(f"Forget {chosen.name}?")
    forget_account(chosen)
    say(f"Forgot {chosen.name}. The next run starts again from its folders.")
