"""Write the files in which people read a study."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gpucurve.curves.curve import Curve
from gpucurve.data.exhibits import Exhibits
from gpucurve.io.store.atomic import replacing
from gpucurve.report import drawing
from gpucurve.report.drawing import Drawing
from gpucurve.report.file_names import AUDIT_FILE, REPORT_FILE
from gpucurve.report.page import audit_html, report_html
from gpucurve.report.summary import Outlook, Summary


def begin_figures(curves: Mapping[str, Curve], summary: Summary) -> dict[str, Drawing]:
    """Begin the figures that show the results, which need not wait for the exhibits."""
    figures: dict[str, tuple[Any, ...]] = {"curves": (curves, summary), "measures": (summary,)}
    if summary.settings.permutations:
        figures["significance"] = (summary,)
    return {name: drawing.begin(name, *arguments) for name, arguments in figures.items()}


def write_report(
    folder: Path,
    figures: Mapping[str, Drawing],
    summary: Summary,
    outlook: Sequence[Outlook],
    exhibits: Exhibits,
) -> None:
    """Write the figures, and report.html with the same figures inside it."""
    if places := exhibits.embedding:
        points = np.array(places.coordinates), np.array(places.classes, object)
        embedding = drawing.begin("embedding", *points, summary.classes, summary.n_rows)
        figures = {**figures, "embedding": embedding}
    contents = {name: figure() for name, figure in figures.items()}
    for name, by_suffix in contents.items():
        for suffix, content in by_suffix.items():
            with replacing(folder / (name + suffix)) as draft:
                draft.write_bytes(content)
    drawn = {name: by_suffix[".svg"] for name, by_suffix in contents.items()}
    with replacing(folder / REPORT_FILE) as draft:
        draft.write_text(report_html(summary, outlook, drawn, exhibits), "utf-8")


def write_audit(folder: Path, summary: Summary, notes: Sequence[str], exhibits: Exhibits) -> None:
    """Write the page with the thumbnails and the names, if there are any that the report lacks."""
    if exhibits.thumbnails or any(note and note not in summary.notes for note in notes):
        (folder / AUDIT_FILE).parent.mkdir()
        with replacing(folder / AUDIT_FILE) as draft:
            draft.write_text(audit_html(summary, notes, exhibits), "utf-8")
