"""`explain`."""

import re
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hamkeep.cli.log import entry_json, find_entries, mentions
from hamkeep.cli.options import AccountOption, ConfigOption, JsonOption
from hamkeep.cli.output import note, print_json, print_table, progress, say
from hamkeep.cli.times import iso, local
from hamkeep.errors import HamkeepError, UsageError
from hamkeep.printable import printable

if TYPE_CHECKING:
    from hamkeep.config import Account, Config
    from hamkeep.sorting.explain import Reasons

_CLUES_SHOWN = 6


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
    """Show why a message got its verdict: the cutoffs, each classifier's part, and the strongest clues."""
    import os

    from hamkeep.config import load_config
    from hamkeep.learning.registry import check_classifiers
    from hamkeep.sorting.explain import explain_entry, explain_message
    from hamkeep.store.database import has_database
    from hamkeep.store.state import State

    loaded = load_config(config)
    subject: int | bytes
    if re.fullmatch(r"\d{1,15}", what):
        chosen, subject = loaded.select_one(account), int(what)
    elif what == "-" or os.path.isfile(what):  # noqa: PTH113 (Path's raises on text too long for a name)
        chosen, subject = loaded.select_one(account), _only_message(Path(what))
    else:
        chosen, subject = _search(loaded, account, what)
    check_classifiers(chosen)
    if not has_database(chosen.directory):
        raise HamkeepError(f"{chosen.name} has learned nothing yet; start with `hamkeep run`")
    with State(chosen.directory) as state:
        if isinstance(subject, int):
            reasons = explain_entry(chosen, state, subject, progress)
        else:
            reasons = explain_message(chosen, state, subject, progress)
    if as_json:
        print_json(_as_json(chosen.name, reasons))
    else:
        _print(reasons)


def _only_message(path: Path) -> bytes:
    from hamkeep.mail.sources import read_path

    first, *others = islice(read_path(path), 2)
    if others:
        raise UsageError(f"{path} holds several messages; give one, or use `hamkeep classify`")
    return first.raw


def _search(config: "Config", account: str | None, text: str) -> tuple["Account", int]:
    found = find_entries(
        config.select(account),
        lambda entry: mentions(entry.sender, text) or mentions(entry.subject, text),
        100,
    )
    if not found:
        raise HamkeepError(f"{text} is not a file, and no sender or subject in the log has it")
    name, newest = found[-1]
    if len({entry.key for _, entry in found}) > 1:
        note("Several messages match; this is the newest. `hamkeep log --subject` or `--sender` lists them.")
    assert newest.id
    return config.accounts[name], newest.id


def _as_json(name: str, reasons: "Reasons") -> dict[str, object]:
    from hamkeep.learning.judgement import to_score

    computation = reasons.computation
    return {
        "account": name,
        "sender": reasons.sender,
        "subject": reasons.subject,
        "log_odds": computation["judgement"]["log_odds"],
        "score": computation["judgement"]["score"],
        "verdict": reasons.verdict,
        "rule": reasons.rule,
        "judged_at": iso(reasons.judged_at),
        "cutoffs": {"ham": computation["ham_cutoff"], "spam": computation["spam_cutoff"]},
        "classifiers": [
            opinion
            | {
                "score": None if opinion["log_odds"] is None else to_score(opinion["log_odds"]),
                "clues": [{"text": text, "log_odds": push} for text, push in opinion["clues"]],
            }
            for opinion in computation["opinions"]
        ],
        "entries": [entry_json(name, entry) for entry in reasons.entries],
    }


def _print(reasons: "Reasons") -> None:
    from hamkeep.learning.judgement import to_score
    from hamkeep.sorting.journal import describe

    computation = reasons.computation
    when = (
        f"judged {local(reasons.judged_at)}" if reasons.judged_at else "judged now, with all that is learned"
    )
    rows = [
        ("From", printable(reasons.sender, 100)),
        ("Subject", printable(reasons.subject, 100)),
        ("Verdict", f"{reasons.verdict}, {when}"),
        *([("Rule", f"{reasons.rule} (this overrules the score)")] if reasons.rule else []),
        ("Score", f"{computation['judgement']['score']:.4f}"),
        ("Cutoffs", f"ham below {computation['ham_cutoff']:.4f}, spam from {computation['spam_cutoff']:.4f}"),
    ]
    rows += [
        (f"Entry {entry.id}", f"{local(entry.at)}  {describe(entry)}" + " (undone)" * entry.undone)
        for entry in reasons.entries
    ]
    print_table((), rows)
    say()
    parts = []
    for opinion in computation["opinions"]:
        score = "abstained" if opinion["log_odds"] is None else f"{to_score(opinion['log_odds']):.4f}"
        clues = [f"{push:+6.2f}  {printable(text, 160)}" for text, push in opinion["clues"][:_CLUES_SHOWN]]
        parts.append((opinion["name"], score, f"{opinion['weight']:.0%}", clues[0] if clues else ""))
        parts += [("", "", "", clue) for clue in clues[1:]]
    print_table(("Classifier", "Score", "Weight", "Strongest clues (+ spam, - ham)"), parts)
