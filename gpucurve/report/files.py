"""Write the files in which people read a study."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gpucurve.curves.forecast import Curve
from gpucurve.io.atomic import replacing
from gpucurve.io.folders import FIGURE_SUFFIXES, FIGURES, REPORT_FILE
from gpucurve.report.display import draw_curves
from gpucurve.report.embedding import draw_places
from gpucurve.report.figure import save_figure
from gpucurve.report.headline import Summary
from gpucurve.report.measures import draw_measures
from gpucurve.report.page import report_html
from gpucurve.report.significance import draw_significance


def write_report(
    folder: Path,
    curves: Mapping[str, Curve],
    summary: Summary,
    answer: Sequence[str],
    outlook: Sequence[Summary],
    exhibits: Mapping[str, Any],
) -> None:
    """Write the figures, and report.html with the same figures inside it."""
    figures = {"curves": draw_curves(curves, summary), "measures": draw_measures(summary)}
    if summary["permutations"]:
        figures["significance"] = draw_significance(summary)
    if places := exhibits["embedding"]:
        points = np.array(places["coordinates"]), np.array(places["classes"], object)
        figures["embedding"] = draw_places(*points, summary["classes"], summary["n_rows"])
    for name in FIGURES:
        paths = [folder / (name + suffix) for suffix in FIGURE_SUFFIXES]
        if name in figures:
            save_figure(figures[name], paths)
        else:  # those of a study that this one replaces would pass for its own
            for path in paths:
                path.unlink(missing_ok=True)
    drawn = {name: (folder / f"{name}.svg").read_bytes() for name in figures}
    with replacing(folder / REPORT_FILE) as draft:
        draft.write_text(report_html(summary, answer, outlook, drawn, exhibits), "utf-8")
