"""Two studies of the same patients, side by side."""

import bisect
import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gpucurve.curves import difference
from gpucurve.curves.backtested_range import HORIZON
from gpucurve.curves.curve import Curve, Forecast
from gpucurve.errors import InputError
from gpucurve.io.store.atomic import write_json
from gpucurve.io.store.destinations import claim_files
from gpucurve.metrics.metric import Metric
from gpucurve.report.comparison_summary import Compared, ComparisonSummary, Match
from gpucurve.report.text.comparison import comparison_answer, comparison_methods
from gpucurve.study.answers import Answers
from gpucurve.study.pairing import paired
from gpucurve.study.summarise import SUMMARY_VERSION

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FILES = ("comparison.html", "comparison.json", "comparison.png", "comparison.svg")


class Comparison:
    """The result of `gpucurve.compare`. Every difference is the first study's less the second's.

    Attributes
    ----------
    difference, low, high : float
        The forecast difference between their best classifiers, with a 90% interval.
    measured : Difference
        The same, as measured at the largest size that both have.
    patients_to_match : int or None
        The training patients with whom the first is forecast to do as well as the second does with
        `at`. `found.match` has its range.
    found : ComparisonSummary
    """

    def __init__(self, a: Answers, b: Answers, at: int | None, metric: str | None) -> None:
        orders = paired(a.record, b.record)
        scored_by, question = a.question(metric, at=at)
        self._studies, at, size = (a, b), question.at, _largest_common_size(a, b)
        (side_a, pulls_a), (side_b, pulls_b) = (
            _side(study, order, scored_by, at, size)
            for study, order in zip((a, b), orders, strict=True)
        )
        correlation = difference.likeness(pulls_a, pulls_b)
        self.measured = difference.measured_difference(
            side_a.measured - side_b.measured, pulls_a, pulls_b
        )
        forecast = difference.forecast_difference(side_a.forecast, side_b.forecast, correlation)
        self.difference, self.low, self.high = forecast.difference, forecast.low, forecast.high
        match = _match(a, side_a, side_b.forecast, correlation)
        self.patients_to_match = match.patients if match else None
        self.found = ComparisonSummary(
            metric=scored_by.name,
            n_patients=a.record.n_patients,
            is_paired_by_id=all(it.record.roster and it.record.roster.has_ids for it in (a, b)),
            at=at,
            size=size,
            a=side_a,
            b=side_b,
            measured=self.measured,
            forecast=forecast,
            match=match,
            cautions=[*dict.fromkeys([*_unlike_rows(a, b), *a.cautions(at), *b.cautions(at)])],
        )

    def summary(self) -> dict[str, Any]:
        """Return the comparison as JSON values: the content of comparison.json."""
        about = {"headline": " ".join(comparison_answer(self.found))}
        return about | {"format_version": SUMMARY_VERSION} | asdict(self.found)

    def plot(self) -> "Figure":
        """Draw the two best classifiers' curves together."""
        from gpucurve.report.figures.comparison import draw_comparison

        sides = zip(self._studies, (self.found.a, self.found.b), strict=True)
        curves = [it.in_metric(self.found.metric).curves[own.classifier] for it, own in sides]
        return draw_comparison(curves, self.found)

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write comparison.html, comparison.json, and the figure. All of them can be shared."""
        from gpucurve.report.figures.style import save_figure
        from gpucurve.report.sheet import write_sheet
        from gpucurve.report.text.comparison import CAPTION, comparison_cells

        claim_files(Path(folder), FILES, overwrite)
        page, summary_file, *figure_files = (Path(folder) / name for name in FILES)
        write_json(self.summary(), summary_file)
        save_figure(self.plot(), figure_files)
        write_sheet(
            page,
            title=f"Two studies of the same {self.found.n_patients:,} patients",
            answer=comparison_answer(self.found),
            tables={"Side by side": comparison_cells(self.found)},
            figures={CAPTION: figure_files[-1]},
            methods=comparison_methods(self.found),
        )

    def __repr__(self) -> str:
        return f"<Comparison: {self.summary()['headline']}>"


def _unlike_rows(a: Answers, b: Answers) -> list[str]:
    """One study may score pixels or lesions, and the other whole patients."""
    if a.record.n_rows == b.record.n_rows:
        return []
    return [
        f"A is scored on {a.record.n_rows:,} rows and B on {b.record.n_rows:,}, so part of the "
        "difference may lie in what is classified."
    ]


def _largest_common_size(a: Answers, b: Answers) -> int:
    sizes = [set(it.settings.sizes or ()) for it in (a, b)]
    if not (common := sizes[0] & sizes[1]):
        raise InputError(
            f"The studies have no training size in common: {sorted(sizes[0])} against "
            f"{sorted(sizes[1])}. Run both with the same `sizes` and `protocol`."
        )
    return max(common)


def _side(
    study: Answers, order: list[int], metric: Metric, at: int, size: int
) -> tuple[Compared, np.ndarray]:
    """Describe a study's best classifier, and return how each patient pulls its loss."""
    name = study.best(at, metric=metric.name)
    if name is None or not (forecast := study.forecast(name, at, metric=metric.name)):
        raise InputError(
            "One of the studies has no forecast, because the paper's procedure found too few "
            "significant sizes. Run both with the default `protocol`."
        )
    place, point = study.record.names.index(name), (study.settings.sizes or ()).index(size)
    counts = study.record.counts.of_classifiers([place]).at_sizes(slice(point, point + 1))
    if not np.isfinite(loss := metric.loss(counts).item()):
        raise InputError(
            f"With {size:,} training patients, too few were left to measure the {metric.label}. "
            "Run both studies with smaller `sizes`."
        )
    side = Compared(
        classifier=name,
        n_features=study.record.n_features,
        measured=metric.value(loss),
        forecast=forecast,
        doubt=study.doubt(name, metric=metric.name),
    )
    return side, metric.influence(counts)[0, 0, order]


def _match(study: Answers, side: Compared, rival: Forecast, correlation: float) -> Match | None:
    """Find where each end of the difference's interval reaches 0; None if the signal is weak."""
    if side.doubt:
        return None
    curve: Curve = study.in_metric(rival.metric).curves[side.classifier]
    sizes = range(int(curve.sizes[0]), HORIZON * study.record.n_patients + 1)

    def leads(size: int) -> list[float]:
        own = curve.forecast(size)
        assert own
        sign = 1 if curve.metric.higher_is_better else -1
        found = difference.forecast_difference(own, rival, correlation)
        return sorted(sign * it for it in vars(found).values())

    def first(end: int) -> int | None:
        place = bisect.bisect_left(sizes, True, key=lambda size: leads(size)[end] >= 0)
        return sizes[place] if place < len(sizes) else None

    return Match(patients=first(1), low=first(2), high=first(0), fewest=sizes[0], horizon=sizes[-1])
