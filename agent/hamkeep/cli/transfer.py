"""`export`, `import` and `forget`."""

from pathlib import Path
from typing import Annotated

import typer

from hamkeep.cli.options import AccountOption, ConfigOption, YesOption
from hamkeep.cli.output import insist, progress, say


def export(
    file: Annotated[Path, typer.Argument(dir_okay=False, help="Where to write, such as lessons.gz.")],
    config: ConfigOption = None,
    account: AccountOption = None,
) -> None:
    """Write an account's lessons to a file, to move them to another machine."""
    from hamkeep.app.transfer import export_lessons
    from hamkeep.config import load_config

    count, senders = export_lessons(load_config(config).select_one(account), file, progress)
    say(f"Wrote {count:,} lessons{_and(senders)} to {file}. It holds text from your mail: keep it private.")


def import_(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A file from `hamkeep export`.")],
    config: ConfigOption = None,
    account: AccountOption = None,
) -> None:
    """Add the lessons in an exported file to an account."""
    from hamkeep.app.transfer import import_lessons
    from hamkeep.config import load_config

    added, known, senders = import_lessons(load_config(config).select_one(account), file, progress)
    say(f"Imported {added:,} lessons{_and(senders)}" + (f"; {known:,} were known already." if known else "."))


def _and(senders: int) -> str:
    return f" and {senders:,} allowed or blocked sender{'s' * (senders > 1)}" if senders else ""


def forget(yes: YesOption = False, config: ConfigOption = None, account: AccountOption = None) -> None:
    """Erase all that is stored for an account. Its mail and its configuration stay."""
    from hamkeep.app.forget import forget_account
    from hamkeep.config import load_config

    chosen = load_config(config).select_one(account)
    if not yes:
        say(f"This erases the lessons and history in {chosen.directory}, and any stored password.")
        insist(f"Forget {chosen.name}?")
    forget_account(chosen)
    say(f"Forgot {chosen.name}. The next run starts again from its folders.")
