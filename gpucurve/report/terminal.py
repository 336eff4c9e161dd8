"""A study or a verification in a terminal."""

from collections.abc import Iterable, Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from gpucurve.report.headline import (
    Summary,
    advice,
    measure_name,
    metric_name,
    percent,
    probability,
)


def plain_console() -> Console:
    """Return a console on which users' names stay text, whatever brackets or colons they hold."""
    return Console(markup=False, emoji=False, highlight=False)


def print_study(summary: Summary, extra: Mapping[str, Sequence[str]] | None = None) -> None:
    """Print the data, the tables and the answers. `extra` columns have a cell a classifier."""
    console = plain_console()
    console.print(
        f"{summary['n_patients']:,} patients, {summary['n_rows']:,} rows, "
        f"{summary['n_features']:,} features, {len(summary['classes'])} classes; "
        f"{summary['n_fits']:,} fits on the {summary['engine']} engine"
    )
    for note in summary["notes"]:
        console.print(f"- {note}")
    console.print(f"\n{metric_name(summary).capitalize()} by number of training patients")
    console.print(_forecasts(summary, extra or {}))
    if best := summary["best"]:
        console.print(f"{best} as measured at {summary['sizes'][-1]:,} patients (and by chance)")
        console.print(_measures(summary["classifiers"][best]["measures"]))
    console.print(summary["headline"])
    for sentence in advice(summary):
        console.print(f"- {sentence}")


def print_verification(summary: Summary) -> None:
    console, n_pilots = plain_console(), summary["pilots"]
    titles = f"measured\nat {summary['at']:,}", "mean\nforecast", "lowest to highest", "mean miss"
    table = _table("classifier", [*titles, "intervals\nthat hold"])
    for name, own in summary["classifiers"].items():
        errors = [forecast["error"] for forecast in own["forecasts"] if forecast]
        cells = ["none", "-", "-", "-"]
        if errors:
            cells = [
                percent(sum(errors) / len(errors)),
                f"{percent(min(errors))} to {percent(max(errors))}",
                f"{100 * own['mean_absolute_error']:.1f}",
                f"{own['n_covered']} of {len(errors)}",
            ]
        table.add_row(name, percent(own["measured"][-1]), *cells)
    console.print(
        f"{metric_name(summary).capitalize()}, forecast from {n_pilots} "
        f"pilot{'s' * (n_pilots > 1)} of {summary['pilot']:,} of the {summary['n_patients']:,} "
        "patients"
    )
    console.print(table)
    console.print(summary["headline"])


def _table(first: str, others: Iterable[str]) -> Table:
    table = Table(first, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for title in others:
        table.add_column(title, justify="right")
    return table


def _forecasts(summary: Summary, extra: Mapping[str, Sequence[str]]) -> Table:
    first, last = summary["sizes"][0], summary["sizes"][-1]
    measured = f"at {first}", f"at {last}", f"p at\n{last}"
    forecasts = f"forecast\nat {summary['at']:,}", "90% interval", "P(best)"
    table = _table("classifier", [*measured, *forecasts, *extra])
    for place, (name, curve) in enumerate(summary["classifiers"].items()):
        forecast, p_value = curve["forecast"], curve["p_value"][-1]
        table.add_row(
            name,
            percent(curve["mean_error"][0]),
            percent(curve["mean_error"][-1]),
            "-" if p_value is None else f"{p_value:.3f}",
            percent(forecast["error"]) if forecast else "none",
            f"{percent(forecast['low'])} to {percent(forecast['high'])}" if forecast else "-",
            probability(curve["probability_best"]) if forecast else "-",
            *(cells[place] for cells in extra.values()),
            style="bold" if name == summary["best"] else None,
        )
    return table


def _measures(by_class: Summary) -> Table:
    table = _table("class", map(measure_name, next(iter(by_class.values()))))
    for name, measures in by_class.items():
        last = [(own["value"][-1], own["chance"][-1]) for own in measures.values()]
        cells = ("-" if value is None else f"{value:.2f} ({chance:.2f})" for value, chance in last)
        table.add_row(name, *cells)
    return table
