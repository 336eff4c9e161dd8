"""A short page of its own: an answer, tables, figures and a methods paragraph."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path

from gpucurve.io.store.atomic import replacing
from gpucurve.report.text.tables import Cells
from gpucurve.templates import render


def write_sheet(
    path: Path,
    *,
    title: str,
    answer: Sequence[str],
    tables: Mapping[str, Cells],
    figures: Mapping[str, Path] | None = None,
    notes: Sequence[str] = (),
    methods: str = "",
) -> None:
    """`tables` are by their headings, and `figures` are SVG files by their captions."""
    drawn = {
        caption: base64.b64encode(file.read_bytes()).decode()
        for caption, file in (figures or {}).items()
    }
    page = render(
        "sheet", title=title, answer=answer, tables=tables, figures=drawn, notes=notes,
        methods=methods,
    )  # fmt: skip
    with replacing(path) as draft:
        draft.write_text(page, "utf-8")
