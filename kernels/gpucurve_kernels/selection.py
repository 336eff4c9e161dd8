"""Keep the features with the highest F statistic, for each fit of a stack."""

from typing import Any

import numpy as np

from gpucurve_kernels.centring import centred
from gpucurve_kernels.fits import Fits, Predictions
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.target import Target


def best_features(target: Target, fits: Fits, n_kept: int) -> Array:
    """Return each fit's features, in their original order, (n_subsets, n_labellings, n_kept).

    F is that of a one-way analysis of variance of the fit's rows, each counted once whatever its
    weight. Of tied features, the first is kept.
    """
    xp, n_features = target.xp, fits.train.shape[2]
    shares = _explained_shares(xp, fits, fits.once(centred, target)[0])
    # Non-negative floats sort as their bits do, so one integer holds both the rank and the feature.
    keys = shares.astype(np.float32).view(np.int32).astype(np.int64)
    keys = xp.arange(n_features) - keys * 2**32
    return xp.sort(xp.partition(keys, n_kept - 1, axis=2)[..., :n_kept] & 0xFFFFFFFF, axis=2)


def narrowed(xp: Any, fits: Fits, features: Array) -> Fits:
    """Return each fit as a subset of its own, which has only its own features."""
    n_labellings = features.shape[1]

    def gather(rows: Array) -> Array:
        columns = rows[xp.arange(len(rows))[:, None, None], :, features]
        return xp.ascontiguousarray(columns.swapaxes(2, 3)).reshape(fits.n_fits, rows.shape[1], -1)

    train = gather(fits.train)
    return Fits(
        train=train,
        test=train if fits.test is fits.train else gather(fits.test),
        n_train=fits.n_train.repeat(n_labellings),
        n_test=fits.n_test.repeat(n_labellings),
        labels=fits.labels.reshape(fits.n_fits, 1, -1),
        weights=fits.weights.reshape(fits.n_fits, 1, -1),
        patients=fits.patients.repeat(n_labellings, axis=0),
        seeds=fits.seeds.reshape(fits.n_fits, 1),
        n_classes=fits.n_classes,
        only_held_out=fits.only_held_out,
        shared={},
    )


def widened(xp: Any, fits: Fits, features: Array, narrow: Predictions) -> Predictions:
    """Turn the predictions of `narrowed` into those of `fits`."""
    n_subsets, n_labellings, n_scored, max_test, n_classes = fits.prediction_shape
    scores = narrow.scores.reshape(n_subsets, n_labellings, max_test, n_classes)[:, :n_scored]
    selected = xp.zeros((n_subsets, fits.train.shape[2]), np.uint8)
    is_kept = narrow.selected[::n_labellings] if narrow.selected.size else 1
    selected[xp.arange(n_subsets)[:, None], features[:, 0]] = is_kept
    return Predictions(
        narrow.classes.reshape(n_subsets, n_labellings, max_test),
        xp.ascontiguousarray(scores).reshape(-1, max_test, n_classes),
        selected,
    )


def _explained_shares(xp: Any, fits: Fits, rows: Array) -> Array:
    """Return the share of each feature's variance that is between classes. F rises with it."""
    n_subsets, n_labellings, n_rows = fits.labels.shape
    is_used = fits.weights > 0
    members = (fits.labels[:, :, None] == xp.arange(fits.n_classes)[:, None]) & is_used[:, :, None]
    counts = members.sum(axis=3)[..., None]
    sums = members.reshape(n_subsets, -1, n_rows).astype(np.float64) @ rows
    sums = sums.reshape(n_subsets, n_labellings, fits.n_classes, -1)
    squares = is_used.astype(np.float64) @ (rows * rows)
    of_mean = sums.sum(axis=2) ** 2 / counts.sum(axis=2)
    between = (sums * sums / xp.maximum(counts, 1)).sum(axis=2) - of_mean
    total = squares - of_mean
    shares = between / xp.where(total > 1e-10 * squares, total, np.inf)
    return xp.where(shares > 1e-10, shares, 0)
