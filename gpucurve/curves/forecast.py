"""Each classifier's measured errors, its curve, and the uncertainty around that curve."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gpucurve.curves.evidence import Evidence, to_arcsine, to_error, weigh
from gpucurve.curves.power_law import MIN_SIZES, PowerLaw, fit_power_law
from gpucurve.curves.prior import Prior, doubt, shipped_priors, variance_terms
from gpucurve.curves.question import MAX_PATIENTS
from gpucurve.curves.record import Record
from gpucurve.sampling.significance import Significance

COVERAGE = 0.9
REACH = math.log((1 + COVERAGE) / (1 - COVERAGE))  # of that interval, in logistic scales

# A curve is fitted to the prior's errors at these multiples of the largest measured size, and to
# the measured errors, which together count for this much of one of those.
ANCHORS = np.array([2.0, 3.5, 6.0, 11.0, 20.0])
MEASURED_WEIGHT = 0.5

PAST_CHANCE = 0.005  # by which an interval that is made to reach chance includes it
UNKNOWN_BELOW = 4  # times fewer patients than were measured, the interval reaches chance

GRID = np.geomspace(1, MAX_PATIENTS, 400)


@dataclass(frozen=True, kw_only=True)
class Forecast:
    """The error expected after training on some number of patients, with a 90% interval.

    `backtested` is false if the pilot or the target lies outside the range in which such intervals
    were checked.
    """

    error: float
    low: float
    high: float
    backtested: bool = True


@dataclass(frozen=True, kw_only=True, eq=False)
class Curve:
    """What a study found for one classifier.

    On the arcsine scale, the true error at a size has a logistic distribution about the power law.

    Attributes
    ----------
    sizes, mean_error, training_error, p_value, fitted : (n_sizes,)
        The measured points, and which of them the power law was fitted to.
    power_law : PowerLaw or None
        None when the paper protocol found fewer than three significant sizes.
    below, above, contrast : ndarray
        At each size of `GRID`, the scale of that distribution on either side, and of the part of it
        that the other classifiers do not share.
    """

    sizes: np.ndarray
    mean_error: np.ndarray
    training_error: np.ndarray
    p_value: np.ndarray
    fitted: np.ndarray
    power_law: PowerLaw | None
    below: np.ndarray
    above: np.ndarray
    contrast: np.ndarray

    def forecast(self, size: float) -> Forecast | None:
        """Return the forecast, or None if there is no curve. No part of it rises with the size."""
        if self.power_law is None:
            return None
        error = self.power_law.error_at(size)
        low, high = (float(to_error(on_grid(size, bound))) for bound in self._bounds)
        return Forecast(error=error, low=min(low, error), high=max(high, error))

    def chance_of(self, target_error: float, size: float) -> float:
        """Return the probability that the error at a size is at most the target."""
        margins = to_arcsine(target_error) - self.centre
        margins /= np.where(margins < 0, self.below, self.above)
        # What is reached with fewer patients is not lost with more.
        return float(logistic(on_grid(size, np.maximum.accumulate(margins))))

    @functools.cached_property
    def centre(self) -> np.ndarray:
        return _on_arcsine_grid(self.power_law)

    @functools.cached_property
    def _bounds(self) -> np.ndarray:
        bounds = self.centre + REACH * np.array([-self.below, self.above])
        return np.minimum.accumulate(bounds, axis=1)


def logistic(margin: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(margin / 2)) / 2


def on_grid(size: np.ndarray | float, values: np.ndarray) -> np.ndarray:
    """Interpolate values that are given at the sizes of `GRID`."""
    return np.interp(np.log(size), np.log(GRID), values)


def fit_curves(record: Record, test: Significance) -> list[Curve]:
    setting = record.settings, record.rows_per_patient, record.n_features
    own = weigh(record.counts, *setting)
    probes = weigh(record.probes, *setting) if record.probes else None
    way = ("probed" if probes else "alone") if record.settings.procedure.uses_prior else "paper"
    kinds = [classifier.behaves_as for classifier in record.classifiers]
    return curves_from(own, probes, kinds, test, shipped_priors()[way])


def curves_from(
    own: Evidence,
    probes: Evidence | None,
    kinds: Sequence[str | None],
    test: Significance,
    prior: Prior,
) -> list[Curve]:
    """Fit each classifier's curve: the paper's, unless the prior has a shift to apply."""
    laws = learned_laws(own, probes, kinds, prior) if prior.shift else paper_laws(own, test.fitted)
    terms = variance_terms(own, probes, GRID)
    spread, contrast = (
        np.sqrt(sum(weights[name] * term for name, term in terms.items()))
        for weights in (prior.spread, prior.contrast)
    )
    # A pilot that cannot be told from noise must not get an interval that rules noise out.
    to_chance = to_arcsine(own.chance + PAST_CHANCE) - [*map(_on_arcsine_grid, laws)]
    # Nor must one far below the smallest measured size, where nothing is known of the curve.
    unmeasured = np.clip(np.log(own.sizes[0] / GRID) / math.log(UNKNOWN_BELOW), 0, 1)
    above = np.maximum(
        spread, np.maximum(doubt(own, probes)[:, None], unmeasured) * to_chance / REACH
    )
    return [
        Curve(
            sizes=own.sizes,
            mean_error=own.errors[place],
            training_error=own.training_errors[place],
            p_value=test.p_values[place],
            fitted=test.fitted[place],
            power_law=law,
            below=spread[place],
            above=above[place],
            contrast=contrast[place],
        )
        for place, law in enumerate(laws)
    ]


def paper_laws(own: Evidence, fitted: np.ndarray) -> list[PowerLaw | None]:
    """Fit each classifier's significant sizes, if there are three (Eq. 4)."""
    return [
        fit_power_law(own.sizes[use], errors[use]) if use.sum() >= MIN_SIZES else None
        for errors, use in zip(own.errors, fitted, strict=True)
    ]


def learned_laws(
    own: Evidence, probes: Evidence | None, kinds: Sequence[str | None], prior: Prior
) -> list[PowerLaw | None]:
    """Fit power laws that start from the measured errors and go on to those the prior expects."""
    anchors = ANCHORS * own.sizes[-1]
    expected = to_error(prior.expect(own, probes, kinds, anchors))
    sizes = np.concatenate([own.sizes, anchors])
    weights = np.concatenate([MEASURED_WEIGHT * own.sizes / own.sizes.sum(), np.ones(len(anchors))])
    return [
        # Dividing by the binomial variance makes this nearly a fit on the arcsine scale.
        fit_power_law(sizes, errors, weights=weights / (errors * (1 - errors) + 0.01))
        for errors in np.hstack([own.errors, expected])
    ]


def _on_arcsine_grid(law: PowerLaw | None) -> np.ndarray:
    return np.full(len(GRID), np.nan) if law is None else to_arcsine(law.error_at(GRID))
