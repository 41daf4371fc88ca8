"""`explain`."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hamkeep.cli.log import entry_json
from hamkeep.cli.options import AccountOption, ConfigOption, JsonOption
from hamkeep.cli.output import note, print_json, print_table, progress, say
from hamkeep.cli.times import iso, local
from hamkeep.errors import HamkeepError, UsageError
from hamkeep.printable import printable

if TYPE_CHECKING:
    from hamkeep.app.explain import Explained
    from hamkeep.app.sums import Sum

_CLUES_SHOWN = 4


def explain(
    what: Annotated[
        str,
        typer.Argument(
            metavar="ENTRY|TEXT|FILE",
            help="A number from `hamkeep log`, part of a sender or subject, or a message file (- for input).",
        ),
    ],
    config: ConfigOption = None,
    account: AccountOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show why a message got its verdict: the reasons that decided it, and how its score adds up."""
    import os

    from hamkeep.app.explain import explain_entry, explain_message, find_entry
    from hamkeep.config import load_config

    loaded = load_config(config)
    if re.fullmatch(r"\d{1,15}", what):
        chosen = loaded.select_one(account)
        explained = explain_entry(chosen, int(what), progress)
    elif what == "-" or os.path.isfile(what):  # noqa: PTH113 (Path's raises on text too long for a name)
        chosen = loaded.select_one(account)
        explained = explain_message(chosen, _only_message(Path(what)), progress)
    elif match := find_entry(loaded.select(account), what):
        if match.among_several:
            note("Several messages match; this is the newest. `hamkeep log --search` lists them.")
        chosen = match.account
        explained = explain_entry(chosen, match.entry_id, progress)
    else:
        raise HamkeepError(f"{what} is not a file, and no sender or subject in the log has it")
    if as_json:
        print_json(_as_json(chosen.name, explained))
    else:
        _print(explained)


def _only_message(path: Path) -> bytes:
    from hamkeep.mail.sources import read_path

    first, *others = islice(read_path(path), 2)
    if others:
        raise UsageError(f"{path} holds several messages; give one, or use `hamkeep classify`")
    return first.raw


def _as_json(name: str, explained: "Explained") -> dict[str, object]:
    total, filing = explained.sum, explained.filing
    return {
        "account": name,
        "sender": explained.sender,
        "subject": explained.subject,
        "summary": explained.summary.sentence,
        "reasons": [reason._asdict() for reason in explained.summary.reasons],
        "verdict": explained.verdict,
        "rule": explained.rule,
        "folder": filing.folder if filing else None,
        "likeliest_folders": [
            {"folder": name, "probability": probability}
            for name, probability in (filing.likeliest if filing else ())
        ],
        "folder_clues": list(filing.clues) if filing else [],
        "score": total.score,
        "log_odds": total.log_odds,
        "baseline": total.baseline,
        "estimated": total.estimated,
        "judged_at": iso(explained.judged_at),
        "cutoffs": total.cutoffs._asdict() if total.cutoffs else dict.fromkeys(("ham", "spam")),
        "classifiers": [
            {
                "name": part.name,
                "score": part.score,
                "log_odds": part.log_odds,
                "weight": part.weight,
                "contribution": part.contribution,
                "clues": [clue._asdict() for clue in part.clues],
            }
            for part in total.parts
        ],
        "entries": [entry_json(name, entry) for entry in explained.entries],
    }


def _print(explained: "Explained") -> None:
    say(explained.summary.sentence)
    if explained.entries and explained.entries[0].key is None:  # a change to a list, and not a message
        return
    reasons = explained.summary.reasons
    print_table((), [(f"{reason.heading}:", reason.text) for reason in reasons], indent="  ")
    say()
    print_table((), _facts(explained))
    total = explained.sum
    if total.score is None:
        return
    say()
    if not total.parts:
        say("How its score added up is no longer kept. Save the message and explain the file.")
        return
    headings = ("Part", "Adds", "Weight", "Own score", "Strongest clues (+ spam, - ham)")
    print_table(headings, _terms(total))
    if total.estimated:
        say("What each part adds is an estimate: this entry was recorded without it.")


def _facts(explained: "Explained") -> Iterator[tuple[str, str]]:
    from hamkeep.sorting.journal import describe

    total, at = explained.sum, explained.judged_at
    yield "From", printable(explained.sender, 100)
    yield "Subject", printable(explained.subject, 100)
    yield "Verdict", f"{explained.verdict}, judged {local(at) if at else 'now, with all that is learned'}"
    if explained.rule:
        yield "Rule", explained.rule + ("" if total.score is None else " (this overrules the score)")
    if total.score is not None:
        yield "Score", f"{total.score:.4f}"
    if total.cutoffs:
        yield "Cutoffs", f"ham up to {total.cutoffs.ham:.4f}, spam from {total.cutoffs.spam:.4f}"
    if (filing := explained.filing) and filing.likeliest and explained.verdict == "ham":
        yield "Folder", printable(filing.folder or "none: no folder is likely enough", 100)
        yield from (("  because", printable(clue, 160)) for clue in (filing.clues if filing.folder else ()))
        shown = (
            f"{printable(name, 60)} {min(probability, 0.99):.0%}" for name, probability in filing.likeliest
        )
        yield "Likeliest", ", ".join(shown)
    for entry in explained.entries:
        yield f"Entry {entry.id}", f"{local(entry.at)}  {describe(entry)}" + " (undone)" * entry.undone


def _terms(total: "Sum") -> Iterator[tuple[str, ...]]:
    yield "baseline", f"{total.baseline:+z6.2f}", "", "", ""
    for part in sorted(total.parts, key=lambda part: -abs(part.contribution)):
        score = "abstained" if part.score is None else f"{part.score:.4f}"
        weight = "<1%" if 0 < part.weight < 0.01 else f"{part.weight:.0%}"
        shown = part.clues[:_CLUES_SHOWN] if part.matters else ()
        clues = [f"{push:+6.2f}  {printable(text, 160)}" for text, push in shown]
        yield part.name, f"{part.contribution:+z6.2f}", weight, score, clues[0] if clues else ""
        yield from (("", "", "", "", clue) for clue in clues[1:])
    yield "sum", f"{total.log_odds:+z6.2f}", "", "", f"in log-odds, which is the score of {total.score:.4f}"
