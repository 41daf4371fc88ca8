"""The `hamkeep` command without the cost of a new interpreter."""

import logging
import signal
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
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
    with (
        CliRunner().isolation(input=stdin) as streams,
        patch.object(sys, "argv", ["hamkeep", *map(str, arguments)]),
        patch.object(logging.getLogger("hamkeep"), "handlers", []),
    ):
        try:
            main()
        except SystemExit as stop:
            status = stop.code
        finally:
            for number, handler in handlers.items():
                if signal.getsignal(number) != handler:  # `run` sets its own
                    signal.signal(number, handler)
        sys.stdout.flush()
        sys.stderr.flush()
        output = Output(*(stream.getvalue().decode() for stream in streams[:2]))
    assert expect in (None, status), output
    return output
