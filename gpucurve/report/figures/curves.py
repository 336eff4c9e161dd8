"""The paper's Figure 3: the measurements, and the curves forecast from them."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpucurve.curves.curve import Curve
from gpucurve.report.figures.style import WIDTH, add_legend, label_axes, styled
from gpucurve.report.summary import Summary


class CurveDisplay:
    """What `Study.plot` returns. As with scikit-learn's displays, `plot` draws it again.

    Attributes
    ----------
    ax_, figure_ : Axes, Figure
    points_, lines_ : dict
        By classifier: its measurements, and its curve within the pilot and beyond it.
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
            self.points_[name] = ax.scatter(
                curve.sizes, curve.measured, 24, faces, marker=marker, edgecolors=colour, zorder=3
            )
            legend[name if curve.outline else f"{name} (no curve)"] = self.points_[name]
            self._draw_forecast(name, place, {"color": colour} | line_options)
        legend |= self._draw_levels()

        doubt = ": no evidence of signal" if summary.signal is False else ""
        ax.set_title(f"Learning curves from {summary.n_patients:,} patients{doubt}", loc="left")
        label_axes(ax, summary.scored_by, self._last_size / summary.sizes[0])
        add_legend(ax, legend, **self._legend_options)
        return self

    @property
    def _last_size(self) -> int:
        plan = self.summary.plan
        return max(self.summary.at, self.summary.sizes[-1], (plan and plan.training) or 0)

    def _draw_forecast(self, name: str, place: int, look: dict[str, Any]) -> None:
        ax, curve, at = self.ax_, self.curves[name], self.summary.at
        if not (at_target := curve.forecast(at)):
            return
        within = np.union1d(np.geomspace(min(curve.sizes[0], at), curve.sizes[-1], 20), curve.sizes)
        beyond = np.geomspace(curve.sizes[-1], self._last_size, 30)
        dashed: dict[str, Any] = look | {"linestyle": "--"}
        self.lines_[name] = [
            *ax.plot(within, curve.values(within), **look),
            *ax.plot(beyond, curve.values(beyond), **dashed),
        ]
        step = (beyond[-1] / within[0]) ** 0.014
        ax.vlines(at * step ** (place + 1), at_target.low, at_target.high, look["color"])
        if name == self.summary.best:
            band = np.array([(it.low, it.high) for it in map(curve.forecast, beyond) if it])
            self.fill_between_ = ax.fill_between(
                beyond, band[:, 0], band[:, 1], color=look["color"], alpha=0.12, linewidth=0
            )

    def _draw_levels(self) -> dict[str, Any]:
        """Draw chance and the target, and mark the planned size. Return their legend entries."""
        ax, summary, metric = self.ax_, self.summary, self.summary.scored_by
        chance, legend = f"chance, {metric.written(summary.chance)}", {}
        worst_shown = max(map(metric.value, ax.get_ylim()))
        if metric.value(summary.chance) < 1.3 * worst_shown or summary.signal is False:
            legend[chance] = ax.axhline(summary.chance, color="grey", linestyle=":")
        else:  # drawing it would flatten the curves
            [legend[f"{chance}, is off the scale"]] = ax.plot([], [], color="grey", linestyle=":")
        if plan := summary.plan:
            target = f"target, {metric.written(plan.target)}"
            legend[target] = ax.axhline(plan.target, color="black", linewidth=0.8)
            if plan.training:
                [legend[f"planned, {plan.training:,}"]] = ax.plot(
                    plan.training, plan.target, "*", color="black", markersize=10, zorder=4
                )
        return legend


def draw_curves(curves: Mapping[str, Curve], summary: Summary) -> Figure:
    n_entries = len(curves) + (3 if summary.plan else 1)
    below = 0.6 + 0.25 * -(-n_entries // 3)
    figure = Figure(figsize=(WIDTH, height := 3.6 + below))
    figure.subplots_adjust(left=0.125, right=0.98, bottom=below / height, top=1 - 0.3 / height)
    legend = {"loc": "upper center", "bbox_to_anchor": (0.45, -0.15), "ncols": 3}
    CurveDisplay(curves, summary, **legend).plot(figure.subplots())
    return figure
