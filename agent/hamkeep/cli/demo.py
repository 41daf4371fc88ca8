"""`hamkeep demo`."""

import sys
import textwrap
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hamkeep.cli.output import print_table, progress, say
from hamkeep.errors import UsageError
from hamkeep.printable import printable

if TYPE_CHECKING:
    from hamkeep.demo.playback import Arrival, Playback
    from hamkeep.demo.scripts import Script
    from hamkeep.service.service import Service

_MOST_LISTED = 8
_INDENT = "   "


def demo(
    corpus: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Use real mail: a TREC-style index, or its folder.")
    ] = None,
    web: Annotated[
        bool, typer.Option("--web", help="Leave it running with its page, and print a link to that.")
    ] = False,
) -> None:
    """Watch hamkeep sort mail and learn, on a throwaway local server.

    It needs no account, and touches none of your mail or settings.
    """
    from hamkeep.api import Label
    from hamkeep.demo.playback import HOME_OF, start_playback
    from hamkeep.demo.scripts import choose_correction, corpus_script, generated_script

    if web and corpus:
        raise UsageError("give only one of --corpus and --web")
    if web:
        raise typer.Exit(_serve_page())
    script = corpus_script(corpus) if corpus else generated_script()
    with start_playback(progress) as playback:
        say(f"This is the real agent, on a throwaway IMAP server at 127.0.0.1:{playback.port}.")
        say(f"The mail is from {corpus}." if corpus else "The mail is generated, and easier than real mail.")

        _heading("1. First run: hamkeep learns from the folders as they are.")
        learned, moved = playback.first_run(script.old)
        ham, spam = learned[Label.HAM], learned[Label.SPAM]
        say(f"{_INDENT}It learned {ham} ham (good mail) and {spam} spam, and moved {moved or 'nothing'}.")
        if not spam:
            say(f"{_INDENT}The spam folder is empty, so it starts by asking who sent each message.")

        _heading(f"2. {len(script.new)} new messages arrive. A score runs from 0 (ham) to 1 (spam).")
        arrivals = playback.deliver(script.new)
        _print_arrivals(arrivals[:_MOST_LISTED])
        if len(arrivals) > _MOST_LISTED:
            _print_totals(arrivals)
        if caught := next(
            (each for each in arrivals if each.letter.label == Label.SPAM and each.is_home), None
        ):
            _print_reasons(f'Against "{printable(caught.subject, 60)}":', playback.reasons(caught))

        if correction := choose_correction(arrivals, script.later):
            misplaced, similar = correction
            home = HOME_OF[similar.label]
            _heading(f"3. You drag one from {misplaced.folder} to {home}, in any mail client.")
            say(f'{_INDENT}"{printable(misplaced.subject, 70)}"')
            lesson = playback.drag_home(misplaced)
            say(
                _INDENT + (f"hamkeep notices, and learns it as {lesson}." if lesson else "It taught nothing.")
            )

            _heading(f"4. {'The most similar message left' if corpus else 'A similar message'} arrives.")
            (arrival,) = playback.deliver([similar])
            _print_arrivals([arrival])
            outcome = f"It belongs in {home}: one drag was not enough for this one."
            say(_INDENT + ("This one went the right way by itself." if arrival.is_home else outcome))
        else:
            _heading("No message needs correcting.")
        if script.to_file:
            _play_filing(playback, script)
    _heading("The server and its mail are gone. For your own mailbox: hamkeep init")


def _play_filing(playback: "Playback", script: "Script") -> None:
    from hamkeep.demo.mail_client import RECEIPTS

    _heading(f"5. You drag {len(script.to_file)} messages from a shop to a new folder, {RECEIPTS}.")
    lessons = playback.start_folder(script.to_file)
    say(f"{_INDENT}`file_into` names that folder, so hamkeep learns from {lessons} drags.")
    _heading(f"6. {len(script.after_filing)} more good messages arrive.")
    arrivals = playback.deliver(script.after_filing)
    _print_arrivals(arrivals)
    for arrival in arrivals:
        if reason := playback.filing_reason(arrival):
            _print_reasons(f"Filed in {arrival.folder}, and still unread:", [reason])


def _serve_page() -> int:
    from hamkeep.app.sign_in import make_link
    from hamkeep.config.settings import DAY
    from hamkeep.demo.showcase import showcase
    from hamkeep.service import runner
    from hamkeep.service.agent import Mode
    from hamkeep.service.signals import Signals, unwinding_on_stop
    from hamkeep.web.server import PageServer

    page = PageServer()

    def follow(service: "Service") -> None:
        page.follow(service)
        say("This is the real service, on a throwaway IMAP server with generated mail.")
        say("Open this link. What you do there really moves that mail. Ctrl-C ends it all.")
        say()
        say(make_link(service.config, None, DAY))
        sys.stdout.flush()

    with unwinding_on_stop(), showcase(progress) as config:
        return runner.run(config, lambda current: current.select(None), Mode(), follow, Signals(reloads=True))


def _heading(text: str) -> None:
    say()
    say(text)


def _print_arrivals(arrivals: Sequence["Arrival"]) -> None:
    rows = [
        (
            each.folder,
            "-" if each.score is None else f"{each.score:.3f}",
            each.letter.label,
            printable(each.subject, 50),
        )
        for each in arrivals
    ]
    print_table(("Now in", "Score", "Really", "Subject"), rows, _INDENT)


def _print_reasons(heading: str, reasons: Sequence[str]) -> None:
    if reasons:
        say()
        say(_INDENT + heading)
    for reason in reasons:
        for number, line in enumerate(textwrap.wrap(printable(reason), 74)):
            say(f"{_INDENT}{' ' if number else '-'} {line}")


def _print_totals(arrivals: Sequence["Arrival"]) -> None:
    from hamkeep.api import Label
    from hamkeep.demo.mail_client import INBOX, JUNK, UNSURE

    counts = Counter((each.letter.label, each.folder) for each in arrivals)
    folders = (INBOX, UNSURE, JUNK)
    say()
    rows = [(label, *(counts[label, folder] for folder in folders)) for label in Label]
    print_table((f"All {len(arrivals)}", *folders), rows, _INDENT)
