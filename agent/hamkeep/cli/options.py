"""The options that many commands take."""

from pathlib import Path
from typing import Annotated

import typer


def _inherited(context: typer.Context, parameter: typer.CallbackParam, value: object) -> object:
    """Let the option stand before the command's name as well as after it."""
    if value is None and context.parent:
        return context.find_root().params.get(parameter.name or "")
    return value


ConfigOption = Annotated[
    Path | None,
    typer.Option(
        "--config",
        "-c",
        metavar="FILE",
        callback=_inherited,
        help="The configuration file. Default: $HAMKEEP_CONFIG, then your configuration folder.",
    ),
]
AccountOption = Annotated[
    str | None,
    typer.Option(
        "--account", "-a", metavar="NAME", callback=_inherited, help="Only this account, by name or address."
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for confirmation.")]
