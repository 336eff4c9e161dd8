"""How many test patients it takes to show that a classifier beats a bound."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from gpucurve.metrics.metric import TestSpread
from gpucurve.sampling.significance import LEVEL

FEWEST_CLUSTERS = 10  # with fewer patients, their variance is too poorly known for the test
# A variance from a pilot is as often too low as too high, but too low a one costs more power.
ALLOWANCE = 1.1
SMALLEST_DIFFERENCE = 1e-4  # in loss. Any less would take tens of millions of patients.


@dataclass(frozen=True, kw_only=True)
class Validation:
    """The new patients with whom a one-sided test at 5% shows that a classifier beats `bound`.

    Attributes
    ----------
    patients, low, high : int or None
        If the truth is the forecast, or the better or the worse end of its interval. None where
        that value does not beat the bound.
    rows_worth : float or None
        For an error rate, how many independent rows one test patient is worth.
    test : str
        The name of the statistical test that was sized.
    """

    classifier: str
    metric: str
    bound: float
    power: float
    patients: int | None
    low: int | None
    high: int | None
    rows_worth: float | None
    test: str


def patients_needed(
    spread_at: Callable[[float], TestSpread], loss: float, bound: float, power: float
) -> int | None:
    """Return the test patients for a true `loss` to be shown below the loss `bound`."""
    if bound - loss < SMALLEST_DIFFERENCE:
        return None
    spread, needs = spread_at(loss), []
    if spread.rows_worth:
        needs.append(binomial_rows(loss, bound, power) / spread.rows_worth)
    if spread.is_clustered or not spread.rows_worth:
        # The last term is Guenther's correction for a variance that is estimated, as in a t test.
        normal = _normal_size(spread.variance, spread_at(bound).variance, bound - loss, power)
        normal *= ALLOWANCE if spread.is_clustered else 1
        needs += [normal + NormalDist().inv_cdf(1 - LEVEL) ** 2 / 2, FEWEST_CLUSTERS]
    return math.ceil(max(needs) - 1e-9)


def name_of_test(spread: TestSpread) -> str:
    if spread.rows_worth == 1 and not spread.is_clustered:
        return "exact binomial test"
    if spread.rows_worth:
        return "exact binomial test at the effective sample size"
    return "test on the variation between patients" if spread.is_clustered else "z test"


def binomial_rows(error: float, bound: float, power: float) -> int:
    """Return the rows from which an exact binomial test always has this power.

    The power of a discrete test falls back a little before each extra mistake is allowed. So a
    few smaller sizes may have the power too, but losing or gaining a row could take it away.

    Examples
    --------
    >>> binomial_rows(0.1, 0.2, 0.8)
    94
    """
    from scipy.special import bdtr, bdtrik

    guess = _normal_size(error * (1 - error), bound * (1 - bound), bound - error, power)
    margin = 5 / (bound - error) + 30
    sizes = np.arange(max(int(guess - margin), 1), int(guess + margin))
    allowed = np.floor(bdtrik(LEVEL, sizes, bound)) + 1
    for _ in range(2):
        allowed -= (allowed >= 0) & (bdtr(np.maximum(allowed, 0), sizes, bound) > LEVEL)
    powers = np.where(allowed < 0, 0, bdtr(np.maximum(allowed, 0), sizes, error))
    return int(sizes[powers < power].max(initial=sizes[0] - 1)) + 1


def _normal_size(variance: float, null_variance: float, difference: float, power: float) -> float:
    quantile = NormalDist().inv_cdf
    margin = quantile(1 - LEVEL) * null_variance**0.5 + quantile(power) * variance**0.5
    return (margin / difference) ** 2
