"""A study's tables as text, for a terminal, a notebook or a page to lay out."""

from collections.abc import Mapping
from typing import NamedTuple

from gpucurve.report.summary import (
    Prospect,
    Summary,
)
from gpucurve.report.text.headline import measure_name, percent, probability


class Cells(NamedTuple):
    """The first cell of each row names it."""

    header: list[str]
    rows: list[list[str]]


def forecast_cells(forecasts: Mapping[str, Prospect], at: str = "") -> Cells:
    has_target = any(own.chance_of_target is not None for own in forecasts.values())
    header = ["Classifier", f"Forecast{at}", "90% interval", "P(best)", *["P(target)"] * has_target]
    rows = []
    for name, own in forecasts.items():
        cells = ["none", "-", "-", "-"]
        if forecast := own.forecast:
            cells = [
                percent(forecast.error),
                f"{percent(forecast.low)} to {percent(forecast.high)}",
                probability(own.probability_best or 0),
                probability(own.chance_of_target or 0),
            ]
        rows.append([name, *cells][: len(header)])
    return Cells(header, rows)


def result_cells(summary: Summary) -> Cells:
    """Put the first and last measured errors before the forecasts."""
    first, last = summary.sizes[0], summary.sizes[-1]
    header, rows = forecast_cells(summary.classifiers, f" at {summary.at:,}")
    header[1:1] = f"At {first:,}", f"At {last:,}"
    for row, own in zip(rows, summary.classifiers.values(), strict=True):
        row[1:1] = percent(own.mean_error[0]), percent(own.mean_error[-1])
    return Cells(header, rows)


def p_value_cells(summary: Summary) -> Cells:
    rows = [
        [name, *("-" if p is None else f"{p:.3f}" for p in own.p_value)]
        for name, own in summary.classifiers.items()
    ]
    return Cells(["p at", *(f"{size:,}" for size in summary.sizes)], rows)


def measure_cells(summary: Summary, classifier: str) -> Cells:
    """Give each class's measures at the largest size, with their values by chance."""
    by_class, rows = summary.classifiers[classifier].measures, []
    for name, measures in by_class.items():
        last = [(own.value[-1], own.chance[-1]) for own in measures.values()]
        rows.append([name, *("-" if it is None else f"{it:.2f} ({luck:.2f})" for it, luck in last)])
    return Cells(["Class", *map(measure_name, next(iter(by_class.values())))], rows)
