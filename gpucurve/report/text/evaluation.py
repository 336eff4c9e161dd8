"""What is said of a trained model that was tested on a labelled cohort."""

from collections.abc import Mapping

from gpucurve.errors import counted
from gpucurve.metrics import METRICS
from gpucurve.models.estimates import N_RESAMPLES, Estimate
from gpucurve.report.evaluation_summary import EvaluationSummary
from gpucurve.report.text.phrases import capitalised, percent, with_and
from gpucurve.report.text.tables import Cells

CAPTION = (
    "Each class against the rest. A calibration curve leaves the diagonal where the probabilities "
    "are too sure, or where the class is more or less common than it was in training."
)


def evaluation_answer(summary: EvaluationSummary) -> list[str]:
    name = summary.metric if summary.metric in summary.metrics else next(iter(summary.metrics))
    paragraphs = [
        f"On {counted(summary.n_patients, 'patient')}, the {summary.classifier} model has "
        f"{_stated(summary, name)}."
    ]
    if summary.absent_classes:
        paragraphs.append(_absence(summary))
    scored = {site: it for site, it in summary.sites.items() if name in it.metrics}
    if len(scored) > 1:
        least, *_, most = (
            f"{METRICS[name].written(own.metrics[name].value)} at {site} "
            f"({counted(own.patients, 'patient')})"
            for site, own in sorted(scored.items(), key=lambda it: it[1].metrics[name].value)
        )
        paragraphs.append(
            f"By site it runs from {least} to {most}. The interval holds for these sites, and not "
            "for another."
        )
    if not summary.is_overlap_checked:
        paragraphs.append(
            "The model is from gpucurve 0.1, and cannot tell whether it was trained on any of "
            "these patients."
        )
    return paragraphs


def evaluation_tables(summary: EvaluationSummary) -> dict[str, Cells]:
    level = f"{percent(summary.confidence)} interval"
    labels = {name: capitalised(METRICS[name].label) for name in summary.metrics}
    overall = [[labels[name], _cell(name, summary.metrics)] for name in labels]
    rates = "sensitivity", "specificity"
    by_class = [[name, *(_cell(it, own) for it in rates)] for name, own in summary.classes.items()]
    tables = {
        f"Over all the {summary.row_noun}s": Cells(["Metric", f"Value ({level})"], overall),
        "By class": Cells(["Class", *map(capitalised, rates)], by_class),
    }
    if summary.sites:
        rows = [
            [site, f"{own.patients:,}", *(_cell(name, own.metrics) for name in labels)]
            for site, own in summary.sites.items()
        ]
        tables["By site"] = Cells(["Site", "Patients", *labels.values()], rows)
    return tables


def evaluation_methods(summary: EvaluationSummary) -> str:
    classes = with_and(f"{it.patients:,} had class {it.name}" for it in summary.balance)
    sites = f" from {len(summary.sites):,} sites" if summary.sites else ""
    return (
        f"The {summary.classifier} model, which had been trained with gpucurve on "
        f"{summary.n_training_patients:,} patients, was applied unchanged to "
        f"{summary.n_patients:,} patients{sites}, of whom {classes}. Its decision rule and its "
        f"calibration were those fixed in training. It had "
        f"{with_and(_stated(summary, name) for name in summary.metrics)}. The intervals are "
        f"Wilson score intervals at the effective sample size, which came from {N_RESAMPLES:,} "
        "bootstrap samples of the patients, with each patient's rows kept together."
    ) + (f" {_absence(summary)}" if summary.absent_classes else "")


def _absence(summary: EvaluationSummary) -> str:
    absent = " or ".join(summary.absent_classes)
    return (
        f"No patient has class {absent}, so these figures do not show whether the model finds it."
    )


def _stated(summary: EvaluationSummary, name: str) -> str:
    metric, found = METRICS[name], summary.metrics[name]
    value, low, high = map(metric.written, vars(found).values())
    return (
        f"{metric.with_article} of {value} ({percent(summary.confidence)} interval {low} to {high})"
    )


def _cell(name: str, estimates: Mapping[str, Estimate]) -> str:
    if name not in estimates:
        return "-"
    written = METRICS[name].written if name in METRICS else "{:.2f}".format
    return "{} ({} to {})".format(*map(written, vars(estimates[name]).values()))
