"""Cross-validation inside each training subset, by patient.

A fold is one more labelling of the same rows, in which the held-out patients have no weight. So
all the folds share the subset's Gram matrix, sort or bins.

Folds ignore the labels. Holding out a few patients of one class would then tilt the rest towards
the other, and so against the held-out patients. To prevent that, each class keeps its share of the
weight in every fold, as it would under stratification.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from gpucurve_kernels.fits import Fits
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.logits import count_logits

N_FOLDS = 5


class InnerFolds:
    """The folds of every fit of a stack.

    Attributes
    ----------
    fits : Fits
        Every labelling without the first fold, then without the second, and so on. Their test rows
        are the training rows, and all of them are scored.
    is_usable : bool, (n_subsets, n_labellings)
        Whether held-out rows of at least two classes can be scored. A row cannot be if the other
        folds lack its class, or have no other.
    """

    def __init__(self, xp: Any, fits: Fits) -> None:
        (n_subsets, n_labellings, n_rows), n_classes = fits.labels.shape, fits.n_classes
        folds = fold_of(fits.patients)[:, None]
        # Weights are summed in an array of (n_subsets, n_labellings, n_classes, N_FOLDS).
        groups = n_classes * xp.arange(fits.n_fits).reshape(n_subsets, -1, 1) + fits.labels
        cells, n_cells = N_FOLDS * groups + folds, fits.n_fits * n_classes * N_FOLDS
        held_out = xp.bincount(cells.ravel(), fits.weights.ravel(), n_cells)
        held_out = held_out.reshape(n_subsets, n_labellings, n_classes, N_FOLDS)
        totals, kept = held_out.sum(axis=3, keepdims=True), held_out @ (1 - xp.eye(N_FOLDS))
        is_kept = kept > 0
        is_scored = is_kept & (is_kept.sum(axis=2, keepdims=True) > 1)
        self.is_usable = (is_scored & (held_out > 0)).any(axis=3).sum(axis=2) > 1

        shares = totals / totals.sum(axis=2, keepdims=True)
        factors = shares * kept.sum(axis=2, keepdims=True) / xp.where(is_kept, kept, 1)
        is_held_out = folds[:, None] == xp.arange(N_FOLDS)[:, None, None]
        # A fold with every row is not scored. It keeps its rows, since a kernel needs some to fit.
        is_empty = ~is_kept.any(axis=2, keepdims=True)
        factors += is_empty
        weights = xp.empty((n_subsets, N_FOLDS, n_labellings, n_rows))
        for fold in range(N_FOLDS):
            xp.multiply(fits.weights, factors[..., fold].take(groups), out=weights[:, fold])
            weights[:, fold] *= ~is_held_out[:, fold] | is_empty[..., fold]
        self.fits = replace(
            fits,
            test=fits.train,
            n_test=fits.n_train,
            labels=xp.tile(fits.labels, (1, N_FOLDS, 1)),
            weights=weights.reshape(n_subsets, -1, n_rows),
            seeds=xp.tile(fits.seeds, (1, N_FOLDS)),
            n_scored=N_FOLDS * n_labellings,
            only_held_out=True,
        )

        scored = (is_scored / totals.sum(axis=2, keepdims=True)).take(cells) * fits.weights
        self._weights = (scored.astype(np.float32)[:, None] * is_held_out)[..., None]
        classes = xp.arange(n_classes, dtype=np.uint8)[-count_logits(n_classes) :, None]
        self._outcomes = (fits.labels[:, None, :, None] == classes).astype(np.float32)

    def losses(self, chances: Array) -> Array:
        """Return each labelling's weighted Brier score on its held-out rows, to a constant factor.

        `chances` is (n_fits, n_classes, n_rows), and with two classes has only the second.
        """
        errors = chances.reshape(*self._weights.shape[:3], *chances.shape[1:]) - self._outcomes
        errors *= errors
        return (errors @ self._weights).sum(axis=(1, 3, 4), dtype=np.float64)


def fold_of(patients: Array) -> Array:
    """Deal each run of five patients to the five folds, starting at an irregular one.

    So the folds are even, and patients listed by class, or with classes in turn, are spread out.
    """
    patients = patients.astype(np.int64)
    return (patients + (patients // N_FOLDS * 2_654_435_761 >> 16)) % N_FOLDS
