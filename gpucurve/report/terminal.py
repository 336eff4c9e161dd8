"""A study in a terminal."""

from collections.abc import Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from gpucurve.report.headline import metric_name, percent


def plain_console() -> Console:
    """Return a console on which users' names stay text, whatever brackets or colons they hold."""
    return Console(markup=False, emoji=False, highlight=False)


def print_study(
    summary: Mapping[str, Any], extra: Mapping[str, Sequence[str]] | None = None
) -> None:
    """Print the data, the table and the headline. `extra` columns have a cell a classifier."""
    console, extra = plain_console(), extra or {}
    console.print(
        f"{summary['n_patients']:,} patients, {summary['n_rows']:,} rows, "
        f"{summary['n_features']:,} features, {len(summary['classes'])} classes; "
        f"{summary['n_fits']:,} fits on the {summary['engine']} engine"
    )
    for note in summary["notes"]:
        console.print(f"- {note}")

    first, last = summary["sizes"][0], summary["sizes"][-1]
    table = Table("classifier", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    forecast_columns = f"forecast\nat {summary['at']:,}", "90% interval"
    for title in (f"at {first}", f"at {last}", f"p at {last}", *forecast_columns, *extra):
        table.add_column(title, justify="right")
    for place, (name, curve) in enumerate(summary["classifiers"].items()):
        forecast, p_value = curve["forecast"], curve["p_value"][-1]
        table.add_row(
            name,
            percent(curve["mean_error"][0]),
            percent(curve["mean_error"][-1]),
            "-" if p_value is None else f"{p_value:.3f}",
            percent(forecast["error"]) if forecast else "none",
            f"{percent(forecast['low'])} to {percent(forecast['high'])}" if forecast else "-",
            *(cells[place] for cells in extra.values()),
            style="bold" if name == summary["best"] else None,
        )
    console.print(f"\n{metric_name(summary).capitalize()} by number of training patients")
    console.print(table)
    console.print(summary["headline"])
