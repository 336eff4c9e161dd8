"""Forecasts from pilots, and the errors that were then measured, in one figure."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from gpucurve.curves.curve import Curve
from gpucurve.report.figures.style import label_axes, styled
from gpucurve.report.summary import VerificationSummary

COLUMNS = 4


def draw_verification(
    pilots: Sequence[Mapping[str, Curve]], summary: VerificationSummary
) -> Figure:
    """Draw a panel for each classifier. The intervals at the target stand side by side."""
    n_panels, at = len(summary.classifiers), summary.at
    n_rows, n_columns = -(-n_panels // COLUMNS), min(n_panels, COLUMNS)
    figure = Figure(figsize=(max(3 * n_columns, 6), 0.8 + 3 * n_rows), layout="constrained")
    axes = figure.subplots(n_rows, n_columns, sharey=True, squeeze=False).ravel()
    places = at * np.geomspace(1.15, 1.7, len(pilots))
    legend = {}
    for ax, ((name, own), colour, _) in zip(
        axes, styled(summary.classifiers.items()), strict=False
    ):
        for curves, place in zip(pilots, places, strict=True):
            curve = curves[name]
            if forecast := curve.forecast(at):
                sizes = np.geomspace(curve.sizes[0], at, 60)
                [legend["forecast from a pilot"]] = ax.plot(
                    sizes, curve.values(sizes), color=colour, linewidth=1, alpha=0.7
                )
                bar = ax.vlines(place, forecast.low, forecast.high, colour, linewidth=2, alpha=0.7)
                legend[f"its 90% interval at {at:,}"] = bar
        [legend["measured on the whole cohort"]] = ax.plot(
            summary.sizes, own.measured, "o", color="black", markersize=5
        )
        ax.hlines(own.measured[-1], at, at * 1.85, "black", linewidth=1)
        ax.set_title(name, loc="left", parse_math=False)
    for panel, ax in enumerate(axes):
        label_axes(ax, summary.scored_by, at / summary.sizes[0])
        ax.set_visible(panel < n_panels)
        ax.yaxis.label.set_visible(panel % n_columns == 0)
    figure.legend(
        legend.values(), legend.keys(), loc="outside lower center", ncols=3, frameon=False
    )
    return figure
