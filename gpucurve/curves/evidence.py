"""The few numbers of a pilot that a forecast rests on.

Losses are taken to the arcsine scale, where their sampling noise is about the same at any level.
"""

from dataclasses import dataclass

import numpy as np

from gpucurve.data.counts import Counts
from gpucurve.metrics.error import error_rate_for
from gpucurve.metrics.metric import Metric, class_weights, standard_error
from gpucurve.sampling.settings import Settings

# Pulls a trend's slope and bend towards 0 where the sizes are too close together to give them.
STIFFNESS = np.diag([0, 0.002, 0.004])


def to_arcsine(loss: np.ndarray | float) -> np.ndarray:
    return np.arcsin(np.sqrt(np.clip(loss, 0, 1)))


def to_loss(angle: np.ndarray | float) -> np.ndarray:
    return np.sin(np.clip(angle, 0, np.pi / 2)) ** 2


@dataclass(frozen=True, kw_only=True)
class PilotShape:
    """What a forecast needs to know of a pilot besides its counts.

    `is_pooled` is true if each row sums up the pixels or regions of a whole picture or slide.
    """

    settings: Settings
    rows_per_patient: float
    n_features: int
    is_pooled: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class Evidence:
    """Some classifiers' measured curves in one metric.

    Attributes
    ----------
    losses : (n_classifiers, n_sizes)
        The measured losses themselves. NaN where the test sets gave none.
    worst : (n_classifiers,)
        The loss of each classifier if it had learned nothing.
    test, error, training : (n_classifiers, 3)
        On the arcsine scale, the level, slope and bend against the logarithm of the size: of the
        loss, of the error rate that the classifiers were trained for, and of their training error.
    noise : (n_classifiers,)
        The standard error of the level, from the variation between test patients.
    coin_noise : float
        What that would be if a coin made each patient wholly right or wholly wrong.
    clustering : float
        From 0 with one training row a patient, towards 1 with many.
    has_masks : bool
        Whether most patients have rows of several classes, and so serve as their own controls.
    """

    sizes: np.ndarray
    losses: np.ndarray
    worst: np.ndarray
    test: np.ndarray
    error: np.ndarray
    training: np.ndarray
    noise: np.ndarray
    coin_noise: float
    clustering: float
    has_masks: bool
    n_classes: int
    n_features: int
    is_pooled: bool


def weigh(counts: Counts, metric: Metric, pilot: PilotShape) -> Evidence:
    sizes, error_rate = np.array(pilot.settings.sizes), error_rate_for(pilot.settings.scored_by)
    losses, shares = metric.loss(counts).clip(0, 1), metric.shares(counts)
    n_tests, is_known = counts.times_tested.sum(axis=1), np.isfinite(losses[0])
    trend, own_trend = _trend(sizes, n_tests), _trend(sizes, n_tests * is_known)
    later = np.flatnonzero(is_known)[is_known.sum() // 3 :]
    pulls = np.average(metric.influence(counts)[:, later], axis=1, weights=n_tests[later])
    spread = standard_error(pulls, int(np.count_nonzero(shares)))
    level, coin = losses[:, later].mean(axis=1), float((shares**2).sum() / 4)
    is_mixed = np.count_nonzero(class_weights(counts), axis=1) > 1
    return Evidence(
        sizes=sizes,
        losses=losses,
        worst=metric.worst(counts),
        test=to_arcsine(np.nan_to_num(losses)) @ own_trend,
        error=to_arcsine(error_rate.loss(counts)) @ trend,
        training=to_arcsine(error_rate.of_confusion(counts.training)) @ trend,
        # The added terms stand for part of one more patient, so that no errors is not no noise.
        noise=np.sqrt((spread**2 + coin**2) / (4 * level * (1 - level) + coin)),
        coin_noise=coin**0.5,
        clustering=1 - pilot.rows_per_patient**-0.5,
        has_masks=bool(is_mixed.mean() > 0.5),
        n_classes=counts.confusion.shape[-1],
        n_features=pilot.n_features,
        is_pooled=pilot.is_pooled,
    )


def _trend(sizes: np.ndarray, n_tests: np.ndarray) -> np.ndarray:
    """Return the matrix that fits a parabola to a curve, about two thirds of its largest size."""
    powers = np.vander(np.log(1.5 * sizes / sizes[-1]), 3, increasing=True)
    weights = sizes * n_tests**0.5
    weighted = powers * (weights / weights.sum())[:, None]
    return np.linalg.solve(weighted.T @ powers + STIFFNESS, weighted.T).T
