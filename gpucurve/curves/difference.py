"""The difference between two classifiers that were tested on the same patients."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from gpucurve.curves.curve import COVERAGE, Forecast
from gpucurve.metrics.metric import standard_error

# Each patient also trains the models that test the others, which adds about as much variance again.
TRAINING_LUCK = 2.0
# The correlation of two forecasts' misses, where their patients' mistakes have none, and the most.
LEAST_LIKENESS, MOST_LIKENESS = 0.1, 0.9


@dataclass(frozen=True, kw_only=True)
class Difference:
    """One value less another, in the metric's own terms, with a 90% interval."""

    difference: float
    low: float
    high: float


def measured_difference(difference: float, pulls_a: np.ndarray, pulls_b: np.ndarray) -> Difference:
    """The pulls are those of `Metric.influence`, with the patients in the same order."""
    error = TRAINING_LUCK**0.5 * float(standard_error(pulls_a - pulls_b, len(pulls_a)))
    margin = NormalDist().inv_cdf((1 + COVERAGE) / 2) * error
    return Difference(difference=difference, low=difference - margin, high=difference + margin)


def likeness(pulls_a: np.ndarray, pulls_b: np.ndarray) -> float:
    """Return how far two forecasts will miss together, from how far the same patients are hard."""
    scale = np.linalg.norm(pulls_a) * np.linalg.norm(pulls_b)
    correlation = max(float(pulls_a @ pulls_b / scale), 0) if scale else 0
    return LEAST_LIKENESS + (MOST_LIKENESS - LEAST_LIKENESS) * correlation


def forecast_difference(a: Forecast, b: Forecast, correlation: float) -> Difference:
    """Combine two intervals as Zou and Donner (2008) do, which allows for their lopsidedness.

    Examples
    --------
    >>> a = Forecast(metric="auc", value=0.8, low=0.76, high=0.84, error=None)
    >>> b = Forecast(metric="auc", value=0.7, low=0.67, high=0.73, error=None)
    >>> [round(it, 3) for it in vars(forecast_difference(a, b, correlation=0)).values()]
    [0.1, 0.05, 0.15]
    """

    def reach(own: float, other: float) -> float:
        return max(own**2 + other**2 - 2 * correlation * own * other, 0) ** 0.5

    difference = a.value - b.value
    return Difference(
        difference=difference,
        low=difference - reach(a.value - a.low, b.high - b.value),
        high=difference + reach(a.high - a.value, b.value - b.low),
    )
