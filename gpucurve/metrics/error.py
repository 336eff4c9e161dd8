"""The error rate, and the balanced error rate."""

from abc import abstractmethod

import numpy as np

from gpucurve.data.counts import Counts
from gpucurve.data.model_counts import ModelCounts
from gpucurve.metrics import METRICS
from gpucurve.metrics.metric import Metric, TestSpread, class_weights, has_one_row_each, ratio


class ErrorRate(Metric):
    """A weighted share of the rows that were classified wrongly."""

    @abstractmethod
    def _row_shares(self, tested: np.ndarray) -> np.ndarray:
        """Return what one row of each class counts for. Classes are on the last axis."""

    @abstractmethod
    def _expected(self, missed: np.ndarray, tested: np.ndarray) -> np.ndarray:
        """Return the error rate that a row of each class is compared with."""

    def of_confusion(self, confusion: np.ndarray) -> np.ndarray:
        """Return the metric of matrices whose last two axes are the true and predicted classes."""
        missed, tested = missed_and_tested(confusion)
        return np.minimum((self._row_shares(tested) * missed).sum(axis=-1), 1)

    def loss(self, counts: Counts) -> np.ndarray:
        return self.of_confusion(counts.confusion.sum(axis=2))

    def of_model(self, tested: ModelCounts, draws: np.ndarray) -> np.ndarray:
        confusion = tested.pooled(draws)
        n_needed = max(len(tested.labels), 2)
        has_all = np.count_nonzero(confusion.sum(axis=2), axis=1) == n_needed
        return np.where(has_all | (not self.balances_classes), self.of_confusion(confusion), np.nan)

    def influence(self, counts: Counts) -> np.ndarray:
        missed, tested, share, rate = self._by_patient(counts.confusion)
        return (share * (missed - rate * tested)).sum(axis=-1)

    def shares(self, counts: Counts) -> np.ndarray:
        weights = class_weights(counts)
        return weights @ self._row_shares(weights.sum(axis=0))

    def test_spread(self, counts: Counts, classifier: int, loss: float) -> TestSpread:
        """The two largest sizes stand for the model. Products keep each repeat's own variation."""
        confusion, products = (
            array[classifier, -2:].sum(axis=0) for array in (counts.confusion, counts.miss_products)
        )
        times, (missed, tested, share, rate) = (
            counts.times_tested[-2:].sum(axis=0), self._by_patient(confusion),
        )  # fmt: skip
        found, expected = (share * missed).sum(axis=1), (share * rate * tested).sum(axis=1)
        squares = np.einsum("k,pkl,l->p", share[0], products, share[0])
        squares += ratio(expected * (expected - 2 * found), times)
        n_patients, error = int(np.count_nonzero(times)), float(found.sum())
        variance = max(float(squares.sum() * times.sum()), 0) * n_patients / max(n_patients - 1, 1)
        # Part of one more patient, who is right or wrong by a coin, keeps a flawless pilot modest.
        coin = float(((share * tested) ** 2).sum()) / 4
        worth = (error * (1 - error) + coin / 4) / (variance + coin**2 * n_patients / 4)
        if is_independent := has_one_row_each(counts):
            by_design = 1 / (4 * coin * n_patients)  # 1, unless the classes differ in size
            worth = 1.0 if by_design > 0.98 else min(worth, by_design)
        worth = float(worth)
        return TestSpread(
            variance=loss * (1 - loss) / worth, rows_worth=worth, is_clustered=not is_independent
        )

    def _by_patient(self, confusion: np.ndarray) -> tuple[np.ndarray, ...]:
        """Linearise the ratio, as a cluster-robust standard error does."""
        missed, tested = missed_and_tested(confusion)
        all_missed, all_tested = (counts.sum(axis=-2, keepdims=True) for counts in (missed, tested))
        return missed, tested, self._row_shares(all_tested), self._expected(all_missed, all_tested)


@METRICS.add
class Error(ErrorRate):
    name, label, prior, balances_classes = "error", "error", "error", False
    definition = "the share of all rows that were misclassified"

    def chance(self, weights: np.ndarray) -> float:
        tested = weights.sum(axis=0)
        return float(1 - tested.max() / tested.sum())

    def worst(self, counts: Counts) -> np.ndarray:
        """One that guesses, and so sometimes names a rarer class, does worse than `chance`."""
        shares = counts.confusion.sum(axis=(1, 2))
        shares /= shares.sum(axis=(1, 2), keepdims=True)
        return 1 - (shares.sum(axis=1) * shares.sum(axis=2)).sum(axis=1)

    def _row_shares(self, tested: np.ndarray) -> np.ndarray:
        return np.ones_like(tested) / tested.sum(axis=-1, keepdims=True)

    def _expected(self, missed: np.ndarray, tested: np.ndarray) -> np.ndarray:
        return missed.sum(axis=-1, keepdims=True) / tested.sum(axis=-1, keepdims=True)


@METRICS.add
class BalancedError(ErrorRate):
    name, label = "balanced_error", "balanced error"
    definition = "the mean of the classes' error rates"

    def chance(self, weights: np.ndarray) -> float:
        return 1 - 1 / int(np.count_nonzero(weights.sum(axis=0)))

    def _row_shares(self, tested: np.ndarray) -> np.ndarray:
        return ratio(np.ones(tested.shape), np.count_nonzero(tested, -1, keepdims=True) * tested)

    def _expected(self, missed: np.ndarray, tested: np.ndarray) -> np.ndarray:
        return ratio(missed, tested)


def error_rate_for(metric: Metric) -> ErrorRate:
    """Return the error rate that classifiers are trained for when they are scored by a metric."""
    rates = (it for it in METRICS.values() if isinstance(it, ErrorRate))
    return next(it for it in rates if it.balances_classes == metric.balances_classes)


def balanced_error(missed: np.ndarray, tested: np.ndarray) -> np.ndarray:
    """Return the mean error rate of the classes, on the last axis, that were tested.

    Examples
    --------
    >>> float(balanced_error(np.array([0, 5, 0]), np.array([90, 10, 0])))
    0.25
    """
    return ratio(missed, tested).sum(axis=-1) / np.count_nonzero(tested, axis=-1)


def missed_and_tested(confusion: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each class's misclassified rows, and all its rows."""
    tested = confusion.sum(axis=-1)
    return np.maximum(tested - np.diagonal(confusion, axis1=-2, axis2=-1), 0), tested
