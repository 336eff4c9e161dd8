"""Count a stack's predictions where they were made, so that only small arrays leave a GPU.

Every count is a whole number, so no order of adding them up can change a result.
"""

import math
from typing import NamedTuple

import numpy as np

from gpucurve_kernels.drawing import TESTING, TRAINING, Drawn, Groups, Splits, whole_weight
from gpucurve_kernels.fits import Predictions
from gpucurve_kernels.lanes import (
    LANES,
    Array,
    add_to,
    float64,
    inlined,
    int64,
    lane,
    sync,
    team,
    teams,
)
from gpucurve_kernels.target import Target

N_MARGINS = 256
"""The bins of a row's margin: the best score of any other class, less that of the first."""


class Tally(NamedTuple):
    """Sums over the batches of each point that a stack spans, under the true labels.

    Rows count with their weights, as `Splits.scales` makes them whole. All arrays are int64.

    Attributes
    ----------
    confusion : (n_points, n_groups, n_classes)
        Each group's test rows, by predicted class.
    training : (n_points, n_classes, n_classes)
        The training rows that were scored, by true and predicted class.
    miss_products : (n_points, n_groups, n_classes)
        A patient's number of misclassified test rows in one class, times that in another.
    margins : (n_points, n_patients, n_classes - 1, 2, N_MARGINS or 0)
        Each patient's test rows by the class other than the first that scores best, by whether
        that is their true class, and by margin.
    """

    confusion: Array
    training: Array
    miss_products: Array
    margins: Array


def tallied(
    target: Target,
    groups: Groups,
    splits: Splits,
    drawn: Drawn,
    predictions: Predictions,
    n_points: int,
    with_margins: bool,
) -> Tally:
    """Count the predictions of a stack whose only labelling is the true one."""
    n_groups, n_classes = len(groups.starts) - 1, groups.n_classes
    n_bins = N_MARGINS if with_margins else 0
    shapes = [
        (n_groups, n_classes),
        (n_classes, n_classes),
        (n_groups, n_classes),
        (n_groups // n_classes, n_classes - 1, 2, n_bins),
    ]
    tally = Tally._make(target.xp.zeros((n_points, *shape), np.int64) for shape in shapes)
    n_teams, space = target.scratch(len(drawn.train), misses=(np.int64, n_groups))
    target.launch(
        count_predictions, n_teams,
        groups, splits, drawn, predictions.classes, predictions.scores, tally, space["misses"],
    )  # fmt: skip
    return tally


def count_predictions(
    groups: Groups,
    splits: Splits,
    drawn: Drawn,
    classes: Array,
    scores: Array,
    tally: Tally,
    miss_space: Array,
) -> None:
    n_classes, misses = groups.n_classes, miss_space[team()]
    for subset in range(team(), len(classes), teams()):
        batch = drawn.first + subset
        point = batch // splits.n_repeats
        own = point - drawn.first // splits.n_repeats
        for place in range(lane(), drawn.n_scored[subset], LANES):
            row, predicted = drawn.scored[subset, place], int64(classes[subset, 0, place])
            group, role = groups.of_rows[row], TESTING if place < drawn.n_test[subset] else TRAINING
            patient, label = group // n_classes, group % n_classes
            weight = whole_weight(groups.weights[row] * splits.scales[point, role, group])
            if role == TRAINING:
                add_to(tally.training[own, label], predicted, weight)
                continue
            add_to(tally.confusion[own, group], predicted, weight)
            add_to(misses, group, int64(predicted != label))
            if tally.margins.shape[4]:
                marked, margin = best_marked(scores[subset, place])
                bins = tally.margins[own, patient, marked - 1, int64(marked == label)]
                add_to(bins, margin_bin(float64(margin)), weight)
        sync()
        first = splits.n_patients[batch, TRAINING]
        for place in range(first + lane(), first + splits.n_patients[batch, TESTING], LANES):
            start = splits.patients[batch, place] * n_classes
            for group in range(start, start + n_classes):
                if misses[group]:
                    for other in range(n_classes):
                        product = misses[group] * misses[start + other]
                        add_to(tally.miss_products[own, group], other, product)
            for group in range(start, start + n_classes):
                misses[group] = 0
        sync()


@inlined
def best_marked(scores: Array) -> tuple[int, float]:
    """Return the class other than the first that scores best, and its lead over the first."""
    best = 1
    for label in range(2, len(scores)):
        best = label if scores[label] > scores[best] else best
    return best, scores[best] - scores[0]


@inlined
def margin_bin(margin: float) -> int:
    """Return the number of the edges of `margin_edges` that lie below a margin."""
    squeezed = margin / (1.0 + abs(margin)) if abs(margin) < 1e6 else math.copysign(1.0, margin)
    return min(max(int64(math.ceil((squeezed + 1) * (N_MARGINS // 2))) - 1, 0), N_MARGINS - 1)


def margin_edges() -> np.ndarray:
    """Return the margins at which the bins meet. They are closest around 0, which is one."""
    squeezed = np.arange(1, N_MARGINS) / (N_MARGINS // 2) - 1
    return squeezed / (1 - abs(squeezed))


def mistakes(
    target: Target, groups: Groups, drawn: Drawn, predicted: Array, truths: Array
) -> Array:
    """Count the test rows of each class, and those misclassified, under many labellings.

    `truths` is (n_labellings or 1, n_groups). The result is int32, with those two counts on its
    first axis: (2, n_subsets, n_labellings, n_classes).
    """
    n_subsets, n_labellings, _ = predicted.shape
    counts = target.xp.zeros((2, n_subsets, n_labellings, groups.n_classes), np.int32)
    n_teams = target.n_teams(n_subsets * n_labellings)
    target.launch(count_mistakes, n_teams, groups, drawn, predicted, truths, counts)
    return counts


def count_mistakes(
    groups: Groups, drawn: Drawn, predicted: Array, truths: Array, counts: Array
) -> None:
    n_subsets, n_labellings, _ = predicted.shape
    for fit in range(team(), n_subsets * n_labellings, teams()):
        subset, labelling = fit // n_labellings, fit % n_labellings
        rows, truth = drawn.scored[subset], truths[labelling % len(truths)]
        tested, missed = counts[0, subset, labelling], counts[1, subset, labelling]
        for place in range(lane(), drawn.n_test[subset], LANES):
            label = truth[groups.of_rows[rows[place]]]
            add_to(tested, label, 1)
            add_to(missed, label, predicted[subset, labelling, place] != label)
