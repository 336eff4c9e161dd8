"""The learning curves of two studies' best classifiers, together."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from gpucurve.curves.curve import Curve
from gpucurve.report.comparison_summary import ComparisonSummary
from gpucurve.report.figures.style import WIDTH, add_legend, label_axes, styled


def draw_comparison(curves: Sequence[Curve], summary: ComparisonSummary) -> Figure:
    figure = Figure(figsize=(WIDTH, 4), layout="constrained")
    ax, legend = figure.subplots(), {}
    last = max(summary.at, *(curve.sizes[-1] for curve in curves))
    sides = zip(summary.sides.items(), curves, strict=True)
    for ((name, own), curve), colour, marker in styled(sides):
        beyond = np.geomspace(curve.sizes[-1], last, 30)
        band = np.array([(it.low, it.high) for it in map(curve.forecast, beyond) if it])
        points = ax.scatter(curve.sizes, curve.measured, 24, colour, marker=marker, zorder=3)
        legend[f"{name}: {own.classifier}"] = points
        ax.plot(curve.sizes, curve.values(curve.sizes), color=colour)
        ax.plot(beyond, curve.values(beyond), color=colour, linestyle="--")
        ax.fill_between(beyond, band[:, 0], band[:, 1], color=colour, alpha=0.12, linewidth=0)
    ax.set_title(f"Two studies of the same {summary.n_patients:,} patients", loc="left")
    label_axes(ax, summary.scored_by, last / min(curve.sizes[0] for curve in curves))
    add_legend(ax, legend)
    return figure
