"""One self-contained HTML page of findings. Every text on it is escaped, and it can load nothing."""

from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from importlib.resources import files

import numpy as np

from hamkeep.lab import charts
from hamkeep.lab.corpus import Example, Scored
from hamkeep.lab.findings import Findings, Section
from hamkeep.lab.metrics import roc_error
from hamkeep.lab.tuning import HAM_CUTOFFS, MIN_DEVS, REGIMES, SPAM_CUTOFFS, STRENGTHS, Grid, Search, Tuning
from hamkeep.printable import printable

WORST = 10  # of each class
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_CURVE_POINTS = 20


def evaluation_page(findings: Findings, examples: Sequence[Example], *, learns_as_it_goes: bool) -> str:
    scored = findings.scored
    curve = ""
    if learns_as_it_goes:
        chart = charts.learning_chart(_running_error(scored), "Messages so far")
        curve = _figure("Learning curve", chart, "1-ROCA% of all the mail scored up to each point.")
    blocks = [*map(_section, findings.sections), *_scores(scored, curve), *_mistakes(scored, examples)]
    return _page("hamkeep evaluate", findings.title, blocks)


def tuning_page(
    findings: Findings, examples: Sequence[Example], tuning: Tuning, curves: charts.Curves
) -> str:
    *grids, confirmation, result = map(_section, findings.sections)
    chart = charts.learning_chart(curves, "Messages learned")
    curve = _figure("Learning curve", chart, "On the confirming part, after learning ever more of the rest.")
    blocks = [
        result,
        confirmation,
        *(block for search in tuning.searches for block in _grid_charts(search)),
        *grids,
        *_scores(findings.scored, curve),
        *_mistakes(findings.scored, examples),
    ]
    return _page(f"hamkeep tune: {tuning.classifier}", findings.title, blocks)


def _scores(scored: Scored, learning_curve: str) -> Iterator[str]:
    roc = _figure(
        "ROC curves",
        charts.roc_chart(scored),
        "Every possible cutoff, on logit axes. Nearer the lower left is better; an edge means none.",
    )
    yield f'<div class="pair">{roc}{learning_curve}</div>'
    yield _distributions("Score distributions", scored)


def _distributions(title: str, scored: Scored) -> str:
    caption = (
        "Ham in blue and spam in orange, with log-odds on an asinh scale. "
        "Boxes span the quartiles, and whiskers the whole range."
    )
    return _figure(title, charts.distribution_chart(scored), caption)


def _grid_charts(search: Search) -> Iterator[str]:
    caption = "1-ROCA% on the choosing part. Paler is better, and the lowest is in bold."
    if search.grid == Grid.B8:
        values = [
            [cell.roc_error.value for cell in search.cells if cell.setting["min_dev"] == min_dev]
            for min_dev in MIN_DEVS
        ]
        columns = ["sharp", *(f"s = {strength:g}" for strength in STRENGTHS)]
        heat = charts.HeatMap("", "min_dev", _labels(MIN_DEVS), "Rating", columns, values)
        yield _figure("b8's grid", charts.heat_chart([heat]), caption)
    else:
        maps = [
            charts.HeatMap(
                f'training = "{regime}"',
                *("Training cutoff for ham", _labels(HAM_CUTOFFS)),
                *("Training cutoff for spam", _labels(SPAM_CUTOFFS)),
                [[cell.roc_error.value for cell in row] for row in search.margin_rows(regime)],
            )
            for regime in REGIMES
        ]
        full = search.cell(training="everything").roc_error.value
        yield _figure("Piwinger's grid", charts.heat_chart(maps), f"{caption} Full training has {full:.3f}.")
    if search.ratings:
        yield _distributions("Sharp ratings against Robinson's, each at its best", search.ratings)


def _running_error(scored: Scored) -> charts.Curves:
    curves = {}
    for name in scored.series:
        is_spam, scores = scored.tested(name)
        skipped = len(scored.is_spam) - len(scores)
        ends = np.unique(np.linspace(0, len(scores), _CURVE_POINTS + 1, dtype=int)).tolist()
        curves[name] = [
            (skipped + end, roc_error(is_spam[:end], scores[:end]).value)
            for end in ends
            if 0 < is_spam[:end].sum() < end
        ]
    return curves


def _mistakes(scored: Scored, examples: Sequence[Example]) -> Iterator[str]:
    scores = scored.series[scored.main]
    kinds = (("ham that scored highest", ~scored.is_spam, -1), ("spam that scored lowest", scored.is_spam, 1))
    for title, members, direction in kinds if examples else ():
        positions = np.flatnonzero(members & ~np.isnan(scores))
        worst = positions[np.argsort(direction * scores[positions], kind="stable")[:WORST]]
        rows = [
            (
                f"{scores[position]:+.2f}",
                f"{position + 1:,}",
                printable(examples[position].extract.sender, 70),
                printable(examples[position].extract.subject, 120),
                examples[position].source,
            )
            for position in worst.tolist()
        ]
        headings = ("Log-odds", "Number", "From", "Subject", "Source")
        yield _section(Section(f"Worst mistakes ({scored.main}): {title}", headings, rows), "mail")


def _section(section: Section, style: str = "figures") -> str:
    parts = [f"<h2>{_text(section.title)}</h2>"]
    if section.rows:
        body = "".join(_row("td", row) for row in section.rows)
        table = f'<table class="{style}"><thead>{_row("th", section.headings)}</thead><tbody>{body}</tbody>'
        parts.append(f'<div class="wide">{table}</table></div>')
    if section.remark:
        parts.append(f"<p>{_text(section.remark)}</p>")
    if section.code:
        parts.append("<pre>{}</pre>".format("\n".join(map(_text, section.code))))
    return f"<section>{''.join(parts)}</section>"


def _row(tag: str, cells: Iterable[str]) -> str:
    return "<tr>{}</tr>\n".format("".join(f"<{tag}>{_text(cell)}</{tag}>" for cell in cells))


def _figure(title: str, svg: bytes, caption: str) -> str:
    image = f'<img alt="{_text(title)}" src="data:image/svg+xml;base64,{b64encode(svg).decode()}">'
    return f"<section><h2>{_text(title)}</h2>{image}<p>{_text(caption)}</p></section>"


def _page(title: str, subtitle: str, blocks: Iterable[str]) -> str:
    style = files("hamkeep.lab").joinpath("report.css").read_text("utf-8")
    return "\n".join(
        [
            '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>{_text(title)}</title>\n<style>\n{style}</style>\n</head>\n<body>",
            f"<header><h1>{_text(title)}</h1><p>{_text(subtitle)}</p></header>",
            *blocks,
            "</body>\n</html>\n",
        ]
    )


def _labels(values: Iterable[float]) -> list[str]:
    return [f"{value:g}" for value in values]


def _text(text: str) -> str:
    return escape(printable(text))
