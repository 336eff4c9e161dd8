"""The further answers, which follow the main one."""

from gpucurve.curves.more_rows import ONLY_PATIENTS_HELP, ROWS_HELP
from gpucurve.curves.validation import FEWEST_CLUSTERS
from gpucurve.errors import counted
from gpucurve.features.origin import Origin
from gpucurve.metrics import METRICS
from gpucurve.report.summary import Summary
from gpucurve.report.text.phrases import (
    better_than,
    difference,
    gained,
    no_test_set,
    percent,
    with_and,
    with_interval,
)
from gpucurve.report.text.sites import site_advice, site_audit


def advice(summary: Summary) -> list[str]:
    """With no forecast, or no signal, there is only the audit of the sites to give."""
    if summary.best is None or summary.signal is False:
        return site_audit(summary.sites)
    sentences = [
        _other_metrics(summary),
        _classes(summary),
        _validation(summary),
        _rows(summary),
        *site_advice(summary),
        *site_audit(summary.sites),
    ]
    return [sentence for sentence in sentences if sentence]


def _other_metrics(summary: Summary) -> str:
    """The error rate that the classifiers were not trained for is left out, to keep one story."""
    trained = summary.settings.scored_by
    others = [
        f"{metric.with_article} of {with_interval(own.forecast)}"
        for name, own in summary.leader.metrics.items()
        if (metric := METRICS[name]) is not summary.scored_by
        and own.forecast
        and (metric.higher_is_better or metric.balances_classes == trained.balances_classes)
    ]
    opening = f"With {summary.at:,} patients, {summary.best} is also forecast to have"
    return f"{opening} {with_and(others)}." if others else ""


def _classes(summary: Summary) -> str:
    plan = summary.plan
    if not (plan and plan.total) or all(it.total == plan.total for it in plan.classes.values()):
        return ""
    counts = with_and(f"{own.total:,} in class {name}" for name, own in plan.classes.items())
    return f"At the pilot's prevalence, the {plan.total:,} patients would include {counts}."


def _validation(summary: Summary) -> str:
    """A plan has its own test set, so this is for a bound that was given without one."""
    test, metric = summary.validation, summary.scored_by
    if test is None or summary.question.bound is None or (summary.plan and summary.plan.training):
        return ""
    claim = (
        f"the {metric.label} after training on {summary.at:,} patients is {better_than(metric)} "
        f"{metric.written(test.bound)}"
    )
    if test.patients is None:
        assert summary.leader.forecast
        return no_test_set(metric, summary.leader.forecast.value, test.bound)
    spread = f"{test.low:,} to {test.high or 0:,}, across the forecast's interval"
    if test.high is None:
        spread = f"{test.low:,} at the best end of the interval; at the worst, none would do"
    elif test.high == FEWEST_CLUSTERS:
        spread = "the fewest for which the test holds"
    return (
        f"Showing that {claim}, with {percent(test.power)} power, takes "
        f"{counted(test.patients, 'test patient')} ({spread})."
    )


def _rows(summary: Summary) -> str:
    if (rows := summary.more_rows) is None:
        return ""
    metric, noun = summary.scored_by, f"{Origin.of(summary.source).row_noun}s"
    verdict = {
        ROWS_HELP: f"More {noun} from each patient help",
        ONLY_PATIENTS_HELP: f"More patients matter, and more {noun} from each do not",
    }.get(rows.verdict, f"The pilot cannot tell whether more {noun} from each patient help")
    doubling = (
        f", while doubling the patients gains {difference(metric, rows.gain_from_patients)}"
        if rows.gain_from_patients >= 0.001
        else ""
    )
    return (
        f"{verdict}: with {rows.size:,} patients, going from {round(rows.fewer_rows, 1):g} to "
        f"{round(rows.rows, 1):g} {noun} each {gained(metric, rows)}{doubling}."
    )
