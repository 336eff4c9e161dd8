"""One classifier's measured errors, its fitted curve, and a forecast with an interval."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from gpucurve.curves.metrics import error_of
from gpucurve.curves.power_law import PowerLaw, fit_power_law
from gpucurve.curves.significance import MIN_SIZES, Significance
from gpucurve.record import Counts
from gpucurve.settings import Settings

COVERAGE = 0.9
RESAMPLED_ALPHA = 0.5  # six noisy points cannot settle the exponent, and this is the usual one


@dataclass(frozen=True, kw_only=True)
class Forecast:
    """The error expected after training on some number of patients, with a 90% interval."""

    error: float
    low: float
    high: float


@dataclass(frozen=True, kw_only=True, eq=False)
class Curve:
    """What a study found for one classifier.

    Attributes
    ----------
    sizes, mean_error, p_value, fitted : (n_sizes,)
        The measured points, and which of them the power law was fitted to.
    power_law : PowerLaw or None
        None when the paper protocol found fewer than three significant sizes.
    n_effective : float
        The number of independent test rows that would measure the error as well as the pilot does.
    """

    sizes: np.ndarray
    mean_error: np.ndarray
    p_value: np.ndarray
    fitted: np.ndarray
    power_law: PowerLaw | None
    n_effective: float

    def forecast(self, size: float) -> Forecast | None:
        """Return the forecast, or None if there is no curve.

        On the arcsine scale, the interval adds two variances: that of the pilot's level, and that
        of the extrapolation, whose deviation is taken to be as large as the fall that it predicts.
        """
        if self.power_law is None:
            return None
        error, last = self.power_law.error_at([size, min(size, self.sizes[-1])]).tolist()
        centre = math.asin(math.sqrt(error))
        spread = math.hypot(0.5 / math.sqrt(self.n_effective), math.asin(math.sqrt(last)) - centre)
        reach = NormalDist().inv_cdf(0.5 + COVERAGE / 2) * spread
        return Forecast(
            error=error,
            low=math.sin(max(centre - reach, 0)) ** 2,
            high=math.sin(min(centre + reach, math.pi / 2)) ** 2,
        )


def fit_curves(counts: Counts, test: Significance, settings: Settings) -> list[Curve]:
    sizes = np.array(settings.sizes)
    alpha = None if settings.protocol == "paper" else RESAMPLED_ALPHA
    errors = error_of(counts.confusion.sum(axis=2), settings.metric)
    return [
        Curve(
            sizes=sizes,
            mean_error=error,
            p_value=p_value,
            fitted=fitted,
            power_law=(
                fit_power_law(sizes[fitted], error[fitted], alpha=alpha)
                if fitted.sum() >= MIN_SIZES
                else None
            ),
            n_effective=_n_effective(confusion.sum(axis=0), settings.metric),
        )
        for error, p_value, fitted, confusion in zip(
            errors, test.p_values, test.fitted, counts.confusion, strict=True
        )
    ]


def _n_effective(confusion: np.ndarray, metric: str) -> float:
    """Count each test patient as one row, however many it has: its rows err together."""
    tested = confusion.sum(axis=2)
    if metric == "balanced_error":
        tested = tested / np.maximum(tested.sum(axis=0), 1e-300)
    shares = tested.sum(axis=1)
    return float(shares.sum() ** 2 / (shares**2).sum())
