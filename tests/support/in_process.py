"""The `hamkeep` command without the cost of a new interpreter."""

import logging
import sys
from typing import NamedTuple
from unittest.mock import patch

from typer.testing import CliRunner

from hamkeep.cli.main import main


class Output(NamedTuple):
    stdout: str
    stderr: str


def hamkeep(*arguments, stdin=None, expect=0):
    status = 0
    with (
        CliRunner().isolation(input=stdin) as streams,
        patch.object(sys, "argv", ["hamkeep", *map(str, arguments)]),
        patch.object(logging.getLogger("hamkeep"), "handlers", []),
    ):
        try:
            main()
        except SystemExit as stop:
            status = stop.code
        sys.stdout.flush()
        sys.stderr.flush()
        output = Output(*(stream.getvalue().decode() for stream in streams[:2]))
    assert expect in (None, status), output
    return output
