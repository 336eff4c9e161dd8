"""What is said of two studies of the same patients."""

from gpucurve.curves.difference import Difference
from gpucurve.errors import counted
from gpucurve.report.comparison_summary import ComparisonSummary
from gpucurve.report.text.phrases import difference, interval
from gpucurve.report.text.tables import Cells

CAPTION = (
    "Each study's best classifier. Points are measured, dashed lines are forecasts, and the bands "
    "are 90% intervals. The bands can overlap where the paired difference is clear."
)


def comparison_answer(summary: ComparisonSummary) -> list[str]:
    metric, found = summary.scored_by, summary.forecast
    verdict = "The pilot cannot tell which of A and B will be better"
    if found.low > 0 or found.high < 0:
        better = "A" if (found.low > 0) == metric.higher_is_better else "B"
        verdict = f"{better} is expected to be better"
    remarks = [f"For {name}: {it.doubt}" for name, it in summary.sides.items() if it.doubt]
    if not summary.is_paired_by_id:
        remarks.append("The patients have no IDs, so they were paired in the order of the rows.")
    paragraphs = [
        f"{verdict} with {summary.at:,} training patients. The {metric.label} of A less that of B "
        f"is forecast to be {_written(summary, found)}. With {summary.size:,} patients it was "
        f"measured as {_written(summary, summary.measured)}.",
        _match(summary),
        " ".join([*remarks, *summary.cautions]),
    ]
    return [paragraph for paragraph in paragraphs if paragraph]


def comparison_cells(summary: ComparisonSummary) -> Cells:
    written = summary.scored_by.written
    header = ["Study", "Features", "Best classifier", f"Measured at {summary.size:,}"]
    rows = [
        [
            name, f"{own.n_features:,}", own.classifier, written(own.measured),
            written(own.forecast.value), interval(own.forecast),
        ]
        for name, own in summary.sides.items()
    ]  # fmt: skip
    return Cells([*header, f"Forecast at {summary.at:,}", "90% interval"], rows)


def comparison_methods(summary: ComparisonSummary) -> str:
    a, b = (
        f"{counted(own.n_features, 'feature')}, {own.classifier}" for own in summary.sides.values()
    )
    return (
        f"Two sets of features were compared with gpucurve on the same {summary.n_patients:,} "
        f"patients, each with its best classifier: A ({a}) and B ({b}). With {summary.size:,} "
        f"training patients, the {summary.scored_by.label} of A less that of B was "
        f"{_written(summary, summary.measured)}. The standard error was paired by patient, and its "
        "variance was doubled because the same patients also served for training. For "
        f"{summary.at:,} training patients the difference was forecast as "
        f"{_written(summary, summary.forecast)}, by combining the two learning curves' intervals "
        "with the correlation of their patients' errors (Zou and Donner, Stat Med 2008)."
    )


def _match(summary: ComparisonSummary) -> str:
    if (match := summary.match) is None:
        return ""
    goal = f"what B reaches with {summary.at:,}"
    if match.patients is None:
        return f"A is not forecast to reach, with up to {match.horizon:,} patients, {goal}."
    most = f"{match.high:,}" if match.high else f"more than {match.horizon:,}"
    if match.patients == match.fewest:
        at_worst = "" if match.high == match.fewest else f" At worst it needs {most}."
        return (
            f"A is forecast to reach {goal} with only {match.fewest:,} patients, the fewest that "
            f"were measured.{at_worst}"
        )
    least = f"{match.low:,}{' or fewer' if match.low == match.fewest else ''}"
    return f"A needs about {match.patients:,} patients (90% range {least} to {most}) for {goal}."


def _written(summary: ComparisonSummary, found: Difference) -> str:
    value, low, high = (difference(summary.scored_by, it) for it in vars(found).values())
    return f"{value} (90% interval {low.removesuffix(' points')} to {high.removesuffix(' points')})"
