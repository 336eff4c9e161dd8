"""From a classifier's scores to probabilities, learnt on patients that it has not seen."""

from typing import Any, NamedTuple

import numpy as np

from gpucurve_kernels.lanes import Array


class Calibration(NamedTuple):
    """Probabilities are the softmax of ``scores @ slopes + offsets``: Platt's, for two classes."""

    slopes: Array
    offsets: Array

    @classmethod
    def of(cls, scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> "Calibration":
        """Fit to held-out scores, whose `weights` restore each class's real prevalence."""
        from sklearn.linear_model import LogisticRegression

        # The penalty tames scores that separate a few rows perfectly. With the rarest class
        # weighing as much as it has rows, it fades as that class's evidence grows.
        totals = np.bincount(labels, weights)
        weights = weights * np.bincount(labels)[totals.argmin()] / totals.min()
        scores = scores.astype(float)
        centre, spread = scores.mean(axis=0), np.maximum(scores.std(axis=0), 1e-6)
        fit = LogisticRegression(tol=1e-8, max_iter=1000)
        fit.fit((scores - centre) / spread, labels, weights)
        slopes, offsets = np.zeros((len(totals), len(totals))), np.zeros(len(totals))
        fitted = slice(-len(fit.intercept_), None)  # of two classes, only the second
        slopes[:, fitted] = fit.coef_.T / spread[:, None]
        offsets[fitted] = fit.intercept_ - centre @ slopes[:, fitted]
        return cls(slopes, offsets)

    def apply(self, xp: Any, scores: Array) -> Array:
        """Return probabilities with the classes first, (n_classes, n_rows)."""
        logits = self.slopes.T @ scores.T + self.offsets[:, None]
        odds = xp.exp(logits - logits.max(axis=0))
        return odds / odds.sum(axis=0)
