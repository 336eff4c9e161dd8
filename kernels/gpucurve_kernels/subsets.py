"""The steps on either side of a classifier: prepare subsets of a table, and count the mistakes."""

import math
from typing import NamedTuple

import numpy as np

from gpucurve_kernels.fits import Answers
from gpucurve_kernels.lanes import (
    LANES,
    Array,
    add_to,
    int32,
    int64,
    lane,
    team,
    teams,
)
from gpucurve_kernels.target import Target

GRAIN = 2.0**-36
FARTHEST = 1e6  # standard deviations: a wilder test value would overflow a float32 when squared


class Rows(NamedTuple):
    """The true class, the patient and the sampling weight of each row of a table."""

    labels: Array
    patients: Array
    weights: Array
    n_patients: int


def standardised(
    target: Target,
    table: Array,
    train_rows: Array,
    n_train: Array,
    test_rows: Array,
    n_test: Array,
) -> tuple[Array, Array]:
    """Gather each subset's rows, scaled by the mean and deviation of its training rows alone.

    A value that is not finite becomes the mean. A feature that is constant over the training rows
    becomes 0 in the test rows too. Padding is 0.
    """
    n_subsets, n_features = len(train_rows), table.shape[1]
    train = target.xp.zeros((*train_rows.shape, n_features))
    test = target.xp.zeros((*test_rows.shape, n_features))
    n_teams, space = target.scratch(n_subsets, moments=(np.float64, 3, n_features))
    target.launch(
        standardise, n_teams,
        table, train_rows, n_train, test_rows, n_test, train, test, space["moments"],
    )  # fmt: skip
    return train, test


def standardise(
    table: Array,
    train_rows: Array,
    n_train: Array,
    test_rows: Array,
    n_test: Array,
    train: Array,
    test: Array,
    moments: Array,
) -> None:
    """Each lane keeps to its own features, so none waits for another."""
    count, mean, scale = moments[team(), 0], moments[team(), 1], moments[team(), 2]
    for subset in range(team(), len(train_rows), teams()):
        for feature in range(lane(), len(mean), LANES):
            count[feature] = mean[feature] = scale[feature] = 0.0
        for place in range(n_train[subset]):
            values = table[train_rows[subset, place]]
            # Welford's update, under which a constant feature has a spread of exactly 0.
            for feature in range(lane(), len(mean), LANES):
                known = abs(values[feature]) < math.inf
                change = values[feature] - mean[feature] if known else 0.0
                count[feature] += known
                step = change / max(count[feature], 1.0)
                mean[feature] += step
                scale[feature] += change * (change - step)
        for feature in range(lane(), len(mean), LANES):
            spread = math.sqrt(scale[feature] / n_train[subset])
            scale[feature] = 1 / spread if spread > 1e-14 * abs(mean[feature]) else 0.0
        gather(table, train_rows[subset], n_train[subset], mean, scale, train[subset])
        gather(table, test_rows[subset], n_test[subset], mean, scale, test[subset])


def gather(table: Array, rows: Array, n_rows: int, mean: Array, scale: Array, out: Array) -> None:
    for place in range(n_rows):
        values, scaled = table[rows[place]], out[place]
        for feature in range(lane(), len(mean), LANES):
            score = min(
                max((values[feature] - mean[feature]) * scale[feature], -FARTHEST), FARTHEST
            )
            scaled[feature] = score if abs(values[feature]) < math.inf else 0.0


