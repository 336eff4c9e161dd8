"""The few numbers of a pilot that a forecast rests on.

Errors are taken to the arcsine scale, where their sampling noise is about the same at any level.
"""

from dataclasses import dataclass

import numpy as np

from gpucurve.data.counts import Counts
from gpucurve.metrics.metric import standard_error
from gpucurve.sampling.settings import Settings

# Pulls a trend's slope and bend towards 0 where the sizes are too close together to give them.
STIFFNESS = np.diag([0, 0.002, 0.004])


def to_arcsine(error: np.ndarray | float) -> np.ndarray:
    return np.arcsin(np.sqrt(np.clip(error, 0, 1)))


def to_error(angle: np.ndarray | float) -> np.ndarray:
    return np.sin(np.clip(angle, 0, np.pi / 2)) ** 2


@dataclass(frozen=True, kw_only=True, eq=False)
class Evidence:
    """Some classifiers' measured curves, on the arcsine scale.

    Attributes
    ----------
    errors, training_errors : (n_classifiers, n_sizes)
        The measured errors themselves.
    test, training : (n_classifiers, 3)
        The level, slope and bend of each curve against the logarithm of the size.
    noise : (n_classifiers,)
        The standard error of the level, from the variation between test patients.
    coin_noise : float
        What that would be if each patient's rows of a class were all right or all wrong.
    clustering : float
        From 0 with one training row a patient, towards 1 with many.
    """

    sizes: np.ndarray
    errors: np.ndarray
    training_errors: np.ndarray
    test: np.ndarray
    training: np.ndarray
    noise: np.ndarray
    coin_noise: float
    chance: float
    clustering: float
    n_classes: int
    n_features: int


def weigh(counts: Counts, settings: Settings, rows_per_patient: float, n_features: int) -> Evidence:
    sizes, metric = np.array(settings.sizes), settings.scored_by
    errors = metric.value(counts.confusion.sum(axis=2))
    training_errors = metric.value(counts.training)
    later = counts.confusion[:, len(sizes) // 3 :].sum(axis=1)
    level, coin = metric.value(later.sum(axis=1)), metric.coin_variance(later[0])
    spread = standard_error(metric.influence(later), later[0].sum(axis=(1, 2)))
    trend = _trend(sizes, counts.times_tested.sum(axis=1))
    return Evidence(
        sizes=sizes,
        errors=errors,
        training_errors=training_errors,
        test=to_arcsine(errors) @ trend,
        training=to_arcsine(training_errors) @ trend,
        # The added terms stand for part of one more patient, so that no errors is not no noise.
        noise=np.sqrt((spread**2 + coin**2) / (4 * level * (1 - level) + coin)),
        coin_noise=coin**0.5,
        chance=metric.chance(counts.confusion[0].sum(axis=(0, 1))),
        clustering=1 - rows_per_patient**-0.5,
        n_classes=later.shape[-1],
        n_features=n_features,
    )


def _trend(sizes: np.ndarray, n_tests: np.ndarray) -> np.ndarray:
    """Return the matrix that fits a parabola to a curve, about two thirds of its largest size."""
    powers = np.vander(np.log(1.5 * sizes / sizes[-1]), 3, increasing=True)
    weights = sizes * n_tests**0.5
    weighted = powers * (weights / weights.sum())[:, None]
    return np.linalg.solve(weighted.T @ powers + STIFFNESS, weighted.T).T
