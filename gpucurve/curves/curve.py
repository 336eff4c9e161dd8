"""One classifier's learning curve in one metric, with the uncertainty around it."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gpucurve.curves.evidence import to_arcsine, to_loss
from gpucurve.curves.power_law import PowerLaw
from gpucurve.metrics.metric import Metric

COVERAGE = 0.9
LOG_ODDS = np.linspace(-2.5, 2.5, 41) * math.log(19)  # of the quantiles that are tabulated
PAST_CHANCE = 0.04  # on the arcsine scale: a finite cohort can be a little worse than chance


@dataclass(frozen=True, kw_only=True)
class Forecast:
    """The value of a metric expected after training on some number of patients.

    Attributes
    ----------
    value, low, high : float
        In the metric's own terms, with the ends of a 90% interval.
    error : float or None
        The same as `value` if the metric is an error rate, and otherwise None.
    backtested : bool
        False if the pilot or the size lies outside the range in which such intervals were checked.
    """

    metric: str
    value: float
    low: float
    high: float
    error: float | None
    backtested: bool = True


@dataclass(frozen=True, kw_only=True, eq=False)
class Outline:
    """The distribution of the true loss at each size of `grid`.

    On the arcsine scale, its median is `centre`, and its 90% interval reaches `below` under that
    and `above` over it. Other quantiles lie at a power of their log odds, with an exponent in
    `tails` for each side: 1 gives a logistic distribution.
    `contrast` is the scale of the part that the study's other classifiers do not share. The
    forecast is trusted up to `farthest` patients, and is never worse than `worst`.
    """

    grid: np.ndarray
    centre: np.ndarray
    below: np.ndarray
    above: np.ndarray
    tails: Sequence[float]
    contrast: np.ndarray
    farthest: float
    worst: float

    def at(self, size: np.ndarray | float, values: np.ndarray) -> np.ndarray:
        """Interpolate values that are given at the sizes of the grid."""
        return np.interp(np.log(size), np.log(self.grid), values)

    def quantile(self, size: float, probability: float) -> float:
        """Return the loss that the truth is at most, with this probability."""
        return float(to_loss(np.interp(_log_odds(probability), LOG_ODDS, self._quantiles_at(size))))

    def chance_of(self, loss: float, size: float) -> float:
        """Return the probability that the true loss is at most this."""
        log_odds = np.interp(to_arcsine(loss), self._quantiles_at(size), LOG_ODDS)
        return float(logistic(log_odds))

    def _quantiles_at(self, size: float) -> np.ndarray:
        place = float(self.at(size, np.arange(len(self.grid))))
        first = min(int(place), len(self.grid) - 2)
        return self._quantiles[:, first : first + 2] @ [first + 1 - place, place - first]

    @functools.cached_property
    def _quantiles(self) -> np.ndarray:
        """More patients do no harm, so no quantile may rise. Where one does, the worse holds."""
        is_below = LOG_ODDS[:, None] < 0
        reach = (abs(LOG_ODDS[:, None]) / _log_odds((1 + COVERAGE) / 2)) ** np.where(
            is_below, *self.tails
        )
        ceilings = to_arcsine(self.worst) + PAST_CHANCE * np.clip(LOG_ODDS[:, None] / 3, 0, None)
        table = np.minimum(
            self.centre + reach * np.where(is_below, -self.below, self.above), ceilings
        )
        pivot = int(np.searchsorted(self.grid, self.farthest))
        table[:, pivot:] = np.minimum.accumulate(table[:, pivot:], axis=1)
        return np.maximum.accumulate(table[:, ::-1], axis=1)[:, ::-1]


@dataclass(frozen=True, kw_only=True, eq=False)
class Curve:
    """What a study found for one classifier in one metric.

    Attributes
    ----------
    sizes, measured : (n_sizes,)
        The measured points, in the metric's own terms.
    mean_error, training_error : (n_sizes,)
        The error rate that the classifier was trained for, on test rows and on training rows.
    p_value, fitted : (n_sizes,)
        The test of signal at each size, and whether the protocol lets a curve be fitted there.
    power_law : PowerLaw or None
        The loss beyond the pilot. None where the protocol found too few significant sizes.
    outline : Outline or None
    """

    metric: Metric
    sizes: np.ndarray
    measured: np.ndarray
    mean_error: np.ndarray
    training_error: np.ndarray
    p_value: np.ndarray
    fitted: np.ndarray
    power_law: PowerLaw | None
    outline: Outline | None

    def forecast(self, size: float) -> Forecast | None:
        """Return the forecast, or None if there is no curve. It never worsens with the size."""
        return None if self.outline is None else forecast_of(self.outline, self.metric, size)

    def values(self, sizes: np.ndarray) -> np.ndarray:
        """Return the forecast value at each of some sizes, or NaN if there is no curve."""
        if self.outline is None:
            return np.full(len(sizes), np.nan)
        return self.metric.value(to_loss(self.outline.at(sizes, self.outline.centre)))


def forecast_of(outline: Outline, metric: Metric, size: float) -> Forecast:
    probabilities = 0.5, (1 - COVERAGE) / 2, (1 + COVERAGE) / 2
    value, *ends = (metric.value(outline.quantile(size, it)) for it in probabilities)
    error = None if metric.higher_is_better else value
    return Forecast(metric=metric.name, value=value, low=min(ends), high=max(ends), error=error)


def logistic(log_odds: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(log_odds / 2)) / 2


def _log_odds(probability: float) -> float:
    return math.log(probability / (1 - probability))
