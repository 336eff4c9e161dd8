"""The phrases that many sentences share."""

from collections.abc import Iterable

from gpucurve.curves.curve import Forecast
from gpucurve.curves.more_rows import RowGain
from gpucurve.curves.new_sites import SiteGain
from gpucurve.features.origin import Origin
from gpucurve.metrics import METRICS
from gpucurve.metrics.metric import Metric
from gpucurve.report.summary import Summary


def probability(share: float) -> str:
    """Write a probability without claiming certainty.

    Examples
    --------
    >>> [probability(share) for share in (0.001, 0.5, 0.999)]
    ['<1%', '50%', '>99%']
    """
    return "<1%" if share < 0.01 else ">99%" if share > 0.99 else f"{share:.0%}"


def p_value(summary: Summary) -> str:
    """Write the study's p-value. The lowest that its labellings can give is only an upper bound."""
    if summary.p_value is None:
        return "p < 0.05" if summary.signal else "p ≥ 0.05"
    is_floor = summary.p_value * (1 + summary.settings.permutations) < 1.5
    return f"p {'≤' if is_floor else '='} {summary.p_value:.2g}"


def interval(forecast: Forecast) -> str:
    metric = METRICS[forecast.metric]
    return f"{metric.written(forecast.low)} to {metric.written(forecast.high)}"


def with_interval(forecast: Forecast) -> str:
    return f"{METRICS[forecast.metric].written(forecast.value)} (90% interval {interval(forecast)})"


def level(metric: Metric, value: float) -> str:
    """Name a value of a metric, as in "an AUC of 0.800"."""
    return f"{metric.with_article} of {metric.written(value)}"


def difference(metric: Metric, change: float) -> str:
    """Write a change in a metric: in percentage points for an error."""
    return f"{change:z.3f}" if metric.higher_is_better else f"{100 * change:z.1f} points"


def gained(metric: Metric, found: RowGain | SiteGain) -> str:
    """Say what a change to the training sets did, as in "gained 2.1 points"."""
    if found.low <= 0 <= found.high:
        return "made no clear difference"
    return f"{'gained' if found.gain > 0 else 'lost'} {difference(metric, abs(found.gain))}"


def percent(share: float) -> str:
    """Write a share that the user chose, with all its digits.

    Examples
    --------
    >>> percent(0.8), percent(0.975)
    ('80%', '97.5%')
    """
    return f"{100 * share:g}%"


def no_test_set(metric: Metric, forecast: float, bound: float) -> str:
    """Say why no number of test patients is given."""
    return (
        f"The forecast {metric.label} is {metric.written(forecast)}, so no test set can show that "
        f"it is {better_than(metric)} {metric.written(bound)}."
    )


def better_than(metric: Metric) -> str:
    return "above" if metric.higher_is_better else "below"


def training_patients(summary: Summary, n_patients: int) -> str:
    """Name a training size, with the rows that the forecast assumes of each patient."""
    rows, noun = summary.mean_rows_per_patient, Origin.of(summary.source).row_noun
    each = "" if rows < 1.05 else f" of {round(rows, 1):g} {noun}s each"
    return f"{n_patients:,} training patients{each}"


def at_sites(summary: Summary) -> str:
    return " at new sites" if summary.new_site else ""


def within_sites(summary: Summary) -> str:
    is_so = summary.sites and summary.settings.procedure.relabels_within_sites
    return " within its sites" if is_so else ""


def capitalised(text: str) -> str:
    return text[0].upper() + text[1:]


def with_and(items: Iterable[str]) -> str:
    """Join some items as a sentence would.

    Examples
    --------
    >>> with_and("a"), with_and("abc")
    ('a', 'a, b and c')
    """
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def measure_name(measure: str) -> str:
    return METRICS[measure].label if measure in METRICS else capitalised(measure)
