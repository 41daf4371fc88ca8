"""`hamkeep evaluate`."""

import logging
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, get_args

import typer

from hamkeep.cli import measuring
from hamkeep.cli.measuring import CorpusArgument, HamOption, ReportOption, Setup, SpamOption
from hamkeep.cli.options import AccountOption, ConfigOption, JsonOption
from hamkeep.cli.output import progress
from hamkeep.errors import UsageError

if TYPE_CHECKING:
    from hamkeep.lab.corpus import Corpus
    from hamkeep.lab.findings import Findings, Results

Replay = Literal[
    "diligent", "lazy", "deleting", "skimming", "dragged", "junked", "junked-with-spam", "spam-in-inbox",
    "read-first", "unread-newsletters", "no-spam", "first-10", "first-20", "first-50", "first-200",
]  # fmt: skip


def evaluate(
    corpus: CorpusArgument = None,
    ham: HamOption = None,
    spam: SpamOption = None,
    replay: Annotated[
        Replay | None,
        typer.Option(
            "--replay",
            case_sensitive=False,
            metavar="NAME",
            help=f"Learn only what such a user or situation would teach: {', '.join(get_args(Replay))}.",
        ),
    ] = None,
    compare: Annotated[
        bool,
        typer.Option("--compare", help="Compare the classifiers at equal false positives, as Louis did."),
    ] = False,
    spambase: Annotated[
        Path | None,
        typer.Option("--spambase", metavar="FILE", help="Measure `gaussian` on a holdout of spambase.data."),
    ] = None,
    filing: Annotated[
        bool,
        typer.Option(
            "--filing", help="Measure filing into folders, on an index of `FOLDER PATH` lines or your own."
        ),
    ] = False,
    seed: Annotated[
        int,
        typer.Option(
            min=0, max=2**32 - 1, help="For the rows that --spambase holds out, and for chance in a replay."
        ),
    ] = 0,
    classifier: Annotated[
        list[str] | None,
        typer.Option("--classifier", metavar="NAME", help="Measure this one alone. Repeat it to try a set."),
    ] = None,
    scores: Annotated[
        Path | None,
        typer.Option(
            "--scores",
            metavar="FILE",
            help="Write one log-odds a line, in corpus order; nan for a message that was only learned from.",
        ),
    ] = None,
    report: ReportOption = None,
    config: ConfigOption = None,
    account: AccountOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure accuracy on labelled mail, with your settings. No account learns anything from it."""
    if sum(map(bool, (replay, compare, spambase, filing))) > 1:
        raise UsageError(
            "--replay, --compare, --spambase and --filing are different measurements; choose one"
        )
    if filing:
        if ham or spam or classifier or scores or report:
            raise UsageError(
                "--filing measures folders; leave out --ham, --spam, --classifier, --scores and --report"
            )
        setup = measuring.read_setup(config, account, own_lessons=not corpus)
        measuring.show(_file(corpus, setup), as_json=as_json)
        return
    if spambase and (corpus or ham or spam):
        raise UsageError("--spambase reads its own file; leave out the corpus, --ham and --spam")
    if report:
        measuring.require_lab_extra("--report", "matplotlib")
    setup = measuring.read_setup(config, account, own_lessons=not (corpus or ham or spam or spambase))
    inputs = [corpus, spambase, setup.config_file, *(ham or ()), *(spam or ())]
    measuring.require_writable([scores, report], inputs)
    usual = ["gaussian"] if spambase else setup.filter.classifiers
    names = list(dict.fromkeys(name.lower() for name in classifier or usual))
    measuring.require_classifiers(names, setup)

    _warn_once()
    if spambase:
        mail, findings = None, _hold_out(spambase, names, setup, seed)
    else:
        mail = measuring.read_corpus(corpus, ham, spam, setup)
        findings = _measure(mail, names, setup, replay, compare, seed)

    if scores:
        log_odds = findings.scored.series[findings.scored.main]
        scores.write_text("".join(f"{value!r}\n" for value in log_odds.tolist()))
    measuring.show(findings, as_json=as_json)
    if report:
        from hamkeep.lab.report import evaluation_page

        examples = mail.examples if mail else ()
        page = evaluation_page(findings, examples, learns_as_it_goes=not (compare or spambase))
        measuring.write_report(report, page)


def _warn_once() -> None:
    """A measurement builds its models many times over, and each would repeat the last one's warnings."""
    given: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        gist = re.sub(r"\d+", "", record.getMessage())
        new = gist not in given
        given.add(gist)
        return new

    for handler in logging.getLogger("hamkeep").handlers:
        handler.addFilter(is_new)


def _measure(
    mail: "Corpus", names: list[str], setup: Setup, replay: str | None, louis: bool, seed: int
) -> "Findings":
    from hamkeep.lab.compare import compare
    from hamkeep.lab.evaluation import evaluate_online, evaluate_replay, evaluate_situation
    from hamkeep.lab.evaluation_findings import of_comparison, of_evaluation
    from hamkeep.lab.replay import User

    settings = setup.filter.model_copy(update={"classifiers": tuple(names)})
    if louis:
        return of_comparison(mail, compare(mail, settings, setup.options, progress))
    if replay is None:
        evaluation = evaluate_online(mail, settings, setup.options, progress)
    elif replay in set(User):
        evaluation = evaluate_replay(mail, User(replay), settings, setup.options, progress, seed)
    else:
        evaluation = evaluate_situation(mail, replay, settings, setup.options, progress, seed)
    return of_evaluation(mail, evaluation)


def _file(corpus: Path | None, setup: Setup) -> "Results":
    from hamkeep.app.filed_mail import own_filed_mail
    from hamkeep.config.settings import AccountTable
    from hamkeep.lab.filing import WARM_UP, evaluate_filing, read_filed
    from hamkeep.lab.filing_findings import of_filing

    settings = setup.account or AccountTable()
    recipe = measuring.require_filer(settings, setup.config_file)
    if corpus:
        name, mail = str(corpus), read_filed(corpus, progress)
    else:
        assert setup.account
        name, mail = setup.account.name, own_filed_mail(setup.account, progress)
    evaluation = evaluate_filing(mail, recipe, settings.filing_precision)
    if not evaluation.counted:
        raise UsageError(
            f"{name}: --filing needs more than {WARM_UP} messages in folders, since it only learns from those"
        )
    return of_filing(name, evaluation)


def _hold_out(file: Path, names: list[str], setup: Setup, seed: int) -> "Findings":
    from hamkeep.api import RowClassifier
    from hamkeep.lab.evaluation_findings import of_holdout
    from hamkeep.lab.spambase import hold_out
    from hamkeep.training.registry import create_classifiers

    classifier = create_classifiers(names, setup.options).get(names[0])
    if len(names) > 1 or not isinstance(classifier, RowClassifier):
        raise UsageError(
            "--spambase holds numbers, not mail; it needs one classifier of rows, such as gaussian"
        )
    return of_holdout(str(file), hold_out(file, names[0], classifier, seed))
