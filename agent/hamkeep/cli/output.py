"""Printing. Everything goes out as plain text: nothing here reads markup or passes an escape through."""

import json
import logging
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TypeVar

from hamkeep.cli.json_log import JsonLines
from hamkeep.errors import UsageError
from hamkeep.log_context import account_at_work
from hamkeep.printable import printable

T = TypeVar("T")
_NOWHERE = logging.NullHandler()


def say(line: str = "") -> None:
    print(printable(line))


def note(line: str) -> None:
    """A remark that is not the command's result."""
    print(printable(line), file=sys.stderr)


def print_json(value: object) -> None:
    print(json.dumps(value, allow_nan=False))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], indent: str = "") -> None:
    """Aligned columns, one line a row however narrow the terminal is, so that `grep` works."""
    lines = [[printable(str(cell)) for cell in row] for row in ([headings, *rows] if headings else rows)]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (cell + " " * (width - _width(cell)) for cell, width in zip(line, widths, strict=True))
        print((indent + "  ".join(cells)).rstrip())


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def progress(items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    """A progress bar on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    # By default Rich would send what is printed meanwhile to standard error too.
    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        yield from bar.track(items, total, description=escape(printable(description)))


class _Lines(logging.Handler):
    """Looks up the stream for each line, since a progress bar replaces it to keep lines above itself."""

    def __init__(self, *, as_result: bool) -> None:
        super().__init__()
        self._as_result = as_result

    def emit(self, record: logging.LogRecord) -> None:
        if (account := account_at_work.get()) and not record.getMessage().startswith(f"{account}: "):
            record.msg, record.args = f"{account}: {record.getMessage()}", None
        stream = sys.stdout if self._as_result and record.levelno < logging.WARNING else sys.stderr
        with suppress(OSError):  # a full disk or closed pipe under the log must not stop the sorting
            print(printable(self.format(record)), file=stream, flush=True)


def start_logging(
    level: int, *, timestamps: bool = False, as_result: bool = False, as_json: bool = False
) -> None:
    """Show hamkeep's own log. Libraries' logs stay off: imapclient's holds whole messages."""
    handler = _Lines(as_result=as_result)
    layout = "%(asctime)s %(levelname)s %(message)s" if timestamps else "%(message)s"
    handler.setFormatter(JsonLines() if as_json else logging.Formatter(layout, "%Y-%m-%d %H:%M:%S"))
    logger = logging.getLogger("hamkeep")
    logger.handlers = [handler]
    logger.setLevel(level)
    logging.getLogger().addHandler(_NOWHERE)


def insist(question: str) -> None:
    """Go on only after a yes."""
    import typer

    try:
        agreed = typer.confirm(printable(question), err=True)
    except typer.Abort:
        note("")
        agreed = False
    if not agreed:
        raise UsageError("nothing was changed" + ("" if sys.stdin.isatty() else "; confirm with --yes"))
