"""A study or a verification in a terminal."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

from gpucurve.cli.flags import with_flags
from gpucurve.errors import counted
from gpucurve.report.file_names import AUDIT_FILE, REPORT_FILE
from gpucurve.report.summary import Summary, VerificationSummary
from gpucurve.report.text.advice import advice
from gpucurve.report.text.answer import answer, verification_headline
from gpucurve.report.text.phrases import capitalised, difference
from gpucurve.report.text.sites import site_cells
from gpucurve.report.text.tables import Cells, measure_cells, result_cells

MOST_SITES = 10  # the report lists them all


def plain_console() -> Console:
    """Return a console on which users' names stay text, whatever brackets or colons they hold."""
    return Console(markup=False, emoji=False, highlight=False)


def print_study(
    summary: Summary, extra: Mapping[str, Sequence[str]] | None = None, with_data: bool = True
) -> None:
    """Print the data, the tables and the answers. `extra` columns have a cell a classifier."""
    console = plain_console()
    if with_data:
        console.print(
            f"{summary.n_patients:,} patients, {summary.n_rows:,} rows, "
            f"{summary.n_features:,} features, {len(summary.classes)} classes; "
            f"{summary.n_fits:,} fits on the {summary.engine} engine"
        )
        for note in summary.notes:
            console.print(f"- {with_flags(note)}")
    header, rows = result_cells(summary)
    for title, cells in (extra or {}).items():
        header, rows = [*header, title], [[*row, it] for row, it in zip(rows, cells, strict=True)]
    header = [title.replace(" at ", "\nat ") for title in header]
    console.print(f"\n{capitalised(summary.scored_by.label)} by number of training patients")
    console.print(_table(header, rows, strong=summary.best))
    if best := summary.best:
        console.print(f"{best} as measured at {summary.sizes[-1]:,} patients (and by chance)")
        console.print(_table(*measure_cells(summary)))
    if summary.sites and (new := summary.sites.new):
        header, rows = site_cells(summary, new)
        which = "each site" if len(rows) <= MOST_SITES else f"the {MOST_SITES} largest sites"
        console.print(f"{best} at {which}, when trained on {new.size:,} patients of the others")
        console.print(_table(header, rows[:MOST_SITES]))
    console.print("\n\n".join(answer(summary)), end="\n\n" if advice(summary) else "\n")
    for sentence in advice(summary):
        console.print(f"- {sentence}")


def print_sheet(tables: Mapping[str, Cells], paragraphs: Sequence[str]) -> None:
    """Print some tables under their headings, and then the answer."""
    console = plain_console()
    for heading, (header, rows) in tables.items():
        console.print(heading)
        console.print(_table([title.replace(" at ", "\nat ") for title in header], rows))
    console.print("\n\n".join(paragraphs))


def print_where(folder: Path, report: str = REPORT_FILE) -> None:
    """Say where a study's pages are."""
    print(f"\nThe report, which can be shared, is {folder / report}")
    if (folder / AUDIT_FILE).exists():
        print(f"Check the images and the notes in {folder / AUDIT_FILE}, and keep that private.")


def print_verification(summary: VerificationSummary) -> None:
    console, n_pilots = plain_console(), summary.pilots
    titles = f"Measured\nat {summary.at:,}", "Mean\nforecast", "Lowest to highest", "Mean miss"
    table = _table(["Classifier", *titles, "Intervals\nthat hold"], [])
    for name, own in summary.classifiers.items():
        values = [forecast.value for forecast in own.forecasts if forecast]
        cells = ["none", "-", "-", "-"]
        if values:
            cells = [
                summary.scored_by.written(sum(values) / len(values)),
                f"{summary.scored_by.written(min(values))} to "
                f"{summary.scored_by.written(max(values))}",
                difference(summary.scored_by, own.mean_absolute_error or 0),
                f"{own.n_covered} of {len(values)}",
            ]
        table.add_row(name, summary.scored_by.written(own.measured[-1]), *cells)
    console.print(
        f"{capitalised(summary.scored_by.label)}, forecast from {counted(n_pilots, 'pilot')} "
        f"of {summary.pilot:,} of the {summary.n_patients:,} "
        "patients"
    )
    console.print(table)
    console.print(verification_headline(summary))


def _table(
    header: Sequence[str], rows: Iterable[Sequence[str]], strong: str | None = None
) -> Table:
    table = Table(header[0], box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for title in header[1:]:
        table.add_column(title, justify="right")
    for row in rows:
        table.add_row(*row, style="bold" if row[0] == strong else None)
    return table
