"""Count a stack's mistakes where its predictions are, so that only small arrays leave a GPU."""

import math
from typing import NamedTuple

import numpy as np

from gpucurve_kernels.fits import Predictions
from gpucurve_kernels.lanes import LANES, Array, add_to, int32, int64, lane, team, teams
from gpucurve_kernels.target import Target


class Rows(NamedTuple):
    """The true class, the patient and the sampling weight of each row of a table."""

    labels: Array
    patients: Array
    weights: Array
    n_patients: int


def tallied(
    target: Target,
    predictions: Array,
    truths: Array,
    counted: Array,
    test_rows: Array,
    n_test: Array,
    n_classes: int,
) -> tuple[Array, Array, Array]:
    """Count a stack's predictions against `truths`, (n_labellings or 1, n_table_rows).

    Returns
    -------
    tested, missed : int32, (n_subsets, n_labellings, n_classes)
        The test rows of each class whose `counted` is 1, and those of them answered wrongly.
    called : int32, (n_table_rows, n_classes)
        How often the first labelling's classifiers gave each row each class.
    """
    xp = target.xp
    n_subsets, n_labellings, _ = predictions.shape
    counts = xp.zeros((2, n_subsets, n_labellings, n_classes), np.int32)
    called = xp.zeros(truths.shape[1] * n_classes, np.int32)
    n_teams = target.n_teams(n_subsets * n_labellings)
    target.launch(
        tally,
        n_teams,
        predictions,
        truths,
        counted,
        test_rows,
        n_test,
        counts[0],
        counts[1],
        called,
    )
    return counts[0], counts[1], called.reshape(-1, n_classes)


def tally(
    predictions: Array,
    truths: Array,
    counted: Array,
    test_rows: Array,
    n_test: Array,
    tested: Array,
    missed: Array,
    called: Array,
) -> None:
    n_subsets, n_labellings, n_classes = tested.shape
    for task in range(team(), n_subsets * n_labellings, teams()):
        subset, labelling = task // n_labellings, task % n_labellings
        rows, answer = test_rows[subset], predictions[subset, labelling]
        truth = truths[labelling % len(truths)]
        own_tested, own_missed = tested[subset, labelling], missed[subset, labelling]
        for place in range(lane(), n_test[subset], LANES):
            label, count = truth[rows[place]], counted[rows[place]]
            add_to(own_tested, label, count)
            add_to(own_missed, label, int32(count * (answer[place] != label)))
            if labelling == 0:
                add_to(called, int64(rows[place]) * n_classes + int64(answer[place]), 1)


def examined(
    target: Target, predictions: Predictions, rows: Rows, test_rows: Array, n_test: Array
) -> tuple[Array, Array]:
    """Count the correctly ordered pairs of rows, for the AUC, and each patient's mistakes.

    Returns
    -------
    ranked : float64, (n_subsets, n_classes, 2)
        Of the pairs of a test row in the class and one outside it, the weight of those that the
        class's score puts in the right order, ties counting half, and the weight of all.
    miss_products : int64, (n_patients, n_classes, n_classes)
        A patient's missed rows of one class times those of another, summed over the subsets.
    """
    xp = target.xp
    n_subsets, _, n_classes = predictions.scores.shape
    scores = xp.ascontiguousarray(predictions.scores.swapaxes(1, 2))
    ranked = xp.zeros((n_subsets, n_classes, 2))
    misses = xp.zeros((n_subsets, rows.n_patients, n_classes), np.int64)
    n_teams = target.n_teams(-(-n_subsets * n_classes // target.lanes))
    target.launch(
        examine, n_teams,
        predictions.classes, scores, scores.argsort(axis=2), rows.labels, rows.patients,
        rows.weights, test_rows, n_test, ranked, misses,
    )  # fmt: skip
    return ranked, xp.einsum("spk,spl->pkl", misses, misses)


def examine(
    classes: Array,
    scores: Array,
    order: Array,
    labels: Array,
    patients: Array,
    weights: Array,
    test_rows: Array,
    n_test: Array,
    ranked: Array,
    misses: Array,
) -> None:
    """Each lane takes one class of one subset, and walks up its scores."""
    n_subsets, n_classes, _ = scores.shape
    for task in range(team() * LANES + lane(), n_subsets * n_classes, teams() * LANES):
        subset, label = task // n_classes, task % n_classes
        in_order = inside = outside = tied_inside = tied_outside = 0.0
        last = -math.inf
        for place in order[subset, label]:
            if place >= n_test[subset]:
                continue
            if scores[subset, label, place] != last:
                last = scores[subset, label, place]
                tied_inside = tied_outside = 0.0
            row = test_rows[subset, place]
            weight = weights[row]
            if labels[row] == label:
                in_order += weight * (outside - tied_outside / 2)
                inside += weight
                tied_inside += weight
                misses[subset, patients[row], label] += classes[subset, 0, place] != label
            else:
                in_order += weight * tied_inside / 2
                outside += weight
                tied_outside += weight
        ranked[subset, label, 0] = in_order
        ranked[subset, label, 1] = inside * outside
