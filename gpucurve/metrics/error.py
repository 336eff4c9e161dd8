"""The error rate, and the balanced error rate.

A patient's rows err together, so variances count patients and not rows. They come from the
linearisation of a ratio, as cluster-robust standard errors do.
"""

import math
from abc import abstractmethod

import numpy as np

from gpucurve.metrics import METRICS
from gpucurve.metrics.metric import Metric


class ErrorRate(Metric):
    """A weighted share of the rows that were classified wrongly."""

    @abstractmethod
    def _linearised(self, missed: np.ndarray, tested: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return what one row of each class counts for in the metric, and its expected error."""

    def influence(self, confusion: np.ndarray) -> np.ndarray:
        missed, tested, share, rate = self._by_patient(confusion)
        return (share * (missed - rate * tested)).sum(axis=-1)

    def coin_variance(self, confusion: np.ndarray) -> float:
        _, tested, share, _ = self._by_patient(confusion)
        return float(((share * tested) ** 2).sum() / 4)

    def patient_variance(
        self, confusion: np.ndarray, miss_products: np.ndarray, times_tested: np.ndarray
    ) -> float:
        missed, tested, share, rate = self._by_patient(confusion)
        found, expected = (share * missed).sum(axis=1), (share * rate * tested).sum(axis=1)
        squares = np.einsum("k,pkl,l->p", share[0], miss_products, share[0])
        squares += expected * (expected - 2 * found) / np.maximum(times_tested, 1)
        n_patients = int(np.count_nonzero(times_tested))
        total = max(float(squares.sum() * times_tested.sum()), 0)
        return total * n_patients / max(n_patients - 1, 1)

    def _by_patient(self, confusion: np.ndarray) -> tuple[np.ndarray, ...]:
        missed, tested = missed_and_tested(confusion)
        totals = (counts.sum(axis=-2, keepdims=True) for counts in (missed, tested))
        return missed, tested, *self._linearised(*totals)


@METRICS.add
class Error(ErrorRate):
    """The share of all rows that were classified wrongly."""

    name, label, balances_classes = "error", "error", False

    def value(self, confusion: np.ndarray) -> np.ndarray:
        missed, tested = missed_and_tested(confusion)
        return missed.sum(axis=-1) / tested.sum(axis=-1)

    def chance(self, confusion: np.ndarray) -> float:
        tested = confusion.sum(axis=-1)
        return float(1 - tested.max() / tested.sum())

    def whole_weights(self, tested: list[int]) -> tuple[list[int], int]:
        return [1] * len(tested), sum(tested)

    def _linearised(self, missed: np.ndarray, tested: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        missed, tested = (
            np.broadcast_to(counts.sum(axis=-1, keepdims=True), counts.shape)
            for counts in (missed, tested)
        )
        return 1 / tested, missed / tested


@METRICS.add
class BalancedError(ErrorRate):
    """The mean of the classes' error rates."""

    name, label, balances_classes = "balanced_error", "balanced error", True

    def value(self, confusion: np.ndarray) -> np.ndarray:
        return balanced_error(*missed_and_tested(confusion))

    def chance(self, confusion: np.ndarray) -> float:
        return 1 - 1 / int(np.count_nonzero(confusion.sum(axis=-1)))

    def whole_weights(self, tested: list[int]) -> tuple[list[int], int]:
        common = math.lcm(*tested)
        return [common // n_rows for n_rows in tested], common * len(tested)

    def _linearised(self, missed: np.ndarray, tested: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        n_classes = np.count_nonzero(tested, axis=-1, keepdims=True)
        tested = np.where(tested > 0, tested, np.inf)
        return 1 / (n_classes * tested), missed / tested


def balanced_error(missed: np.ndarray, tested: np.ndarray) -> np.ndarray:
    """Return the mean error rate of the classes, on the last axis, that were tested.

    Examples
    --------
    >>> float(balanced_error(np.array([0, 5, 0]), np.array([90, 10, 0])))
    0.25
    """
    return (missed / np.where(tested > 0, tested, 1)).sum(axis=-1) / (tested > 0).sum(axis=-1)


def missed_and_tested(confusion: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each class's misclassified rows, and all its rows."""
    return (confusion * (1 - np.eye(confusion.shape[-1]))).sum(axis=-1), confusion.sum(axis=-1)
