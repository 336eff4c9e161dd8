"""The paper's Figure 3: measured errors, and the curves extrapolated from them."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpucurve.curves.forecast import Curve
from gpucurve.report.figures.style import WIDTH, add_legend, label_axes, styled
from gpucurve.report.summary import (
    Summary,
)
from gpucurve.report.text.headline import percent


class CurveDisplay:
    """What `Study.plot` returns. As with scikit-learn's displays, `plot` draws it again.

    Attributes
    ----------
    ax_, figure_ : Axes, Figure
    points_, lines_ : dict
        By classifier: its measured errors, and its curve's measured and forecast parts.
    fill_between_ : PolyCollection or None
        The best classifier's 90% interval.
    """

    def __init__(
        self, curves: Mapping[str, Curve], summary: Summary, **legend_options: Any
    ) -> None:
        self.curves, self.summary, self._legend_options = curves, summary, legend_options

    def plot(self, ax: Axes | None = None, **line_options: Any) -> Self:
        """Draw on some axes, or on new ones. `line_options` go to matplotlib's ``plot``."""
        if ax is None:
            import matplotlib.pyplot as plt

            ax = plt.subplots(layout="constrained")[1]
        self.ax_, self.figure_ = ax, ax.figure
        self.points_: dict[str, Any] = {}
        self.lines_: dict[str, Any] = {}
        self.fill_between_: Any = None
        legend: dict[str, Any] = {}
        summary = self.summary
        for place, ((name, curve), colour, marker) in enumerate(styled(self.curves.items())):
            faces = [colour if fitted else "white" for fitted in curve.fitted]
            self.points_[name] = legend[name + " (no curve)" * (not curve.power_law)] = ax.scatter(
                curve.sizes, curve.mean_error, 24, faces, marker=marker, edgecolors=colour, zorder=3
            )
            self._draw_forecast(name, place, {"color": colour} | line_options)
        self._ring_crossovers()
        chance = f"chance, {percent(summary.chance)}"
        if summary.chance < 1.3 * ax.get_ylim()[1] or not summary.signal:
            legend[chance] = ax.axhline(summary.chance, color="grey", linestyle=":")
        else:  # drawing it would flatten the curves
            [legend[f"{chance}, is off the scale"]] = ax.plot([], [], color="grey", linestyle=":")

        doubt = ": no evidence of signal" * (summary.signal is False)
        ax.set_title(f"Learning curves from {summary.n_patients:,} patients{doubt}", loc="left")
        label_axes(ax, summary)
        add_legend(ax, legend, **self._legend_options)
        return self

    def _draw_forecast(self, name: str, place: int, look: dict[str, Any]) -> None:
        ax, curve, at = self.ax_, self.curves[name], self.summary.at
        if not (curve.power_law and (at_target := curve.forecast(at))):
            return
        measured = np.geomspace(min(curve.sizes[0], at), curve.sizes[-1], 30)
        beyond = np.geomspace(curve.sizes[-1], max(at, curve.sizes[-1]), 30)
        dashed: dict[str, Any] = look | {"linestyle": "--"}
        self.lines_[name] = [
            *ax.plot(measured, curve.power_law.error_at(measured), **look),
            *ax.plot(beyond, curve.power_law.error_at(beyond), **dashed),
        ]
        step = (beyond[-1] / measured[0]) ** 0.014
        ax.vlines(at * step ** (place + 1), at_target.low, at_target.high, look["color"])
        if name == self.summary.best:
            band = np.array([(it.low, it.high) for it in map(curve.forecast, beyond) if it])
            self.fill_between_ = ax.fill_between(
                beyond, band[:, 0], band[:, 1], color=look["color"], alpha=0.12, linewidth=0
            )

    def _ring_crossovers(self) -> None:
        summary = self.summary
        for cross in summary.crossovers if summary.signal is not False else ():
            law = self.curves[cross.better].power_law
            if law and cross.size <= summary.at:
                place = cross.size, law.error_at(cross.size)
                self.ax_.scatter(*place, 110, "none", edgecolors="0.3", linewidths=0.8, zorder=4)


def draw_curves(curves: Mapping[str, Curve], summary: Summary) -> Figure:
    below = 0.6 + 0.25 * -(-(len(curves) + 1) // 3)
    figure = Figure(figsize=(WIDTH, height := 3.6 + below))
    figure.subplots_adjust(left=0.125, right=0.98, bottom=below / height, top=1 - 0.3 / height)
    legend = {"loc": "upper center", "bbox_to_anchor": (0.45, -0.15), "ncols": 3}
    CurveDisplay(curves, summary, **legend).plot(figure.subplots())
    return figure
