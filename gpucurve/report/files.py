"""Write the files in which people read a study."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from gpucurve.curves.curve import Curve
from gpucurve.data.exhibits import Exhibits
from gpucurve.io.store.atomic import replacing
from gpucurve.report.figures.curves import draw_curves
from gpucurve.report.figures.embedding import draw_places
from gpucurve.report.figures.measures import draw_measures
from gpucurve.report.figures.significance import draw_significance
from gpucurve.report.figures.style import save_figure
from gpucurve.report.file_names import AUDIT_FILE, FIGURE_SUFFIXES, REPORT_FILE
from gpucurve.report.page import audit_html, report_html
from gpucurve.report.summary import (
    Outlook,
    Summary,
)


def write_report(
    folder: Path,
    curves: Mapping[str, Curve],
    summary: Summary,
    outlook: Sequence[Outlook],
    exhibits: Exhibits,
) -> None:
    """Write the figures, and report.html with the same figures inside it."""
    figures = {"curves": draw_curves(curves, summary), "measures": draw_measures(summary)}
    if summary.settings.permutations:
        figures["significance"] = draw_significance(summary)
    if places := exhibits.embedding:
        points = np.array(places.coordinates), np.array(places.classes, object)
        figures["embedding"] = draw_places(*points, summary.classes, summary.n_rows)
    for name, figure in figures.items():
        save_figure(figure, [folder / (name + suffix) for suffix in FIGURE_SUFFIXES])
    drawn = {name: (folder / f"{name}.svg").read_bytes() for name in figures}
    with replacing(folder / REPORT_FILE) as draft:
        draft.write_text(report_html(summary, outlook, drawn, exhibits), "utf-8")


def write_audit(folder: Path, summary: Summary, notes: Sequence[str], exhibits: Exhibits) -> None:
    """Write the page with the thumbnails and the names, if there are any that the report lacks."""
    if exhibits.thumbnails or any(note and note not in summary.notes for note in notes):
        (folder / AUDIT_FILE).parent.mkdir()
        with replacing(folder / AUDIT_FILE) as draft:
            draft.write_text(audit_html(summary, notes, exhibits), "utf-8")
