"""Power for rows in clusters: how many test patients, and whether more rows would help."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from gpucurve.curves.evidence import to_arcsine
from gpucurve.curves.forecast import COVERAGE, Forecast
from gpucurve.curves.planning import CANNOT_TELL
from gpucurve.curves.record import Record
from gpucurve.data.counts import Counts
from gpucurve.metrics.metric import Metric, standard_error
from gpucurve.sampling.significance import LEVEL

FEWEST_TEST_PATIENTS = 10  # with fewer, their variance is too poorly known for the test
SLIGHT = 0.005  # a gain in error that is not worth doubling the annotation for

quantile = NormalDist().inv_cdf


@dataclass(frozen=True, kw_only=True)
class Validation:
    """The new patients with whom a one-sided test at 5% shows that the error is below `bound`.

    Attributes
    ----------
    patients, low, high : int or None
        If the true error is the forecast, or either end of its interval. None where that error is
        not below the bound.
    rows_worth : float
        How many independent rows one test patient is worth.
    """

    classifier: str
    bound: float
    power: float
    patients: int | None
    low: int | None
    high: int | None
    rows_worth: float


@dataclass(frozen=True, kw_only=True)
class RowGain:
    """What doubling the rows, from `fewer_rows` a patient to `rows`, gained at `size` patients.

    Attributes
    ----------
    gain, low, high : float
        The fall in error, with a 90% interval.
    gain_from_patients : float
        The fall in error from doubling the patients instead, up to the same size.
    verdict : str
        ``more rows help``, ``only more patients help`` or ``cannot tell``.
    """

    classifier: str
    size: int
    fewer_rows: float
    rows: float
    gain: float
    low: float
    high: float
    gain_from_patients: float
    verdict: str


def rows_worth(counts: Counts, place: int, metric: Metric) -> float:
    """Return how many independent rows one test patient is worth, from the two largest sizes."""
    confusion = counts.confusion[place, -2:].sum(axis=0)
    times_tested = counts.times_tested[-2:].sum(axis=0)
    products = counts.miss_products[place, -2:].sum(axis=0)
    variance = metric.patient_variance(confusion, products, times_tested)
    error, coin = metric.value(confusion.sum(axis=0)), metric.coin_variance(confusion)
    # As in the forecast's noise, part of one more patient keeps a pilot with no errors modest.
    worst = coin**2 * np.count_nonzero(times_tested)
    return float((error * (1 - error) + coin / 4) / (variance + worst / 4))


def validation(
    classifier: str, forecast: Forecast, worth: float, bound: float, power: float
) -> Validation:
    """Size the test on the arcsine scale, where n independent rows have a variance of 1 / 4n.

    Examples
    --------
    >>> validation("knn", Forecast(error=0.1, low=0.05, high=0.25), 1, 0.2, 0.8).patients
    77
    """

    def needed(error: float) -> int | None:
        if error >= bound:
            return None
        effect = 2 * float(to_arcsine(bound) - to_arcsine(error))
        n_rows = ((quantile(1 - LEVEL) + quantile(power)) / effect) ** 2
        return max(math.ceil(n_rows / worth), FEWEST_TEST_PATIENTS)

    return Validation(
        classifier=classifier,
        bound=bound,
        power=power,
        patients=needed(forecast.error),
        low=needed(forecast.low),
        high=needed(forecast.high),
        rows_worth=worth,
    )


def row_gain(record: Record, classifier: str) -> RowGain | None:
    """Compare a classifier with itself on half the rows. Subsets and test patients are the same."""
    if (fewer := record.fewer_rows) is None:
        return None
    sizes, metric = record.settings.sizes or (), record.settings.scored_by
    place, point = record.names.index(classifier), sizes.index(fewer.size)
    confusion = record.counts.confusion[place]
    pair = np.stack([fewer.counts.confusion[place, 0], confusion[point]])
    gain = float(np.subtract(*metric.value(pair.sum(axis=1))))
    pulls = np.subtract(*metric.influence(pair))
    margin = quantile(0.5 + COVERAGE / 2) * float(standard_error(pulls, fewer.counts.times_tested))
    verdict = CANNOT_TELL
    if gain - margin > 0 and gain >= SLIGHT:
        verdict = "more rows help"
    elif gain + margin < 2 * SLIGHT:
        verdict = "only more patients help"
    errors = metric.value(confusion.sum(axis=1))
    at_half = np.interp(math.log(fewer.size / 2), np.log(sizes), errors)
    return RowGain(
        classifier=classifier,
        size=fewer.size,
        fewer_rows=fewer.rows_per_patient,
        rows=record.rows_per_patient,
        gain=gain,
        low=gain - margin,
        high=gain + margin,
        gain_from_patients=float(at_half - errors[point]),
        verdict=verdict,
    )
