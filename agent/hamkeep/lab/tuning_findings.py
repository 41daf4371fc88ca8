"""The results of `hamkeep tune`, put into words and tables."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from hamkeep.lab.corpus import Corpus
from hamkeep.lab.evaluation_findings import corpus_title
from hamkeep.lab.findings import Findings, Section, percent, with_limits
from hamkeep.lab.tuning import (
    HAM_CUTOFFS,
    REGIMES,
    SPAM_CUTOFFS,
    Cell,
    Grid,
    Search,
    Table,
    Tuning,
    as_toml,
)

_B8_RATES = ("recall", "specificity", "precision", "negative_predictive_value")


def of_tuning(corpus: Corpus, tuning: Tuning, keys: Sequence[str], current: Table) -> Findings:
    """`keys` name the classifier's table in the configuration file, and `current` is what it holds."""
    sections: list[Section] = []
    for search in tuning.searches:
        sections += [_b8(tuning, search)] if search.grid == Grid.B8 else _piwinger(tuning, search)
    toml = as_toml(keys, {**current, **tuning.changes}) if tuning.changes else []
    kept = "Your current settings" if current else "The defaults"
    advice = (
        "Put this in your configuration file, in place of any table of the same name."
        if toml
        else f"{kept} are as good: nothing that was tried is clearly better on this mail."
    )
    sections += [_confirmation(tuning), Section("Result", remark=advice, code=toml)]
    data = {
        "corpus": corpus.name,
        **{label.value: count for label, count in corpus.counts.items()},
        "classifier": tuning.classifier,
        "parts": tuning.parts,
        "grids": {search.grid: _search_data(search) for search in tuning.searches},
        "recommended": tuning.changes or None,
        "toml": "\n".join([*toml, ""]) or None,
    }
    return Findings(corpus_title(corpus), sections, data, tuning.scored)


def _b8(tuning: Tuning, search: Search) -> Section:
    rows = [
        (
            cell.setting["rating"],
            f"{cell.setting['strength']:g}" if "strength" in cell.setting else "-",
            f"{cell.setting['min_dev']:g}",
            *(percent(cell.confusion.rates[rate]) for rate in _B8_RATES),
            f"{cell.roc_error.value:.3f}",
        )
        for cell in search.cells
    ]
    tests = "; ".join(
        f"{label}, median log-odds {test.sharp_median:.3g} against {test.robinson_median:.3g}, "
        f"p = {test.p_value:.2g}"
        for label, test in search.rank_sums.items()
    )
    return Section(
        f"b8's grid for {tuning.classifier}: token ratings",
        ("Rating", "s", "min_dev", "Sensitivity", "Specificity", "PPV", "NPV", "1-ROCA%"),
        rows,
        f"{_method(tuning, search)} PPV and NPV are the positive and negative predictive values. "
        f"Wilcoxon's rank-sum test of the best sharp setting against the best of Robinson's: {tests}.",
    )


def _piwinger(tuning: Tuning, search: Search) -> Iterator[Section]:
    full = search.cell(training="everything")
    for regime in REGIMES:
        rows = [
            (f"ham {ham}", *(_errors(cell) for cell in cells))
            for ham, cells in zip(HAM_CUTOFFS, search.margin_rows(regime), strict=True)
        ]
        yield Section(
            f"Piwinger's grid for {tuning.classifier}, training {_regime(regime)}: spam missed/ham lost",
            ("Training cutoffs", *(f"spam {spam}" for spam in SPAM_CUTOFFS)),
            rows,
        )
    shown = [("everything", full)]
    for regime in REGIMES:
        cells = {
            f"{ham}/{spam}": cell
            for ham, row in zip(HAM_CUTOFFS, search.margin_rows(regime), strict=True)
            for spam, cell in zip(SPAM_CUTOFFS, row, strict=True)
        }
        fewest = min(cells, key=lambda cutoffs: cells[cutoffs].confusion.errors)
        shown += [(f"{_regime(regime)}, {key}", cells[key]) for key in dict.fromkeys(["0.5/0.5", fewest])]
    unresolved = max(cell.revision.unresolved for cell in search.cells)
    contradiction = f" Exhaustion stopped with up to {unresolved:,} lessons whose labels contradict others."
    yield Section(
        "Full training against each regime, without margins and with the margins that made fewest errors",
        ("Training", "Missed/lost", "1-ROCA%", "Messages used", "Passes", "Tokens in the model"),
        [
            (
                title,
                _errors(cell),
                f"{cell.roc_error.value:.3f}",
                f"{cell.size.messages:,}" if cell.size else "-",
                str(cell.revision.passes),
                f"{cell.size.features:,}" if cell.size else "-",
            )
            for title, cell in shown
        ],
        _method(tuning, search) + (contradiction if unresolved else ""),
    )


def _confirmation(tuning: Tuning) -> Section:
    rows = [
        (
            search.grid.value,
            ", ".join(f"{key} {value}" for key, value in search.best.setting.items()),
            f"{search.current_confirmed.roc_error.value:.3f}",
            f"{search.best_confirmed.roc_error.value:.3f}",
            with_limits(search.gain),
            "yes" if search.confirmed else "no",
        )
        for search in tuning.searches
    ]
    return Section(
        f"Confirmation on {tuning.parts['confirming']:,} other messages, after learning all the rest",
        ("Grid", "Lowest 1-ROCA% with", "Before", "After", "Gain (95% limits)", "Clear"),
        rows,
    )


def _method(tuning: Tuning, search: Search) -> str:
    return (
        f"Trained on {tuning.parts['training']:,} messages and measured on {tuning.parts['choosing']:,}, "
        f"with spam above a score of {search.grid.cutoff}."
    )


def _regime(regime: str) -> str:
    return "on error" if regime == "error" else "to exhaustion"


def _errors(cell: Cell) -> str:
    return f"{cell.confusion.false_negatives}/{cell.confusion.false_positives}"


def _search_data(search: Search) -> dict[str, object]:
    return {
        "cutoff": search.grid.cutoff,
        "cells": [_cell_data(cell) for cell in search.cells],
        "wilcoxon": {label: asdict(test) for label, test in search.rank_sums.items()},
        "best": search.best.setting,
        "confirmation": {
            "before": _cell_data(search.current_confirmed),
            "after": _cell_data(search.best_confirmed),
            "gain": asdict(search.gain),
            "clear": search.confirmed,
        },
    }


def _cell_data(cell: Cell) -> dict[str, object]:
    rates = cell.confusion.rates
    return {
        "options": cell.setting,
        "roc_error_percent": asdict(cell.roc_error),
        **asdict(cell.confusion),
        "sensitivity": rates["recall"],
        "specificity": rates["specificity"],
        "positive_predictive_value": rates["precision"],
        "negative_predictive_value": rates["negative_predictive_value"],
        "messages_used": cell.size and cell.size.messages,
        "model_features": cell.size and cell.size.features,
        **cell.revision._asdict(),
    }
