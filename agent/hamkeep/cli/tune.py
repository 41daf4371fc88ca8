"""`hamkeep tune`."""

from typing import Annotated, Literal

import typer

from hamkeep.cli import measuring
from hamkeep.cli.measuring import CorpusArgument, HamOption, ReportOption, SpamOption
from hamkeep.cli.options import AccountOption, ConfigOption, JsonOption
from hamkeep.cli.output import note, progress


def tune(
    corpus: CorpusArgument = None,
    ham: HamOption = None,
    spam: SpamOption = None,
    classifier: Annotated[
        str, typer.Option("--classifier", metavar="NAME", help="The counting classifier to tune.")
    ] = "fisher",
    grid: Annotated[
        Literal["b8", "piwinger"] | None,
        typer.Option(
            "--grid",
            case_sensitive=False,
            help="Only b8's (token ratings) or only Piwinger's (training regimes and margins).",
        ),
    ] = None,
    report: ReportOption = None,
    config: ConfigOption = None,
    account: AccountOption = None,
    as_json: JsonOption = False,
) -> None:
    """Look for better options for a classifier, and print them as TOML. Nothing is changed."""
    measuring.require_lab_extra("tune", "scipy")
    if report:
        measuring.require_lab_extra("--report", "matplotlib")
    from hamkeep.lab.tuning import Grid, Tuner, choose_grids
    from hamkeep.lab.tuning_findings import of_tuning

    name = classifier.lower()
    setup = measuring.read_setup(config, account, own_lessons=not (corpus or ham or spam))
    measuring.require_writable([report], [corpus, setup.config_file, *(ham or ()), *(spam or ())])
    measuring.require_classifiers([name], setup)
    grids = choose_grids(name, Grid(grid) if grid else None)
    mail = measuring.read_corpus(corpus, ham, spam, setup)

    current = setup.options.get(name, {})
    tuner = Tuner(mail, name, current, progress)
    tuning = tuner.tune(grids)
    findings = of_tuning(mail, tuning, [*setup.options_table, name], current)
    measuring.show(findings, as_json=as_json)
    if tuning.changes and name not in setup.filter.classifiers:
        note(f"{name} is not enabled; to use it, add it to `classifiers` under [filter]")
    if report:
        from hamkeep.lab.report import tuning_page

        page = tuning_page(findings, mail.examples, tuning, tuner.learning_curves(tuning.changes))
        measuring.write_report(report, page)
