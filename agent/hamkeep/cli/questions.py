"""Asking a person, or saying which flag answers the question where there is no terminal."""

import getpass
import os
import select
import shutil
import sys
import textwrap
from typing import Annotated, TextIO

import typer

from hamkeep.cli.output import note
from hamkeep.errors import UsageError
from hamkeep.printable import printable

PASSWORD_FLAGS = "--password-stdin, --password-env, --password-file or --password-command"
PasswordStdinOption = Annotated[
    bool, typer.Option("--password-stdin", help="Read the password from standard input, and store it.")
]
KeyringOption = Annotated[
    bool, typer.Option(help="Without the keyring the secret goes in a private file, which cron can read too.")
]


def has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def ask(question: str, flag: str, default: str | None = None) -> str:
    if not has_terminal():
        raise UsageError(f"there is no terminal to ask on; give {flag}")
    while True:
        if answer := _answer(f"{question} [{default}]: " if default else f"{question}: ") or default:
            return answer


def confirm(question: str) -> bool:
    while (answer := _answer(f"{question} [Y/n]: ").lower()) not in ("", "y", "yes", "n", "no"):
        note("Answer y or n.")
    return not answer.startswith("n")


def _answer(prompt: str) -> str:
    print(printable(prompt), end="", file=sys.stderr, flush=True)
    return input().strip()


def ask_secret(question: str, flag: str) -> str:
    if not has_terminal():
        raise UsageError(f"there is no terminal to ask on; give {flag}")
    try:
        while not (answer := getpass.getpass(printable(f"{question} (not shown): "))):
            note("Nothing was typed.")
    except KeyboardInterrupt:
        note("")  # or the shell's prompt would follow on the same line
        raise
    return answer


def read_password(username: str, flags: str, *, from_stdin: bool) -> str:
    from hamkeep.imap.credentials import password_in

    if from_stdin and not has_terminal():
        return password_in(sys.stdin.buffer.read(), "standard input")
    return ask_secret(f"Password for {username}", flags)


def paragraph(text: str) -> None:
    for line in wrapped(text, sys.stderr):
        note(line)


def wrapped(text: str, stream: TextIO, lead: str = "") -> list[str]:
    """Lines that fit a terminal, hanging after `lead`. Anywhere else, one line, so that `grep` works."""
    if not stream.isatty():
        return [lead + text]
    return textwrap.wrap(
        text,
        min(shutil.get_terminal_size().columns, 110) - 1,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_long_words=False,
        break_on_hyphens=False,
    )


class PersonAtTerminal:
    """The person in an OAuth sign-in."""

    def __init__(self) -> None:
        self._can_paste = has_terminal() and sys.platform != "win32"  # where select() takes only sockets

    def enter_code(self, url: str, code: str) -> None:
        note(f"To sign in, open {url} on any device and enter the code {code}")
        note("Waiting...")

    def visit(self, url: str) -> None:
        for line in ("To sign in, open this address in a browser:", "", url, ""):
            note(line)
        if self._can_paste:
            paragraph(
                "A browser on another machine will end at a page that does not load. Paste its address here."
            )
        note("Waiting...")
        # Without a desktop, a text browser would take over the terminal.
        if has_terminal() and (
            sys.platform in ("darwin", "win32") or {"DISPLAY", "WAYLAND_DISPLAY"} & {*os.environ}
        ):
            import webbrowser

            webbrowser.open(url)

    def pasted_address(self) -> str | None:
        if self._can_paste and select.select([sys.stdin], [], [], 0)[0]:
            return input().strip()
        return None
