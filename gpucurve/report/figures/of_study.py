"""The figures of a study's report, by their names."""

from collections.abc import Callable
from typing import Any

from matplotlib.figure import Figure

from gpucurve.report.figures.curves import draw_curves
from gpucurve.report.figures.embedding import draw_places
from gpucurve.report.figures.measures import draw_measures
from gpucurve.report.figures.significance import draw_significance
from gpucurve.report.figures.style import rendered
from gpucurve.report.file_names import FIGURE_SUFFIXES

FIGURES: dict[str, Callable[..., Figure]] = {
    "curves": draw_curves,
    "measures": draw_measures,
    "significance": draw_significance,
    "embedding": draw_places,
}


def contents_of(name: str, *arguments: Any) -> dict[str, bytes]:
    return contents(FIGURES[name](*arguments))


def contents(figure: Figure) -> dict[str, bytes]:
    return {suffix: rendered(figure, suffix) for suffix in FIGURE_SUFFIXES}
