"""How a metric varies between patients. A patient's rows err together, so rows are not counted."""

import numpy as np

from gpucurve.curves.metrics import missed_and_tested


def influence(confusion: np.ndarray, metric: str) -> np.ndarray:
    """Return how far each patient pulls the pooled metric from its value. The pulls sum to 0.

    `confusion` is (..., n_patients, n_classes, n_classes). This is the linearisation of a ratio
    that gives cluster-robust standard errors.

    Examples
    --------
    >>> right, wrong = [[1, 0], [0, 0]], [[0, 1], [0, 0]]
    >>> influence(np.array([right, wrong]), "error").tolist()
    [-0.25, 0.25]
    """
    missed, tested = missed_and_tested(confusion)
    share, rate = _linearised(missed, tested, metric)
    return (share * (missed - rate * tested)).sum(axis=-1)


def standard_error(pulls: np.ndarray, times_tested: np.ndarray) -> np.ndarray:
    """Return the standard error that goes with `influence`, or with a difference of two."""
    n_patients = int(np.count_nonzero(times_tested))
    return np.sqrt((pulls**2).sum(axis=-1) * n_patients / max(n_patients - 1, 1))


def coin_variance(confusion: np.ndarray, metric: str) -> float:
    """Return the metric's variance if a fair coin decided all of a patient's rows of a class."""
    missed, tested = missed_and_tested(confusion)
    return float(((_linearised(missed, tested, metric)[0] * tested) ** 2).sum() / 4)


def patient_variance(
    confusion: np.ndarray, miss_products: np.ndarray, times_tested: np.ndarray, metric: str
) -> float:
    """Return n times the variance of the metric when one trained model is tested on n patients.

    The arrays have patients on their first axis, and are sums over the repeats. Averaging a
    patient's errors over the repeats first would hide part of the variance: hence the products.
    """
    missed, tested = missed_and_tested(confusion)
    share, rate = _linearised(missed, tested, metric)
    found, expected = (share * missed).sum(axis=1), (share * rate * tested).sum(axis=1)
    squares = np.einsum("k,pkl,l->p", share[0], miss_products, share[0])
    squares += expected * (expected - 2 * found) / np.maximum(times_tested, 1)
    n_patients = int(np.count_nonzero(times_tested))
    return max(float(squares.sum() * times_tested.sum()), 0) * n_patients / max(n_patients - 1, 1)


def _linearised(
    missed: np.ndarray, tested: np.ndarray, metric: str
) -> tuple[np.ndarray, np.ndarray]:
    """Return what one row of each class counts for in the metric, and its expected error."""
    missed, tested = (counts.sum(axis=-2, keepdims=True) for counts in (missed, tested))
    if metric == "error":
        missed, tested = (
            np.broadcast_to(counts.sum(axis=-1, keepdims=True), counts.shape)
            for counts in (missed, tested)
        )
        return 1 / tested, missed / tested
    n_classes = np.count_nonzero(tested, axis=-1, keepdims=True)
    tested = np.where(tested > 0, tested, np.inf)
    return 1 / (n_classes * tested), missed / tested
