"""Draw the rows of each training subset and test set, and give them their labels.

A *group* is the rows of one patient in one class. Its number is ``patient * n_classes + label``.
The table holds each group's rows together, in a random order.
"""

from typing import NamedTuple

import numpy as np

from gpucurve_kernels.bits import random_below, scramble
from gpucurve_kernels.lanes import LANES, Array, inlined, int64, lane, sync, team, teams, uint64
from gpucurve_kernels.target import Target

TRAINING, TESTING = 0, 1  # a patient's two roles


class Groups(NamedTuple):
    """The rows of a table by group.

    Attributes
    ----------
    starts : int64, (n_groups + 1,)
    of_rows : int32, (n_rows,)
    weights : float64, (n_rows,)
        How many of the source's rows each row stands for.
    """

    starts: Array
    of_rows: Array
    weights: Array
    n_classes: int


class Splits(NamedTuple):
    """Which patients train and test in each batch. Batch b is at the point ``b // n_repeats``.

    Attributes
    ----------
    patients : int32, (n_batches, n_patients)
        Those who train, followed by those who test.
    turns : int32, (n_batches, n_patients)
        For each of those, which run of its rows to take.
    n_patients : int32, (n_batches, 2)
        How many have each role.
    n_drawn : int32, (n_points, 2, n_groups)
        The rows that are drawn from each group in each role.
    scales : float64, (n_points, 2, n_groups)
        Turns a drawn row's weight into a whole number that makes up for the rows not drawn.
    keys : uint64, (n_points,)
        A random number for each point.
    """

    patients: Array
    turns: Array
    n_patients: Array
    n_drawn: Array
    scales: Array
    keys: Array
    n_repeats: int


class Drawn(NamedTuple):
    """The rows of a stack of batches, padded with 0. `first` is the number of its first batch.

    Attributes
    ----------
    train : uint32, (n_subsets, max_train)
    patients : int32, (n_subsets, max_train)
        Each training row's patient, numbered within its subset.
    scored : uint32, (n_subsets, max_scored)
        The test rows, followed by any training rows that give the training error.
    n_train, n_test, n_scored : int32, (n_subsets,)
    """

    train: Array
    patients: Array
    scored: Array
    n_train: Array
    n_test: Array
    n_scored: Array
    first: int


def draw(
    target: Target,
    groups: Groups,
    splits: Splits,
    batches: range,
    max_train: int,
    max_test: int,
    max_rescored: int,
) -> Drawn:
    """Draw a stack's rows. Up to `max_rescored` training rows of each subset are scored as well."""
    xp, n = target.xp, len(batches)
    train, patients = xp.zeros((n, max_train), np.uint32), xp.zeros((n, max_train), np.int32)
    scored = xp.zeros((n, max_test + min(max_rescored, max_train)), np.uint32)
    n_train, n_test, n_scored = xp.zeros((3, n), np.int32)
    drawn = Drawn(train, patients, scored, n_train, n_test, n_scored, batches.start)
    target.launch(draw_rows, target.n_teams(n), groups, splits, max_rescored, drawn)
    return drawn


def draw_rows(groups: Groups, splits: Splits, max_rescored: int, drawn: Drawn) -> None:
    for subset in range(team(), len(drawn.train), teams()):
        batch = drawn.first + subset
        point, repeat = batch // splits.n_repeats, batch % splits.n_repeats
        patients, turns = splits.patients[batch], splits.turns[batch]
        n_training = splits.n_patients[batch, TRAINING]
        train, scored, n_train, n_test = drawn.train[subset], drawn.scored[subset], 0, 0
        for place in range(n_training):
            n_drawn, start = splits.n_drawn[point, TRAINING], n_train
            n_train = take(groups, patients[place], n_drawn, turns[place], train, start)
            for row in range(start + lane(), n_train, LANES):
                drawn.patients[subset, row] = place
        for place in range(n_training, n_training + splits.n_patients[batch, TESTING]):
            n_drawn = splits.n_drawn[point, TESTING]
            n_test = take(groups, patients[place], n_drawn, turns[place], scored, n_test)
        sync()
        n_rescored = min(n_train, max_rescored)
        for place in range(lane(), n_rescored, LANES):
            scored[n_test + place] = train[(place * n_train + repeat % n_train) // n_rescored]
        drawn.n_train[subset], drawn.n_test[subset] = n_train, n_test
        drawn.n_scored[subset] = n_test + n_rescored


@inlined
def take(groups: Groups, patient: int, n_drawn: Array, turn: int, rows: Array, end: int) -> int:
    """Append a patient's rows to `rows`, which are filled up to `end`, and return the new end."""
    for group in range(patient * groups.n_classes, (patient + 1) * groups.n_classes):
        start, count = groups.starts[group], int64(n_drawn[group])
        if count:
            n_rows = groups.starts[group + 1] - start
            first = int64(turn) * count % n_rows if count < n_rows else 0
            for place in range(lane(), count, LANES):
                row = first + place
                rows[end + place] = start + (row if row < n_rows else row - n_rows)
            end += count
    return end


@inlined
def whole_weight(weight: float) -> int:
    """Round a scaled weight up. Sums of whole numbers do not depend on their order."""
    return int64(weight) + 1


def labelled(
    target: Target,
    groups: Groups,
    splits: Splits,
    drawn: Drawn,
    classes: Array,
    labellings: range,
    shuffles_rows: bool,
) -> tuple[Array, Array, Array]:
    """Return the training rows' labels and sampling weights, and a seed for each fit.

    `classes` is (n_labellings or 1, n_groups): each group's class under each labelling. With
    `shuffles_rows`, every labelling but the true one, number 0, also shuffles labels between rows.
    """
    xp, (n_subsets, max_train) = target.xp, drawn.train.shape
    shape = n_subsets, len(labellings), max_train
    labels, weights = xp.zeros(shape, np.uint8), xp.zeros(shape)
    seeds = xp.zeros(shape[:2], np.uint32)
    target.launch(
        label_rows, target.n_teams(n_subsets * len(labellings)),
        groups, splits, drawn, classes, labellings.start, shuffles_rows, labels, weights, seeds,
    )  # fmt: skip
    return labels, weights, seeds


def label_rows(
    groups: Groups,
    splits: Splits,
    drawn: Drawn,
    classes: Array,
    first_labelling: int,
    shuffles_rows: bool,
    labels: Array,
    weights: Array,
    seeds: Array,
) -> None:
    n_subsets, n_labellings, _ = labels.shape
    for fit in range(team(), n_subsets * n_labellings, teams()):
        subset, place = fit // n_labellings, fit % n_labellings
        batch, labelling = drawn.first + subset, first_labelling + place
        point, repeat = batch // splits.n_repeats, batch % splits.n_repeats
        label, weight, rows = labels[subset, place], weights[subset, place], drawn.train[subset]
        class_of, scales = classes[labelling % len(classes)], splits.scales[point, TRAINING]
        for row in range(lane(), drawn.n_train[subset], LANES):
            group = groups.of_rows[rows[row]]
            label[row] = class_of[group]
            weight[row] = whole_weight(groups.weights[rows[row]] * scales[group])
        sync()
        if lane() == 0:
            key = scramble(splits.keys[point] + uint64(repeat * 2**20 + labelling))
            seeds[subset, place] = key >> uint64(32)
            if shuffles_rows and labelling > 0:
                for last in range(drawn.n_train[subset] - 1, 0, -1):
                    other = random_below(scramble(key + uint64(last)), last + 1)
                    label[last], label[other] = label[other], label[last]
                    weight[last], weight[other] = weight[other], weight[last]
