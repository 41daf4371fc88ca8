"""The report's charts, each as SVG."""

import io
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from hamkeep.lab.corpus import Scored
from hamkeep.lab.metrics import Scores, roc_curve

Curves = Mapping[str, Sequence[tuple[int, float]]]

_HAM, _SPAM, _MAIN = "#0072b2", "#d55e00", "#111827"
_OTHERS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")  # safe for the colour-blind
_RATES = (0.00001, 0.0001, 0.001, 0.01, 0.1, 0.5, 0.9)
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "hamkeep",  # the same figures give the same file
    "text.parse_math": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#9ca3af",
    "axes.titlesize": 11,
    "grid.color": "#e5e7eb",
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}


class HeatMap(NamedTuple):
    title: str
    row_name: str
    rows: Sequence[str]
    column_name: str
    columns: Sequence[str]
    values: Sequence[Sequence[float]]  # lower is better


@mpl.rc_context(_STYLE)
def roc_chart(scored: Scored) -> bytes:
    figure = Figure((5.6, 4.4))
    axes = figure.subplots()
    is_spam, _ = scored.tested(scored.main)
    # A logit axis has no zero. None at all is drawn at the edge, which is half a message.
    edges = [min(0.5 / members.sum(), 0.05) for members in (~is_spam, is_spam)]
    for name in scored.series:
        lost, missed = roc_curve(*scored.tested(name))
        points = np.clip(lost, edges[0], 0.99), np.clip(missed, edges[1], 0.99)
        axes.plot(*points, label=name, **_pen(name, list(scored.series)))
    axes.set(xscale="logit", yscale="logit", xlabel="Ham lost", ylabel="Spam missed")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(_RATES, [f"{100 * rate:g}%" for rate in _RATES])
        axis.set_minor_locator(NullLocator())
    axes.set(xlim=(edges[0] * 0.9, 0.6), ylim=(edges[1] * 0.9, 0.92))
    axes.grid()
    axes.legend(loc="upper right")
    return _svg(figure)


@mpl.rc_context(_STYLE)
def learning_chart(curves: Curves, counted: str) -> bytes:
    figure = Figure((5.6, 4.4))
    axes = figure.subplots()
    for name, points in curves.items():
        axes.plot(*zip(*points, strict=True), label=name, marker=".", **_pen(name, list(curves)))
    errors = [error for points in curves.values() for _, error in points]
    if min(errors) > 0:
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_minor_locator(NullLocator())
        axes.yaxis.set_major_formatter("{x:g}")
    else:
        axes.set_ylim(bottom=0)
    axes.set(xlabel=counted, ylabel="1-ROCA%")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.grid()
    axes.legend(loc="upper right")
    return _svg(figure)


@mpl.rc_context(_STYLE)
def distribution_chart(scored: Scored) -> bytes:
    """For each series a histogram, with box plots under it on the same axis."""
    columns = min(len(scored.series), 3)
    rows = -(-len(scored.series) // columns)
    figure = Figure((11.2, 3.0 * rows))
    cells = figure.add_gridspec(rows, columns, hspace=0.08)
    for number, name in enumerate(scored.series):
        halves = cells[number].subgridspec(2, 1, height_ratios=(3, 1), hspace=0)
        lower = figure.add_subplot(halves[1])
        upper = figure.add_subplot(halves[0], sharex=lower)
        upper.tick_params(labelbottom=False)
        is_spam, scores = scored.tested(name)
        squashed = np.arcsinh(scores)
        bins = np.histogram_bin_edges(squashed, 50).tolist()
        for place, label, members, colour in ((1, "ham", ~is_spam, _HAM), (0, "spam", is_spam, _SPAM)):
            upper.hist(squashed[members], bins, color=colour, alpha=0.6, histtype="stepfilled", log=True)
            _box(lower, squashed[members], place, label, colour)
        upper.set(title=name, ylabel="Messages", ylim=(0.7, None))
        upper.yaxis.set_major_formatter("{x:,.0f}")
        upper.yaxis.set_minor_locator(NullLocator())
        _mark_log_odds(lower, float(np.abs(scores).max()))
    return _svg(figure)


@mpl.rc_context(_STYLE)
def heat_chart(maps: Sequence[HeatMap]) -> bytes:
    """Side by side, on one scale of colours. The lowest figure is in bold."""
    figure = Figure((11.2, 3.6))
    every = np.concatenate([np.ravel(each.values) for each in maps])
    low, high = every.min(), max(every.max(), every.min() + 0.001)
    for axes, each in zip(figure.subplots(1, len(maps), squeeze=False)[0], maps, strict=True):
        shades = np.sqrt(
            (np.array(each.values) - low) / (high - low)
        )  # one bad cell must not bleach the rest
        axes.pcolormesh(shades, cmap="OrRd", vmin=0, vmax=1.15, edgecolors="white")
        for (row, column), value in np.ndenumerate(np.array(each.values)):
            axes.text(
                *(column + 0.5, row + 0.5, f"{value:.3f}"),
                ha="center",
                va="center",
                color="white" if shades[row, column] > 0.7 else _MAIN,
                weight="bold" if value == low else "normal",
            )
        axes.set_xticks(np.arange(len(each.columns)) + 0.5, each.columns)
        axes.set_yticks(np.arange(len(each.rows)) + 0.5, each.rows)
        axes.set(title=each.title, xlabel=each.column_name, ylabel=each.row_name, frame_on=False)
        axes.tick_params(length=0)
        axes.invert_yaxis()
    return _svg(figure)


def _pen(name: str, names: list[str]) -> dict[str, Any]:
    if name == names[-1]:
        return {"color": _MAIN, "linewidth": 2}
    return {"color": _OTHERS[names.index(name) % len(_OTHERS)], "linewidth": 1.3}


def _box(axes: Axes, values: Scores, place: int, label: str, colour: str) -> None:
    line = {"color": colour}
    axes.boxplot(
        values,
        positions=[place],
        tick_labels=[label],
        orientation="horizontal",
        widths=0.6,
        whis=(0, 100),
        boxprops=line,
        whiskerprops=line,
        capprops=line,
        medianprops=line | {"linewidth": 2},
    )


def _mark_log_odds(axes: Axes, reach: float) -> None:
    decades = int(np.log10(max(reach, 1))) + 1
    marks = [10.0**power for power in range(decades - 1, -1, -(decades // 4 + 1))]
    marks = [*(-mark for mark in marks), 0, *marks[::-1]]
    limits = axes.get_xlim()
    axes.set_xticks(np.arcsinh(marks), [f"{mark:g}" for mark in marks])
    axes.set(xlim=limits, xlabel="Log-odds")


def _svg(figure: Figure) -> bytes:
    figure.savefig(image := io.BytesIO(), format="svg", metadata={"Date": None})
    return image.getvalue()
