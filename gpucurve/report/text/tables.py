"""A study's tables as text, for a terminal, a notebook or a page to lay out."""

from collections.abc import Mapping
from typing import NamedTuple

from gpucurve.metrics import METRICS
from gpucurve.report.summary import Prospect, Summary
from gpucurve.report.text.phrases import interval, measure_name, probability


class Cells(NamedTuple):
    """The first cell of each row names it."""

    header: list[str]
    rows: list[list[str]]


def forecast_cells(prospects: Mapping[str, Prospect], at: str = "") -> Cells:
    header = ["Classifier", f"Forecast{at}", "90% interval", "P(best)"]
    if any(own.chance_of_target is not None for own in prospects.values()):
        header.append("P(target)")
    rows = []
    for name, own in prospects.items():
        cells = ["none", "-", "-", "-"]
        if forecast := own.forecast:
            cells = [
                METRICS[forecast.metric].written(forecast.value),
                interval(forecast),
                probability(own.probability_best or 0),
                probability(own.chance_of_target or 0),
            ]
        rows.append([name, *cells][: len(header)])
    return Cells(header, rows)


def result_cells(summary: Summary) -> Cells:
    """Put the first and the last measurements before the forecasts."""
    header, rows = forecast_cells(summary.classifiers, f" at {summary.at:,}")
    header[1:1] = (f"Measured at {summary.sizes[place]:,}" for place in (0, -1))
    for row, own in zip(rows, summary.classifiers.values(), strict=True):
        ends = own.measured[0], own.measured[-1]
        row[1:1] = ("-" if it is None else summary.scored_by.written(it) for it in ends)
    return Cells(header, rows)


def p_value_cells(summary: Summary) -> Cells:
    rows = [
        [name, *("-" if p is None else f"{p:.3f}" for p in own.p_value)]
        for name, own in summary.classifiers.items()
    ]
    return Cells(["p at", *(f"{size:,}" for size in summary.sizes)], rows)


def measure_cells(summary: Summary) -> Cells:
    """Give the best classifier's measures at the largest size, with their values by chance."""
    by_class = summary.leader.measures
    names, rows = [*next(reversed(by_class.values()))], []
    for class_name, measures in by_class.items():
        last = [(it.value[-1], it.chance[-1]) for it in map(measures.__getitem__, names)]
        cells = ("-" if it is None else f"{it:.2f} ({chance or 0:.2f})" for it, chance in last)
        rows.append([class_name, *cells])
    return Cells(["Class", *map(measure_name, names)], rows)


def selection_cells(summary: Summary) -> Cells:
    """Give the share of the largest training sets in which each feature was selected."""
    shares = {name: own.selected for name, own in summary.classifiers.items() if own.selected}
    features = {feature: 0.0 for own in shares.values() for feature in own}
    for own in shares.values():
        features |= {name: max(share, features[name]) for name, share in own.items()}
    rows = [
        [feature, *(f"{own[feature]:.0%}" if feature in own else "-" for own in shares.values())]
        for feature in sorted(features, key=features.__getitem__, reverse=True)
    ]
    return Cells(["Feature", *shares], rows)
