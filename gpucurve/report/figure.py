"""The paper's Figure 3: measured errors, and the curves extrapolated from them."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter, StrMethodFormatter

from gpucurve.curves.forecast import Curve
from gpucurve.io.atomic import replacing
from gpucurve.report.headline import metric_name

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "os^Dv"

Item = TypeVar("Item")


def styled(classifiers: Iterable[Item]) -> Iterator[tuple[Item, str, str]]:
    """Give each classifier its colour and its marker."""
    return zip(classifiers, itertools.cycle(COLOURS), itertools.cycle(MARKERS))


def save_curves(
    paths: Iterable[Path], curves: Mapping[str, Curve], summary: Mapping[str, Any]
) -> None:
    figure = Figure(figsize=(7, 4.4))
    figure.subplots_adjust(left=0.12, right=0.97, bottom=0.12, top=0.92)
    draw_curves(figure.subplots(), curves, summary)
    save_figure(figure, paths)


def save_figure(figure: Figure, paths: Iterable[Path]) -> None:
    for path in paths:
        with replacing(path) as draft:
            figure.savefig(draft, dpi=150)


def draw_curves(ax: Axes, curves: Mapping[str, Curve], summary: Mapping[str, Any]) -> None:
    """Curves are solid where measured and dashed beyond; points left out of a fit are hollow."""
    first, last, at = summary["sizes"][0], summary["sizes"][-1], summary["at"]
    measured = np.geomspace(min(first, at), last, 50)
    beyond = np.geomspace(last, max(at, last), 50)
    legend: dict[str, Any] = {}
    for (name, curve), colour, marker in styled(curves.items()):
        faces = [colour if fitted else "white" for fitted in curve.fitted]
        points = ax.scatter(
            curve.sizes, curve.mean_error, 24, faces, marker=marker, edgecolors=colour, zorder=3
        )
        legend[name if curve.power_law else f"{name} (no curve)"] = points
        if curve.power_law:
            ax.plot(measured, curve.power_law.error_at(measured), color=colour)
            ax.plot(beyond, curve.power_law.error_at(beyond), color=colour, linestyle="--")
        if name == summary["best"]:
            band = np.array([(f.low, f.high) for f in map(curve.forecast, beyond) if f])
            legend[f"90% interval of {name}"] = ax.fill_between(
                beyond, band[:, 0], band[:, 1], color=colour, alpha=0.12, linewidth=0
            )
    if summary["chance"] < 1.1 * ax.get_ylim()[1] or not summary["signal"]:
        legend["chance"] = ax.axhline(summary["chance"], color="grey", linestyle=":")

    doubt = ": no evidence of signal" if summary["signal"] is False else ""
    ax.set_title(f"Learning curves from {summary['n_patients']:,} patients{doubt}", loc="left")
    label_axes(ax, summary)
    for text in ax.legend(legend.values(), legend.keys(), frameon=False).get_texts():
        text.set_parse_math(False)


def label_axes(ax: Axes, summary: Mapping[str, Any]) -> None:
    ax.set(xscale="log", xlabel="Training patients", ylabel=metric_name(summary).capitalize())
    ax.set_ylim(bottom=0)
    is_long = summary["at"] >= 1000 * summary["sizes"][0]
    ax.xaxis.set_major_locator(LogLocator(subs=(1,) if is_long else (1, 2, 5)))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.spines[["top", "right"]].set_visible(False)
