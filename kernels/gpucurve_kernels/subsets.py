"""Prepare subsets of a table for a classifier: impute, standardise and weigh their rows."""

import math
from typing import NamedTuple

import numpy as np

from gpucurve_kernels.lanes import LANES, Array, inlined, lane, team, teams
from gpucurve_kernels.target import Target

GRAIN = 2.0**-36
FARTHEST = 1e6  # standard deviations: a wilder test value would overflow a float32 when squared


class Scaling(NamedTuple):
    """What `standardised` learns of each feature: its mean, and the reciprocal of its deviation."""

    mean: Array
    scale: Array

    @classmethod
    def of(cls, target: Target, table: Array) -> "Scaling":
        xp = target.xp
        rows = xp.arange(len(table), dtype=np.uint32)[None]
        n_rows, scaled = xp.asarray([len(table)], np.int32), xp.empty((1, *table.shape))
        moments = xp.zeros((1, 3, table.shape[1]))
        target.launch(
            standardise, 1, table, rows, n_rows, rows, 0 * n_rows, scaled, scaled, moments
        )
        return cls(moments[0, 1], moments[0, 2])

    def apply(self, target: Target, table: Array) -> Array:
        scaled = target.xp.empty(table.shape)
        target.launch(rescale, target.n_teams(len(table)), table, self.mean, self.scale, scaled)
        return scaled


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
        scale_row(table[rows[place]], mean, scale, out[place])


def rescale(table: Array, mean: Array, scale: Array, out: Array) -> None:
    for row in range(team(), len(table), teams()):
        scale_row(table[row], mean, scale, out[row])


@inlined
def scale_row(values: Array, mean: Array, scale: Array, scaled: Array) -> None:
    for feature in range(lane(), len(mean), LANES):
        score = min(max((values[feature] - mean[feature]) * scale[feature], -FARTHEST), FARTHEST)
        scaled[feature] = score if abs(values[feature]) < math.inf else 0.0


def balance(target: Target, labels: Array, weights: Array, n_classes: int, by_class: bool) -> None:
    """Rescale each labelling's weights in place, so that they sum to its number of rows.

    With `by_class`, they are replaced by class weights, which give the classes that are present
    equal totals. Weights of 0 are padding, and come last.
    """
    if not by_class:
        totals = weights.sum(axis=-1, keepdims=True)
        weights *= (weights > 0).sum(axis=-1, keepdims=True)
        weights /= totals  # in this order, equal weights become exactly 1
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
