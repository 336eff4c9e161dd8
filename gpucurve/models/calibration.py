"""From a classifier's scores to probabilities, learnt on patients that it has not seen."""

from typing import Any, NamedTuple

import numpy as np

from gpucurve_kernels.lanes import Array

LEAST_SLOPE = 0.01  # Where held-out patients show no signal, rows still rank as they are scored.


class Calibration(NamedTuple):
    """Probabilities are the softmax of ``scores @ slopes + offsets``: Platt's, for two classes."""

    slopes: Array
    offsets: Array

    @classmethod
    def of(cls, scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> "Calibration":
        """Fit to held-out scores, whose `weights` restore each class's real prevalence.

        A higher score for a class always raises its probability. Unconstrained, a few patients with
        a weak signal often give a negative slope, which would reverse the classifier.
        """
        from scipy.optimize import Bounds, minimize

        # The penalty tames scores that separate a few rows perfectly. With the rarest class
        # weighing as much as it has rows, it fades as that class's evidence grows.
        totals = np.bincount(labels, weights)
        weights = weights * np.bincount(labels)[totals.argmin()] / totals.min()
        scores, n_classes = scores.astype(float), len(totals)
        centre, spread = scores.mean(axis=0), np.maximum(scores.std(axis=0), 1e-6)
        standard = np.asfortranarray((scores - centre) / spread)
        is_true = labels == np.arange(n_classes)[:, None]

        def unpacked(values: np.ndarray) -> "Calibration":
            return cls(values[n_classes:].reshape(n_classes, n_classes), values[:n_classes])

        def loss_and_gradient(values: np.ndarray) -> tuple[float, np.ndarray]:
            trial = unpacked(values)
            chances = trial.apply(np, standard)
            surprise = -np.log(np.maximum((chances * is_true).sum(axis=0), 1e-300))
            misses = (chances - is_true) * weights
            gradient = np.append(misses.sum(axis=1), (misses @ standard).T + 2 * trial.slopes)
            loss = weights @ surprise + np.square(trial.slopes).sum()
            return loss / weights.sum(), gradient / weights.sum()

        is_own, free = np.eye(n_classes, dtype=bool), np.full(n_classes, np.inf)
        bounds = Bounds(
            np.append(-free, np.where(is_own, LEAST_SLOPE * np.minimum(spread, 1), -np.inf)),
            np.append(free, np.where(is_own, np.inf, 0)),
        )
        start = np.append(np.log(totals / totals.sum()), is_own)
        fit = minimize(loss_and_gradient, start, jac=True, bounds=bounds, tol=1e-10)
        slopes, offsets = unpacked(fit.x)
        return cls(slopes / spread[:, None], offsets - (centre / spread) @ slopes)

    def apply(self, xp: Any, scores: Array) -> Array:
        """Return probabilities with the classes first, (n_classes, n_rows)."""
        logits = self.slopes.T @ scores.T + self.offsets[:, None]
        odds = xp.exp(logits - logits.max(axis=0))
        return odds / odds.sum(axis=0)
