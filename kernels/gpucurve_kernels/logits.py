"""What logistic regression and boosting share: their starting logits, and their scores.

With two classes there is one logit, the log odds of the second class. With more there is one for
each class, and the probabilities are their softmax.
"""

from typing import Any

import numpy as np

from gpucurve_kernels.fits import Fits, Predictions
from gpucurve_kernels.lanes import LANES, Array, any_order, lane, sum_of_lanes, team, teams, uint8
from gpucurve_kernels.target import Target

ABSENT = -1e4  # the logit of a class that has no training row
LOWEST_SCORE = -100.0  # of three classes or more; all rows tie at it for an absent class


def count_logits(n_classes: int) -> int:
    return 1 if n_classes == 2 else n_classes


def class_totals(target: Target, fits: Fits) -> Array:
    """Return the weight of each class in each fit, (n_subsets, n_labellings, n_classes)."""
    totals = target.xp.empty((*fits.seeds.shape, fits.n_classes))
    target.launch(add_weights, target.n_teams(fits.n_fits), fits.labels, fits.weights, totals)
    return totals


@any_order
def add_weights(labels: Array, weights: Array, totals: Array) -> None:
    n_subsets, n_labellings, n_classes = totals.shape
    for task in range(team(), n_subsets * n_labellings, teams()):
        subset, labelling = task // n_labellings, task % n_labellings
        label, weight = labels[subset, labelling], weights[subset, labelling]
        for group in range(n_classes):
            total = 0.0
            for row in range(lane(), len(label), LANES):
                total += weight[row] * (label[row] == uint8(group))
            total = sum_of_lanes(total)
            if lane() == 0:
                totals[subset, labelling, group] = total


def class_logits(xp: Any, totals: Array) -> Array:
    """Return a logit for each class that uses no feature, from the classes' total weights.

    Shares are rounded to float32, so that classes of equal weight tie exactly.
    """
    shares = (totals / totals.max(axis=-1, keepdims=True)).astype(np.float32)
    return xp.where(shares > 0, xp.log(xp.maximum(shares, 1e-30)), np.float32(ABSENT))


def as_logits(of_classes: Array) -> Array:
    """Turn a logit for each class, (..., n_classes, n_rows), into (..., n_logits, n_rows)."""
    if of_classes.shape[-2] > 2:
        return of_classes
    return of_classes[..., 1:, :] - of_classes[..., :1, :]


def scores_from(xp: Any, logits: Array) -> Array:
    """Turn (..., n_logits, n_rows) into float32 scores, (..., n_rows, n_classes).

    The difference between two classes' scores is the log odds of one against the other, and a
    class's score rises with its probability. With three classes or more it is the probability's
    logarithm, which unlike the probability itself still tells confident rows apart.
    """
    if logits.shape[-2] == 1:
        signs = xp.asarray([-0.5, 0.5], np.float32)
        return logits[..., 0, :, None].astype(np.float32) * signs
    shifted = (logits - logits.max(axis=-2, keepdims=True)).astype(np.float32)
    is_top = shifted == 0
    others = (xp.exp(xp.maximum(shifted, -80)) * ~is_top).sum(axis=-2, keepdims=True)
    others += is_top.sum(axis=-2, keepdims=True, dtype=np.float32) - 1
    scores = xp.maximum(shifted - xp.log1p(others), LOWEST_SCORE)
    return xp.ascontiguousarray(scores.swapaxes(-1, -2))


def write_predictions(xp: Any, logits: Array, predictions: Predictions, rows: slice) -> None:
    """Predict a run of test rows from (n_subsets, n_labellings, n_logits, n_rows).

    Of tied classes, the lowest is predicted.
    """
    n_subsets, _, n_logits, n_rows = logits.shape
    predictions.classes[..., rows] = logits[:, :, 0] > 0 if n_logits == 1 else logits.argmax(axis=2)
    scored = logits[:, : len(predictions.scores) // n_subsets]
    predictions.scores[:, rows] = scores_from(xp, scored.reshape(-1, n_logits, n_rows))
