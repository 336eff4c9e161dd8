"""report.html, and a study in a notebook."""

import base64
from collections.abc import Mapping, Sequence

from gpucurve.data.exhibits import Exhibits
from gpucurve.errors import counted
from gpucurve.features.origin import Origin
from gpucurve.report.file_names import AUDIT_FILE
from gpucurve.report.summary import Outlook, Summary
from gpucurve.report.text.advice import advice
from gpucurve.report.text.answer import answer, signal_sentence
from gpucurve.report.text.methods import methods
from gpucurve.report.text.phrases import capitalised
from gpucurve.report.text.sites import site_cells
from gpucurve.report.text.tables import (
    forecast_cells,
    measure_cells,
    p_value_cells,
    result_cells,
    selection_cells,
)
from gpucurve.templates import render

FORECAST_CAPTION = " Dashed lines are forecasts, and the band and the bars are 90% intervals."


def notebook_html(summary: Summary) -> str:
    cells = result_cells(summary)._asdict()
    return render(
        "study", answer=answer(summary), best=summary.best, advice=advice(summary), **cells
    )


def report_html(
    summary: Summary,
    outlook: Sequence[Outlook],
    figures: Mapping[str, bytes],
    exhibits: Exhibits,
) -> str:
    """Return the whole page. `outlook` has the forecasts at each stop of the slider."""
    stops = [
        {
            "size": f"{stop.at:,}",
            "best": stop.best,
            "rows": forecast_cells(stop.classifiers).rows,
            "caution": " ".join(stop.cautions),
        }
        for stop in outlook
    ]
    best, (p_header, p_rows) = summary.best, p_value_cells(summary)
    measure_header, measure_rows = measure_cells(summary) if best else ([], [])
    new = summary.sites and summary.sites.new
    synthetic = "synthetic " if Origin.of(summary.source).is_synthetic else ""
    return render(
        "report",
        summary=summary,
        title=f"Forecast from a pilot of {summary.n_patients:,} {synthetic}patients",
        subtitle=(
            f"{capitalised(summary.scored_by.label)}, {summary.settings.protocol} protocol, "
            f"{summary.n_fits:,} fits; gpucurve {summary.versions['gpucurve']}"
        ),
        is_doubtful=best is None or bool(summary.doubt),
        answer=answer(summary),
        advice=advice(summary),
        outlook=stops if best else [],
        outlook_header=forecast_cells(summary.classifiers).header,
        start=[stop.at for stop in outlook].index(summary.at),
        signal=signal_sentence(summary),
        p_header=p_header,
        p_rows=p_rows,
        measure_header=measure_header,
        measure_rows=measure_rows,
        figures={name: base64.b64encode(svg).decode() for name, svg in figures.items()},
        captions=_captions(summary, exhibits),
        tree=exhibits.tree,
        sites=new and site_cells(summary, new),
        selection=selection_cells(summary),
        notes=_notes(summary, exhibits),
        pilot=_pilot(summary, exhibits),
        methods=methods(summary),
    )


def audit_html(summary: Summary, notes: Sequence[str], exhibits: Exhibits) -> str:
    caption = Origin.of(summary.source).thumbnail_caption
    return render(
        "audit",
        notes=[note for note in notes if note],
        thumbnails=exhibits.thumbnails,
        caption=f"Here are {len(exhibits.thumbnails)} of {exhibits.n_cases:,} cases. {caption}",
    )


def _notes(summary: Summary, exhibits: Exhibits) -> list[str]:
    notes: list[str] = [*summary.notes]
    if n_private := len(summary.note_kinds) - len(summary.notes):
        notes.append(
            f"{counted(n_private, 'further note')} that may name patients can be found in "
            f"{AUDIT_FILE}."
        )
    notes = notes or ["Nothing was left out, and no duplicate or leaking feature was found."]
    if exhibits.n_cases:
        notes.append(
            f"No image or name is shown here. Whoever ran the study has them in {AUDIT_FILE}."
        )
    return notes


def _pilot(summary: Summary, exhibits: Exhibits) -> str:
    cases = f"{exhibits.n_cases:,} cases, " if exhibits.n_cases else ""
    is_sampled = cases and Origin.of(summary.source).are_rows_sampled
    sampled = " Where rows were sampled, the prevalence is still that of all." if is_sampled else ""
    return (
        f"{summary.n_patients:,} patients, {cases}{summary.n_rows:,} rows and "
        f"{summary.n_features:,} features.{sampled}"
    )


def _captions(summary: Summary, exhibits: Exhibits) -> dict[str, str]:
    protocol = summary.settings.procedure
    return {
        "curves": protocol.points_caption + (FORECAST_CAPTION if summary.best else ""),
        "significance": protocol.random_errors_caption,
        "measures": "Measured on held-out patients, at the pilot's prevalence. Chance is dotted.",
        "measure_table": (
            f"{summary.best} with {summary.sizes[-1]:,} patients, and in brackets by chance."
        ),
        "embedding": (
            "Rows with like features lie close together. Labels play no part in the placing, so "
            "classes that overlap here may still be learnable."
        ),
        "tree": (
            f"The first levels of a C4.5 tree grown on {exhibits.n_sampled:,} of the pilot's "
            "rows, with gains in bits. It describes them, and will err more on new patients."
        ),
        "sites": (
            f"{summary.best} at each site, when it was trained at the others alone. A site with "
            "few patients gives only a rough figure."
        ),
        "selection": (
            f"The share of the training sets of {summary.sizes[-1]:,} patients in which each "
            "feature was selected. Features that carry the same information take turns."
        ),
    }