def balance(target: Target, labels: Array, weights: Array, n_classes: int, by_class: bool) -> None:
    """Rescale each labelling's weights in place, so that they sum to its number of rows.

    With `by_class`, they are replaced by class weights, which give the classes that are present
    equal totals. Weights of 0 are padding, and come last.
    """
    if not by_class:
        weights *= (weights > 0).sum(axis=-1, keepdims=True) / weights.sum(axis=-1, keepdims=True)
        return
    n_rows = labels.shape[-1]
    labels, weights = labels.reshape(-1, n_rows), weights.reshape(-1, n_rows)
    n_tasks = -(-len(labels) // target.lanes)
    n_teams, space = target.scratch(n_tasks, shares=(np.float64, target.lanes, 2, n_classes))
    target.launch(weigh_classes, n_teams, labels, weights, space["shares"])


def weigh_classes(labels: Array, weights: Array, shares: Array) -> None:
    """Make the totals equal to the last bit: see `svm.intercept` for what a difference would do.

    Weights are whole numbers of `GRAIN`, and each class's first row takes up the rounding.
    """
    upcoming, usual = shares[team(), lane(), 0], shares[team(), lane(), 1]
    for fit in range(team() * LANES + lane(), len(labels), teams() * LANES):
        label, weight, counts = labels[fit], weights[fit], upcoming
        counts[:] = 0.0
        n_rows = n_present = 0
        while n_rows < len(weight) and weight[n_rows] > 0:
            counts[label[n_rows]] += 1
            n_rows += 1
        for count in counts:
            n_present += count > 0
        total = math.floor(n_rows / n_present / GRAIN) * GRAIN
        for group in range(len(counts)):
            usual[group] = math.floor(total / max(counts[group], 1.0) / GRAIN) * GRAIN
            upcoming[group] = total - (counts[group] - 1) * usual[group]
        for row in range(n_rows):
            weight[row], upcoming[label[row]] = upcoming[label[row]], usual[label[row]]


def tallied(
    target: Target,
    answers: Array,
    truths: Array,
    counted: Array,
    test_rows: Array,
    n_test: Array,
    n_classes: int,
) -> tuple[Array, Array, Array]:
    """Count a stack's answers against `truths`, (n_labellings or 1, n_table_rows).

    Returns
    -------
    tested, missed : int32, (n_subsets, n_labellings, n_classes)
        The test rows of each class whose `counted` is 1, and those of them answered wrongly.
    called : int32, (n_table_rows, n_classes)
        How often the first labelling's classifiers gave each row each class.
    """
    xp = target.xp
    n_subsets, n_labellings, _ = answers.shape
    counts = xp.zeros((2, n_subsets, n_labellings, n_classes), np.int32)
    called = xp.zeros(truths.shape[1] * n_classes, np.int32)
    n_teams = target.n_teams(n_subsets * n_labellings)
    target.launch(
        tally, n_teams, answers, truths, counted, test_rows, n_test, counts[0], counts[1], called
    )
    return counts[0], counts[1], called.reshape(-1, n_classes)


def tally(
    answers: Array,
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
        rows, answer = test_rows[subset], answers[subset, labelling]
        truth = truths[labelling % len(truths)]
        own_tested, own_missed = tested[subset, labelling], missed[subset, labelling]
        for place in range(lane(), n_test[subset], LANES):
            label, count = truth[rows[place]], counted[rows[place]]
            add_to(own_tested, label, count)
            add_to(own_missed, label, int32(count * (answer[place] != label)))
            if labelling == 0:
                add_to(called, int64(rows[place]) * n_classes + int64(answer[place]), 1)


def examined(
    target: Target, answers: Answers, rows: Rows, test_rows: Array, n_test: Array
) -> tuple[Array, Array]:
    """Look more closely at the first labelling's answers.

    Returns
    -------
    ranked : float64, (n_subsets, n_classes, 2)
        Of the pairs of a test row in the class and one outside it, the weight of those that the
        class's score puts in the right order, ties counting half, and the weight of all.
    miss_products : int64, (n_patients, n_classes, n_classes)
        A patient's missed rows of one class times those of another, summed over the subsets.
    """
    xp = target.xp
    n_subsets, _, n_classes = answers.scores.shape
    scores = xp.ascontiguousarray(answers.scores.swapaxes(1, 2))
    ranked = xp.zeros((n_subsets, n_classes, 2))
    misses = xp.zeros((n_subsets, rows.n_patients, n_classes), np.int64)
    n_teams = target.n_teams(-(-n_subsets * n_classes // target.lanes))
    target.launch(
        examine, n_teams,
        answers.classes, scores, scores.argsort(axis=2), rows.labels, rows.patients, rows.weights,
        test_rows, n_test, ranked, misses,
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
