"""A study or a verification in a terminal."""

from collections.abc import Iterable, Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from gpucurve.report.summary import (
    Summary,
    VerificationSummary,
)
from gpucurve.report.text.headline import (
    advice,
    headline,
    metric_name,
    percent,
    verification_headline,
)
from gpucurve.report.text.tables import measure_cells, result_cells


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
            console.print(f"- {note}")
    header, rows = result_cells(summary)
    for title, cells in (extra or {}).items():
        header, rows = [*header, title], [[*row, it] for row, it in zip(rows, cells, strict=True)]
    header = [title.replace(" at ", "\nat ") for title in header]
    console.print(f"\n{metric_name(summary).capitalize()} by number of training patients")
    console.print(_table(header, rows, strong=summary.best))
    if best := summary.best:
        console.print(f"{best} as measured at {summary.sizes[-1]:,} patients (and by chance)")
        console.print(_table(*measure_cells(summary, best)))
    console.print(headline(summary))
    for sentence in advice(summary):
        console.print(f"- {sentence}")


def print_verification(summary: VerificationSummary) -> None:
    console, n_pilots = plain_console(), summary.pilots
    titles = f"Measured\nat {summary.at:,}", "Mean\nforecast", "Lowest to highest", "Mean miss"
    table = _table(["Classifier", *titles, "Intervals\nthat hold"], [])
    for name, own in summary.classifiers.items():
        errors = [forecast.error for forecast in own.forecasts if forecast]
        cells = ["none", "-", "-", "-"]
        if errors:
            cells = [
                percent(sum(errors) / len(errors)),
                f"{percent(min(errors))} to {percent(max(errors))}",
                f"{100 * (own.mean_absolute_error or 0):.1f}",
                f"{own.n_covered} of {len(errors)}",
            ]
        table.add_row(name, percent(own.measured[-1]), *cells)
    console.print(
        f"{metric_name(summary).capitalize()}, forecast from {n_pilots} "
        f"pilot{'s' * (n_pilots > 1)} of {summary.pilot:,} of the {summary.n_patients:,} "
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
